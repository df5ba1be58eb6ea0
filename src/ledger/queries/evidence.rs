//! Work and findings in the store: counts and kinds, and nothing of what was said or run.

use serde::{Deserialize, Serialize};

use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::Row;

/// The work of each session in a table named `chosen`.
pub(super) const WORK: &str = "SELECT session, owner, count(*) AS calls,
        count(*) FILTER (WHERE outcome = 'failed') AS failed,
        count(*) FILTER (WHERE outcome = 'refused') AS refused,
        count(*) FILTER (WHERE outcome IN ('unknown', 'pending')) AS unknown_calls,
        count(*) FILTER (WHERE stands AND is_shell = 1) AS shell_calls,
        count(*) FILTER (WHERE stands AND verifies = 1) AS verify_like,
        count(*) FILTER (WHERE stands AND edits = 1) AS edits,
        count(*) FILTER (WHERE stands AND destroys = 1) AS destructive,
        count(*) FILTER (WHERE stands AND pushes = 1) AS pushes
    FROM (SELECT *, outcome NOT IN ('failed', 'refused') AS stands FROM tool_calls
        WHERE (session, owner) IN (SELECT session, owner FROM chosen)) c
    GROUP BY session, owner";

/// A column, for a row of that table.
pub(super) const FINDINGS: &str = "(SELECT string_agg(kind, ',' ORDER BY f.rowid) FROM findings f
    WHERE f.session = chosen.session AND f.owner = chosen.owner) AS findings";

/// Counts of a session's tool calls. The last five leave out calls that are known to have failed or
/// been refused.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct WorkCounts {
    pub calls: u64,
    pub failed: u64,
    pub refused: u64,
    pub unknown: u64,
    pub shell_calls: u64,
    pub verify_like: u64,
    pub edits: u64,
    pub destructive: u64,
    pub pushes: u64,
}

/// One of a session's findings, by its kind.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct StoredFinding {
    pub kind: String,
}

impl WorkCounts {
    pub(super) fn read(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            calls: row.count("calls")?,
            failed: row.count("failed")?,
            refused: row.count("refused")?,
            unknown: row.count("unknown_calls")?,
            shell_calls: row.count("shell_calls")?,
            verify_like: row.count("verify_like")?,
            edits: row.count("edits")?,
            destructive: row.count("destructive")?,
            pushes: row.count("pushes")?,
        })
    }
}

impl StoredFinding {
    pub(super) fn read_all(row: &Row) -> QueryResult<Vec<Self>> {
        let kinds = row.get::<Option<String>>("findings")?;
        let kinds = kinds.iter().flat_map(|it| it.split(','));
        Ok(kinds.map(|kind| Self { kind: kind.to_owned() }).collect())
    }
}
