//! Records to rows of `requests`, and back.

use sqlx::query_builder::Separated;
use sqlx::types::Json;
use sqlx::{QueryBuilder, Sqlite, SqliteExecutor};

use super::owner;
use super::record::{Record, Session};
use super::row::{FromRow, Row};
use crate::money::Usd;
use crate::wire::Tokens;

/// Each size of batch is a statement of its own, and a connection keeps a hundred prepared.
pub const MAX_BATCH: usize = 64;

/// Writes `records` in one statement. Writing a settled record again changes nothing.
pub async fn insert<'r>(
    store: impl SqliteExecutor<'_>,
    process: &str,
    records: impl IntoIterator<Item = &'r Record>,
) -> sqlx::Result<()> {
    let mut insert = QueryBuilder::new(
        "INSERT INTO requests (process, id, outcome, started_at, ended_at, first_token_ms, owner,
            session, session_source, fingerprint, tags, endpoint, model, streamed, status, upstream,
            upstream_model, upstream_request_id, response_id,
            attempts, rules, observed_rules, thinking_dropped, input_tokens,
            cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost,
            cost_source, reported_cost, estimated, possibly_billed, refusal, subagent, had_choice) ",
    );
    insert.push_values(records, |mut row, record| bind(row.push_bind(process), record));
    insert.push(" ON CONFLICT DO NOTHING").build().execute(store).await.map(drop)
}

fn bind(row: &mut Separated<'_, Sqlite, &'static str>, record: &Record) {
    let Tokens { input, cache_read, cache_write, output } = record.tokens;
    row.push_bind(&record.id)
        .push_bind(<&str>::from(record.outcome))
        .push_bind(record.started_at.as_millisecond())
        .push_bind(record.ended_at.as_millisecond())
        .push_bind(record.first_token_ms)
        .push_bind(&record.session.owner)
        .push_bind(&record.session.id)
        .push_bind(<&str>::from(record.session.source))
        .push_bind(&record.session.fingerprint)
        .push_bind(Json(&record.tags))
        .push_bind(&record.endpoint)
        .push_bind(&record.model)
        .push_bind(record.streamed)
        .push_bind(record.status)
        .push_bind(&record.upstream)
        .push_bind(&record.upstream_model)
        .push_bind(&record.upstream_request_id)
        .push_bind(&record.response_id)
        .push_bind(Json(&record.attempts))
        .push_bind(Json(&record.rules))
        .push_bind(Json(&record.observed_rules))
        .push_bind(record.thinking_dropped);
    for count in [input, cache_read, cache_write, output, record.reasoning_tokens] {
        row.push_bind(count.cast_signed());
    }
    row.push_bind(record.cost_usd.map(Usd::nanos))
        .push_bind(record.cost_source.map(<&str>::from))
        .push_bind(record.reported_cost_usd.map(Usd::nanos))
        .push_bind(record.estimated)
        .push_bind(record.possibly_billed_usd.map(Usd::nanos))
        .push_bind(&record.refusal)
        .push_bind(&record.session.subagent)
        .push_bind(record.had_choice);
}

impl FromRow for Record {
    fn from_row(row: Row) -> sqlx::Result<Self> {
        let owner: String = row.get("owner")?;
        Ok(Self {
            id: row.get("id")?,
            outcome: row.name("outcome")?,
            refusal: row.get("refusal")?,
            started_at: row.time("started_at")?,
            ended_at: row.time("ended_at")?,
            first_token_ms: row.optional_number("first_token_ms")?,
            key: owner::is_key(&owner).then(|| owner.clone()),
            session: Session {
                id: row.get("session")?,
                owner,
                source: row.name("session_source")?,
                subagent: row.get("subagent")?,
                fingerprint: row.get("fingerprint")?,
            },
            tags: row.json("tags")?,
            endpoint: row.get("endpoint")?,
            model: row.get("model")?,
            streamed: row.flag("streamed")?,
            status: row.optional_number("status")?,
            upstream: row.get("upstream")?,
            upstream_model: row.get("upstream_model")?,
            upstream_request_id: row.get("upstream_request_id")?,
            had_choice: row.flag("had_choice")?,
            response_id: row.get("response_id")?,
            attempts: row.json("attempts")?,
            rules: row.json("rules")?,
            observed_rules: row.json("observed_rules")?,
            thinking_dropped: row.flag("thinking_dropped")?,
            tokens: row.tokens()?,
            reasoning_tokens: row.count("reasoning_tokens")?,
            cost_usd: row.amount("cost")?,
            cost_source: row.optional_name("cost_source")?,
            reported_cost_usd: row.amount("reported_cost")?,
            estimated: row.flag("estimated")?,
            possibly_billed_usd: row.amount("possibly_billed")?,
        })
    }
}
