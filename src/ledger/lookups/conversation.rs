//! The one read of the store for a conversation that this process does not remember.

use std::cmp::Reverse;

use jiff::Timestamp;
use rusqlite::{Connection, Row};

use crate::ledger::model::budget::caps::StoredBudget;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::tables::spend;

/// Asks for the sessions that a conversation may belong to.
#[derive(Debug)]
pub struct ConversationQuery {
    /// The session that it gets if it is new.
    pub first_id: String,
    pub owner: String,
    /// One for each step of its history, from the first.
    pub fingerprints: Vec<String>,
    /// A session whose last call was earlier does not match by its fingerprint.
    pub since: Timestamp,
}

/// The answer to a [`ConversationQuery`].
#[derive(Debug, Default)]
pub struct StoredConversation {
    /// The one with `first_id` comes first, then the longest match, then the latest.
    pub sessions: Vec<FingerprintedSession>,
    /// That of `first_id`. `None` in a fleet, where Postgres must be asked first.
    pub budget: Option<StoredBudget>,
}

/// A stored session, with the fingerprint of its last call's history.
#[derive(Debug)]
pub struct FingerprintedSession {
    pub id: String,
    pub fingerprint: String,
    last_at: i64,
}

impl ConversationQuery {
    pub(super) fn run(
        &self,
        store: &Connection,
        is_in_fleet: bool,
    ) -> QueryResult<StoredConversation> {
        let mut sessions = self.matches_in(store, "sessions")?;
        let mut budget = None;
        if is_in_fleet {
            sessions.extend(self.matches_in(store, "fleet_sessions")?);
        } else {
            budget = Some(spend::of_session(store, &self.first_id, &self.owner)?);
        }

        sessions.sort_by_cached_key(|session| {
            let is_first = session.id == self.first_id;
            let steps = self.fingerprints.iter().position(|it| *it == session.fingerprint);
            Reverse((is_first, steps.filter(|_| !is_first), session.last_at))
        });
        Ok(StoredConversation { sessions, budget })
    }

    fn matches_in(
        &self,
        store: &Connection,
        table: &str,
    ) -> rusqlite::Result<Vec<FingerprintedSession>> {
        let read = |row: &Row<'_>| {
            Ok(FingerprintedSession {
                id: row.get(0)?,
                fingerprint: row.get(1)?,
                last_at: row.get(2)?,
            })
        };
        let select = format!("SELECT session, fingerprint, last_at FROM {table}");

        let by_id = format!("{select} WHERE session = ? AND fingerprint IS NOT NULL");
        let mut found: Vec<_> =
            store.prepare_cached(&by_id)?.query_map([&self.first_id], read)?.collect();

        let mut recent = store.prepare_cached(&format!(
            "{select} WHERE fingerprint = ? AND last_at >= ? ORDER BY last_at DESC LIMIT 256"
        ))?;
        for fingerprint in &self.fingerprints {
            found.extend(recent.query_map((fingerprint, self.since.as_millisecond()), read)?);
        }
        found.into_iter().collect()
    }
}
