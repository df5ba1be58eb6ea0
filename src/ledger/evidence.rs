//! Work and findings in the store: counts and kinds, and nothing of what was said or run.

use serde::{Deserialize, Serialize};
use sqlx::{QueryBuilder, SqlitePool};

use super::rows::MAX_BATCH;
use crate::evidence::{Finding, Traits, Work};

/// Two columns of JSON, for a row that has `chosen.session` and `chosen.owner`.
pub(super) const COLUMNS: &str = "(SELECT json_object('calls', count(*),
        'failed', count(*) FILTER (WHERE outcome = 'failed'),
        'refused', count(*) FILTER (WHERE outcome = 'refused'),
        'unknown', count(*) FILTER (WHERE outcome IN ('unknown', 'pending')),
        'shell_calls', count(*) FILTER (WHERE stands AND is_shell),
        'verify_like', count(*) FILTER (WHERE stands AND verifies),
        'edits', count(*) FILTER (WHERE stands AND edits),
        'destructive', count(*) FILTER (WHERE stands AND destroys),
        'pushes', count(*) FILTER (WHERE stands AND pushes))
    FROM (SELECT *, outcome NOT IN ('failed', 'refused') AS stands FROM tool_calls c
        WHERE c.session = chosen.session AND c.owner = chosen.owner)) AS work,
    (SELECT json_group_array(json_object('kind', kind) ORDER BY f.rowid) FROM findings f
        WHERE f.session = chosen.session AND f.owner = chosen.owner) AS findings";

/// The last five leave out calls that are known to have failed or been refused.
#[derive(Debug, Deserialize, Serialize)]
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

#[derive(Debug, Deserialize, Serialize)]
pub struct StoredFinding {
    pub kind: String,
}

/// What one request has shown of a session.
#[derive(Debug)]
pub struct Sighting {
    pub session: String,
    pub owner: String,
    pub calls: Vec<Work>,
    pub findings: Vec<Finding>,
}

impl Sighting {
    /// Writing it again changes nothing.
    pub(super) async fn write(&self, store: &SqlitePool) -> sqlx::Result<()> {
        for calls in self.calls.chunks(MAX_BATCH) {
            let mut insert = QueryBuilder::new(
                "INSERT INTO tool_calls (session, owner, id, outcome, is_shell, verifies, edits, destroys, pushes) ",
            );
            insert.push_values(calls, |mut row, call| {
                let Traits { is_shell, verifies, edits, destroys, pushes, .. } = call.traits;
                row.push_bind(&self.session)
                    .push_bind(&self.owner)
                    .push_bind(call.id.cast_signed())
                    .push_bind(<&str>::from(call.outcome));
                for has in [is_shell, verifies, edits, destroys, pushes] {
                    row.push_bind(has);
                }
            });
            insert.push(
                " ON CONFLICT DO UPDATE SET outcome = excluded.outcome WHERE outcome = 'pending'",
            );
            insert.build().execute(store).await?;
        }
        for finding in &self.findings {
            let insert = sqlx::query(
                "INSERT INTO findings (session, owner, id, kind) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            );
            let insert =
                insert.bind(&self.session).bind(&self.owner).bind(finding.id.cast_signed());
            insert.bind(<&str>::from(finding.kind)).execute(store).await?;
        }
        Ok(())
    }
}
