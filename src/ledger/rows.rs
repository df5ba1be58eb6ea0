//! Records to rows of `requests`, and back.

use std::str::FromStr;

use jiff::Timestamp;
use sqlx::query_builder::Separated;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;
use sqlx::{FromRow, QueryBuilder, Row, Sqlite, SqliteExecutor};

use super::owner;
use super::record::{Record, Session};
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
            cost_source, reported_cost, estimated, possibly_billed, refusal, subagent) ",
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
        .push_bind(&record.session.subagent);
}

impl FromRow<'_, SqliteRow> for Record {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        let owner: String = row.try_get("owner")?;
        Ok(Self {
            id: row.try_get("id")?,
            outcome: name(row.try_get("outcome")?)?,
            refusal: row.try_get("refusal")?,
            started_at: time(row, "started_at")?,
            ended_at: time(row, "ended_at")?,
            first_token_ms: row.try_get("first_token_ms")?,
            key: owner::is_key(&owner).then(|| owner.clone()),
            session: Session {
                id: row.try_get("session")?,
                owner,
                source: name(row.try_get("session_source")?)?,
                subagent: row.try_get("subagent")?,
                fingerprint: row.try_get("fingerprint")?,
            },
            tags: json(row, "tags")?,
            endpoint: row.try_get("endpoint")?,
            model: row.try_get("model")?,
            streamed: row.try_get("streamed")?,
            status: row.try_get("status")?,
            upstream: row.try_get("upstream")?,
            upstream_model: row.try_get("upstream_model")?,
            upstream_request_id: row.try_get("upstream_request_id")?,
            response_id: row.try_get("response_id")?,
            attempts: json(row, "attempts")?,
            rules: json(row, "rules")?,
            observed_rules: json(row, "observed_rules")?,
            thinking_dropped: row.try_get("thinking_dropped")?,
            tokens: tokens(row)?,
            reasoning_tokens: row.try_get("reasoning_tokens")?,
            cost_usd: amount(row, "cost")?,
            cost_source: row.try_get::<Option<&str>, _>("cost_source")?.map(name).transpose()?,
            reported_cost_usd: amount(row, "reported_cost")?,
            estimated: row.try_get("estimated")?,
            possibly_billed_usd: amount(row, "possibly_billed")?,
        })
    }
}

pub fn tokens(row: &SqliteRow) -> sqlx::Result<Tokens> {
    Ok(Tokens {
        input: row.try_get("input_tokens")?,
        cache_read: row.try_get("cache_read_tokens")?,
        cache_write: row.try_get("cache_write_tokens")?,
        output: row.try_get("output_tokens")?,
    })
}

pub fn time(row: &SqliteRow, column: &str) -> sqlx::Result<Timestamp> {
    Timestamp::from_millisecond(row.try_get(column)?).map_err(sqlx::Error::decode)
}

pub fn optional_time(row: &SqliteRow, column: &str) -> sqlx::Result<Option<Timestamp>> {
    row.try_get::<Option<i64>, _>(column)?.map(|_| time(row, column)).transpose()
}

pub fn amount(row: &SqliteRow, column: &str) -> sqlx::Result<Option<Usd>> {
    Ok(row.try_get::<Option<i64>, _>(column)?.map(Usd::from_nanos))
}

pub fn json<T: serde::de::DeserializeOwned>(row: &SqliteRow, column: &str) -> sqlx::Result<T> {
    serde_json::from_str(row.try_get(column)?).map_err(sqlx::Error::decode)
}

pub fn name<T: FromStr<Err = strum::ParseError>>(text: &str) -> sqlx::Result<T> {
    text.parse().map_err(sqlx::Error::decode)
}
