//! Records to rows of `requests`, and back.

use std::sync::LazyLock;

use rusqlite::types::{ToSqlOutput, ValueRef};
use serde::Serialize;

use super::owner;
use super::record::{Record, Session};
use super::row::{FromRow, Row};
use crate::money::Usd;

/// In the order of [`cells`].
pub const COLUMNS: &str = "outcome, process, id, refusal, started_at, ended_at, first_token_ms, owner, session,
    session_source, fingerprint, subagent, tags, endpoint, model, streamed, status, upstream, upstream_model,
    upstream_request_id, response_id, had_choice, attempts, rules, observed_rules, thinking_dropped, input_tokens,
    cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost, cost_source, reported_cost,
    estimated, possibly_billed, queued_ms, rescued, stand_in, answered_model, estimated_because";

const CELLS: usize = 41;

/// For 1, 2, 3, … records, since a statement has costs of its own.
pub static INSERTS: LazyLock<[String; 16]> = LazyLock::new(|| {
    let row = format!("({})", ["?"; CELLS].join(", "));
    std::array::from_fn(|index| {
        format!(
            "INSERT INTO requests ({COLUMNS}) VALUES {} ON CONFLICT DO NOTHING",
            vec![&*row; index + 1].join(", ")
        )
    })
});

/// The statement that settles what the process `$1` left running.
pub fn interrupt_running() -> String {
    let rest = COLUMNS.trim_start_matches("outcome");
    format!(
        "INSERT INTO requests (outcome {rest})
        SELECT 'interrupted' {rest} FROM requests WHERE outcome = 'running' AND process = $1"
    )
}

pub fn cells<'r>(process: &'r str, record: &'r Record) -> [ToSqlOutput<'r>; CELLS] {
    let text = |text: &'r str| ToSqlOutput::from(text);
    let optional =
        |text: Option<&'r str>| ToSqlOutput::Borrowed(text.map_or(ValueRef::Null, Into::into));
    let number = |number: Option<i64>| {
        ToSqlOutput::Borrowed(number.map_or(ValueRef::Null, ValueRef::Integer))
    };
    let (count, amount) =
        (|count: u64| count.cast_signed().into(), |usd: Option<Usd>| number(usd.map(Usd::nanos)));
    let Record { session, tokens, .. } = record;
    [
        text(record.outcome.into()),
        text(process),
        text(&record.id),
        optional(record.refusal.as_deref()),
        record.started_at.as_millisecond().into(),
        record.ended_at.as_millisecond().into(),
        number(record.first_token_ms.map(Into::into)),
        text(&session.owner),
        text(&session.id),
        text(session.source.into()),
        optional(session.fingerprint.as_deref()),
        optional(session.subagent.as_deref()),
        json(&record.tags),
        text(&record.endpoint),
        text(&record.model),
        record.streamed.into(),
        number(record.status.map(Into::into)),
        text(&record.upstream),
        optional(record.upstream_model.as_deref()),
        optional(record.upstream_request_id.as_deref()),
        optional(record.response_id.as_deref()),
        record.had_choice.into(),
        json(&record.attempts),
        json(&record.rules),
        json(&record.observed_rules),
        record.thinking_dropped.into(),
        count(tokens.input),
        count(tokens.cache_read),
        count(tokens.cache_write),
        count(tokens.output),
        count(record.reasoning_tokens),
        amount(record.cost_usd),
        optional(record.cost_source.map(Into::into)),
        amount(record.reported_cost_usd),
        record.estimated.into(),
        amount(record.possibly_billed_usd),
        record.queued_ms.into(),
        record.was_rescued().into(),
        record.stand_in_usd.nanos().into(),
        optional(record.answered_model.as_deref()),
        optional(record.estimated_because.map(Into::into)),
    ]
}

/// Only a map with keys other than strings could fail.
fn json(value: &impl Serialize) -> ToSqlOutput<'static> {
    serde_json::to_string(value).unwrap_or_default().into()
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
            queued_ms: row.optional_number("queued_ms")?.unwrap_or_default(),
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
            answered_model: row.get("answered_model")?,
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
            estimated_because: row.optional_name("estimated_because")?,
            possibly_billed_usd: row.amount("possibly_billed")?,
            stand_in_usd: row.amount("stand_in")?.unwrap_or_default(),
        })
    }
}
