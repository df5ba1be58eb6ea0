//! Work and findings in the store: counts and kinds, and nothing of what was said or run.

use serde::Serialize;
use sqlx::{QueryBuilder, SqlitePool};

use super::row::Row;
use super::rows::MAX_BATCH;
use crate::evidence::{Finding, Traits, Work};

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

/// The last five leave out calls that are known to have failed or been refused.
#[derive(Debug, Serialize)]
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

#[derive(Debug, Serialize)]
pub struct StoredFinding {
    pub kind: String,
}

impl WorkCounts {
    pub(super) fn read(row: &Row) -> sqlx::Result<Self> {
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
    pub(super) fn read_all(row: &Row) -> sqlx::Result<Vec<Self>> {
        let kinds = row.get::<Option<&str>>("findings")?.into_iter().flat_map(|it| it.split(','));
        Ok(kinds.map(|kind| Self { kind: kind.to_owned() }).collect())
    }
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
