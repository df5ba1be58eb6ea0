//! What calls ask of the ledger. The data folder answers, with what it has last pulled from a fleet,
//! and no question sums more than a month's days.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::timeout;

use super::Ledger;
use super::caps::StoredCap;
use super::fleet::Link;
use super::keys::Secret;
use super::record::{Record, Session};
use super::row::Row;
use super::sql::Sql;
use crate::money::Usd;

/// A session's sums: the fleet's, and what this folder has recorded beyond its part in those.
pub(super) const SESSION: &str = "SELECT
        coalesce(f.cost, 0) + max(0, coalesce(s.cost, 0) - coalesce(own_cost, 0)) AS cost,
        coalesce(f.unpriced_requests, 0) + coalesce(s.unpriced_requests, 0) AS unpriced,
        coalesce(f.possibly_billed, 0)
            + max(0, coalesce(b.possibly_billed, 0) - coalesce(own_possibly_billed, 0)) AS possibly_billed,
        cap, coalesce(cap_is_granted, 0), coalesce(cap_set_at, 0)
    FROM (SELECT $1 AS session, $2 AS owner) LEFT JOIN sessions s USING (session, owner)
    LEFT JOIN session_budgets b USING (session, owner) LEFT JOIN fleet_sessions f USING (session, owner)";

/// A key's cap, and its spend from `$2` until `$3`.
pub(super) const KEY_BUDGET: &str = "SELECT iif(revoked_at IS NULL, budget, 0) AS cap, (
        SELECT sum(elsewhere + own) FROM (SELECT sum(elsewhere) AS elsewhere, max(own) AS own FROM (
            SELECT name, day, 0 AS elsewhere, spend AS own FROM key_days
            UNION ALL SELECT name, day, spend - own_spend, own_spend FROM fleet_key_days
        ) WHERE name = $1 AND day >= $2 AND day < $3 GROUP BY day)
    ) AS spend FROM keys WHERE name = $1";

type SessionRow = (i64, i64, i64, Option<i64>, bool, i64);

/// A store that is slower than this does not hold up a call.
const MAX_WAIT: Duration = Duration::from_millis(500);

/// For a look-up that a call can do without.
pub async fn briefly<T>(look_up: impl Future<Output = sqlx::Result<T>>) -> Option<T> {
    timeout(MAX_WAIT, look_up).await.ok()?.ok()
}

impl Ledger {
    /// The session's spend, with what was possibly billed, and its cap.
    pub async fn session_budget(&self, id: &str, owner: &str) -> Option<(Usd, StoredCap)> {
        let session = [id, owner].map(str::to_owned);
        let budget = self.reader.ask(|store| {
            store.prepare_cached(SESSION)?.query_row(session, |row| {
                let (cost, _unpriced, possibly_billed, cap, is_granted, set_at): SessionRow =
                    row.try_into()?;
                let cap = StoredCap { usd: cap.map(Usd::from_nanos), is_granted, set_at };
                Ok((Usd::from_nanos(cost) + Usd::from_nanos(possibly_billed), cap))
            })
        });
        budget.await
    }

    /// The key's spend between two midnights (UTC), with what was possibly billed, and its cap.
    /// That is nothing once the key is revoked: calls may still be waiting on its budget.
    pub async fn key_budget(
        &self,
        name: &str,
        (since, until): (Timestamp, Timestamp),
    ) -> sqlx::Result<(Usd, StoredCap)> {
        let row: Row =
            Sql::new(KEY_BUDGET).bind(name).bind(since).bind(until).one(&self.local).await?;
        Ok((row.sum("spend")?, StoredCap { usd: row.amount("cap")?, ..StoredCap::default() }))
    }

    /// Finds a key's secret by the hash that `hash` makes of it with a salt.
    pub async fn secret(&self, hash: impl Fn(&[u8]) -> [u8; 32]) -> sqlx::Result<Option<Secret>> {
        let salts = Sql::new("SELECT salt FROM store UNION SELECT salt FROM key_salts");
        for salt in salts.all::<Vec<u8>>(&self.local).await? {
            let secret =
                "SELECT keys.*, retired_at FROM key_secrets JOIN keys USING (name) WHERE hash = $1";
            if let Some(secret) =
                Sql::new(secret).bind(&hash(&salt)[..]).optional(&self.local).await?
            {
                return Ok(Some(secret));
            }
        }
        Ok(None)
    }

    /// The upstream that gave `owner` the response with this id, also while the record waits.
    pub async fn upstream_of_response(
        &self,
        owner: &str,
        id: &str,
    ) -> sqlx::Result<Option<String>> {
        let waiting = self.writer.find(|record| {
            let is_it = record.response_id.as_deref() == Some(id) && record.session.owner == owner;
            is_it.then(|| record.upstream.clone())
        });
        match waiting {
            None => self.follow(Link::RESPONSE, id, owner).await,
            found => Ok(found),
        }
    }

    /// The session into which this subagent's calls have gone.
    pub async fn session_of_subagent(
        &self,
        subagent: &str,
        owner: &str,
    ) -> sqlx::Result<Option<String>> {
        self.follow(Link::SUBAGENT, subagent, owner).await
    }

    async fn follow(&self, link: Link, id: &str, owner: &str) -> sqlx::Result<Option<String>> {
        let Link { from, to, .. } = link;
        let target = format!(
            "SELECT {to} FROM requests WHERE {from} = $1 AND owner = $2
            UNION ALL SELECT target FROM fleet_links WHERE kind = '{from}' AND id = $1 AND owner = $2 LIMIT 1"
        );
        Ok(
            match (Sql::new(target).bind(id).bind(owner).optional(&self.local).await?, &self.fleet)
            {
                (None, Some(fleet)) => fleet.follow(link, id, owner).await,
                (target, _) => target,
            },
        )
    }

    /// Sessions with their fingerprints, if the store tells soon: the one with this `id`, and those
    /// with one of `fingerprints` that have had a call since `since`.
    pub async fn sessions_by_fingerprint(
        &self,
        fingerprints: Vec<String>,
        id: &str,
        since: Timestamp,
    ) -> Vec<(String, String)> {
        // Of a session that is in both tables, the later row comes first.
        let from_both = |which: &str| {
            format!(
                "SELECT session, fingerprint, last_at FROM sessions WHERE {which}
                UNION ALL SELECT session, fingerprint, last_at FROM fleet_sessions WHERE {which}
                ORDER BY last_at DESC LIMIT 256"
            )
        };
        let id = id.to_owned();
        let found = self.reader.ask(move |store| {
            let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get(1)?));
            let mut by_id =
                store.prepare_cached(&from_both("session = $1 AND fingerprint IS NOT NULL"))?;
            let mut found: Vec<_> = by_id.query_map([id], read)?.collect();
            let mut recent =
                store.prepare_cached(&from_both("fingerprint = $1 AND last_at >= $2"))?;
            for fingerprint in fingerprints.iter().rev() {
                found.extend(recent.query_map((fingerprint, since.as_millisecond()), read)?);
            }
            found.into_iter().collect()
        });
        timeout(MAX_WAIT, found).await.ok().flatten().unwrap_or_default()
    }

    /// The session and fingerprint of the call that gave `owner` this response, if it had a fingerprint.
    pub async fn session_of_response(&self, owner: &str, id: &str) -> Option<(String, String)> {
        let waiting = self.writer.find(|Record { session, response_id, .. }| {
            let is_it = response_id.as_deref() == Some(id) && session.owner == owner;
            is_it.then(|| Some((session.id.clone(), session.fingerprint.clone()?)))?
        });
        if waiting.is_some() {
            return waiting;
        }
        let call = Sql::new(
            "SELECT session, fingerprint FROM requests
            WHERE response_id = $1 AND owner = $2 AND fingerprint IS NOT NULL ORDER BY id DESC LIMIT 1",
        );
        let call: Row = briefly(call.bind(id).bind(owner).one(&self.local)).await?;
        call.get("session").ok().zip(call.get("fingerprint").ok())
    }

    /// In a fleet: the upstream that last answered the session on any node, and when.
    pub async fn last_upstream(&self, session: &Session) -> Option<(String, Timestamp)> {
        self.fleet.as_ref()?;
        let last =
            "SELECT upstream, answered_at FROM fleet_sessions WHERE session = $1 AND owner = $2";
        let last: Row =
            briefly(Sql::new(last).bind(&session.id).bind(&session.owner).one(&self.local)).await?;
        last.get::<Option<String>>("upstream").ok()?.zip(last.optional_time("answered_at").ok()?)
    }
}
