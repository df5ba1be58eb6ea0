//! The reads that calls make on the request path. The data folder answers, with what it has last pulled
//! from a fleet, and no query sums more than a month's days.

mod conversation;

use std::sync::Arc;
use std::time::Duration;

pub use conversation::{ConversationQuery, StoredConversation};
use jiff::Timestamp;
use tokio::time::timeout;

use super::fleet::{CallLink, Fleet};
use super::journal::writer::Writer;
use super::model::budget::caps::StoredBudget;
use super::model::budget::scope::{BudgetScope, PeriodicBudget};
use super::model::record::{Record, Session};
use super::store::data_folder::DataFolder;
use super::store::error::QueryResult;
use super::store::lookup_connection::LookupConnection;
use super::store::row::Row;
use super::store::sql::Sql;
use super::store::tables::spend;
use crate::money::Usd;
use crate::wire::Tokens;

/// A store that is slower than this does not hold up a call.
const MAX_WAIT: Duration = Duration::from_millis(500);

/// Runs a look-up that a call can do without. `None` if it fails, or takes over half a second.
pub async fn with_lookup_timeout<T>(look_up: impl Future<Output = QueryResult<T>>) -> Option<T> {
    timeout(MAX_WAIT, look_up).await.ok()?.ok()
}

/// Answers a call's questions from the store, and from the records that are still on their way to it.
#[derive(Clone, Debug)]
pub struct Lookups {
    pub(super) folder: DataFolder,
    pub(super) connection: LookupConnection,
    pub(super) writer: Arc<Writer>,
    pub(super) fleet: Option<Arc<Fleet>>,
}

impl Lookups {
    /// `None` if the store cannot be read.
    pub async fn budget(&self, scope: &BudgetScope) -> Option<StoredBudget> {
        let scope = scope.clone();
        self.connection.query(move |store| spend::budget(store, &scope)).await?
    }

    /// `None` if the store cannot be read.
    pub async fn tag_budgets(&self) -> Option<Vec<PeriodicBudget>> {
        let all = |store: &_| {
            Sql::new("SELECT * FROM tag_budgets WHERE budget IS NOT NULL").all_blocking(store)
        };
        self.connection.query(all).await
    }

    /// What an earlier call of this model used and was charged.
    pub async fn last_reported_cost(&self, upstream: &str, model: &str) -> Option<(Tokens, Usd)> {
        let unfolded = self.writer.find(|record| {
            let cost = record.reported_cost_usd.filter(|cost| *cost > Usd::ZERO)?;
            (record.upstream == upstream && record.model == model).then_some((record.tokens, cost))
        });
        if unfolded.is_some() {
            return unfolded;
        }

        let last = Sql::new("SELECT * FROM reported_costs WHERE upstream = $1 AND model = $2");
        let last: Row =
            with_lookup_timeout(last.bind(upstream).bind(model).one(&self.folder)).await?;
        last.tokens().ok().zip(last.amount("cost").ok()?)
    }

    /// The upstream that gave `owner` the response with this id, also while the record waits.
    pub async fn upstream_of_response(&self, owner: &str, id: &str) -> QueryResult<Option<String>> {
        let unfolded = self.writer.find(|record| {
            let is_match =
                record.response_id.as_deref() == Some(id) && record.session.owner == owner;
            is_match.then(|| record.upstream.clone())
        });
        match unfolded {
            None => self.follow(CallLink::RESPONSE, id, owner).await,
            found => Ok(found),
        }
    }

    /// The session into which this subagent's calls have gone.
    pub async fn session_of_subagent(
        &self,
        subagent: &str,
        owner: &str,
    ) -> QueryResult<Option<String>> {
        let unfolded = self.writer.find(|Record { session, .. }| {
            let is_match = session.subagent.as_deref() == Some(subagent) && session.owner == owner;
            is_match.then(|| session.id.clone())
        });
        match unfolded {
            None => self.follow(CallLink::SUBAGENT, subagent, owner).await,
            found => Ok(found),
        }
    }

    /// Finds `link.to` of the call whose `link.from` is `id`: in the folder, and failing that in
    /// Postgres.
    async fn follow(&self, link: CallLink, id: &str, owner: &str) -> QueryResult<Option<String>> {
        let CallLink { from, to, .. } = link;
        let target = format!(
            "SELECT {to} FROM requests WHERE {from} = $1 AND owner = $2
            UNION ALL SELECT target FROM fleet_links WHERE kind = '{from}' AND id = $1 AND owner = $2 LIMIT 1"
        );
        let target = Sql::new(target).bind(id).bind(owner).optional(&self.folder).await?;
        match &self.fleet {
            Some(fleet) if target.is_none() => Ok(fleet.follow(link, id, owner).await),
            _ => Ok(target),
        }
    }

    /// What the store has of a conversation, if it tells soon.
    pub async fn conversation(&self, query: ConversationQuery) -> Option<StoredConversation> {
        let is_in_fleet = self.fleet.is_some();
        let found = self.connection.query(move |store| query.run(store, is_in_fleet));
        timeout(MAX_WAIT, found).await.ok()?
    }

    /// The session and fingerprint of the call that gave `owner` this response, if it had a fingerprint.
    pub async fn session_of_response(&self, owner: &str, id: &str) -> Option<(String, String)> {
        let unfolded = self.writer.find(|Record { session, response_id, .. }| {
            let is_match = response_id.as_deref() == Some(id) && session.owner == owner;
            is_match.then(|| Some((session.id.clone(), session.fingerprint.clone()?)))?
        });
        if unfolded.is_some() {
            return unfolded;
        }

        let call = Sql::new(
            "SELECT session, fingerprint FROM requests
            WHERE response_id = $1 AND owner = $2 AND fingerprint IS NOT NULL ORDER BY id DESC LIMIT 1",
        );
        let call: Row = with_lookup_timeout(call.bind(id).bind(owner).one(&self.folder)).await?;
        call.get("session").ok().zip(call.get("fingerprint").ok())
    }

    /// In a fleet: the session of the call that gave `owner` this response, on whichever node.
    pub async fn session_of_response_in_fleet(&self, owner: &str, id: &str) -> Option<String> {
        self.fleet.as_ref()?.follow(CallLink::SESSION_OF_RESPONSE, id, owner).await
    }

    /// In a fleet: the upstream that last answered the session on any node, and when.
    pub async fn last_upstream(&self, session: &Session) -> Option<(String, Timestamp)> {
        self.fleet.as_ref()?;
        let last =
            "SELECT upstream, answered_at FROM fleet_sessions WHERE session = $1 AND owner = $2";
        let last: Row = with_lookup_timeout(
            Sql::new(last).bind(&session.id).bind(&session.owner).one(&self.folder),
        )
        .await?;
        last.get::<Option<String>>("upstream").ok()?.zip(last.optional_time("answered_at").ok()?)
    }
}
