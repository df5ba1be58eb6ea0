//! Records to rows of `requests`, and back.

use rusqlite::ToSql;
use rusqlite::types::{Null, ToSqlOutput};
use serde::Serialize;

use crate::ledger::model::cell::Cell;
use crate::ledger::model::owner;
use crate::ledger::model::record::{Record, Session};
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};

/// A record's row, by column. `process` is the one that served the call.
pub fn cells<'r>(process: &'r str, record: &'r Record) -> [(&'static str, Cell<'r>); 49] {
    let Record { session, tokens, .. } = record;
    [
        ("id", (&record.id).into()),
        ("process", process.into()),
        ("outcome", <&str>::from(record.outcome).into()),
        ("refusal", record.refusal.as_ref().into()),
        ("stopped_by", record.stopped_by.as_ref().map_or(Cell::Null, json)),
        ("started_at", record.started_at.as_millisecond().into()),
        ("ended_at", record.ended_at.as_millisecond().into()),
        ("first_token_ms", record.first_token_ms.into()),
        ("queued_ms", record.queued_ms.into()),
        ("owner", (&session.owner).into()),
        ("session", (&session.id).into()),
        ("session_source", <&str>::from(session.source).into()),
        ("fingerprint", session.fingerprint.as_ref().into()),
        ("subagent", session.subagent.as_ref().into()),
        ("tags", json(&record.tags)),
        ("endpoint", (&record.endpoint).into()),
        ("model", (&record.model).into()),
        ("streamed", record.streamed.into()),
        ("side_call", record.side_call.into()),
        ("status", record.status.into()),
        ("upstream", (&record.upstream).into()),
        ("upstream_model", record.upstream_model.as_ref().into()),
        ("requested_model", record.requested_model.as_ref().into()),
        ("upstream_dialect", record.upstream_dialect.as_ref().into()),
        ("dropped_fields", json(&record.dropped_fields)),
        ("repairs", json(&record.repairs)),
        ("answered_model", record.answered_model.as_ref().into()),
        ("upstream_request_id", record.upstream_request_id.as_ref().into()),
        ("response_id", record.response_id.as_ref().into()),
        ("had_choice", record.had_choice.into()),
        ("attempts", json(&record.attempts)),
        ("rules", json(&record.rules)),
        ("observed_rules", json(&record.observed_rules)),
        ("withheld_rules", json(&record.withheld_rules)),
        ("thinking_dropped", record.thinking_dropped.into()),
        ("input_tokens", tokens.input.into()),
        ("cache_read_tokens", tokens.cache_read.into()),
        ("cache_write_tokens", tokens.cache_write.into()),
        ("output_tokens", tokens.output.into()),
        ("reasoning_tokens", record.reasoning_tokens.into()),
        ("cache_miss", record.cache_miss.as_ref().map_or(Cell::Null, json)),
        ("cost", record.cost_usd.into()),
        ("cost_source", record.cost_source.map(<&str>::from).into()),
        ("reported_cost", record.reported_cost_usd.into()),
        ("estimated", record.estimated.into()),
        ("estimated_because", record.estimated_because.map(<&str>::from).into()),
        ("possibly_billed", record.possibly_billed_usd.into()),
        ("stand_in", record.stand_in_usd.into()),
        ("billing", record.billing.as_ref().map_or(Cell::Null, json)),
    ]
}

/// The names of `cells`, as a statement lists them.
pub fn columns(cells: &[(&str, Cell<'_>)]) -> String {
    cells.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

/// Only a map with keys other than strings could fail.
fn json(value: &impl Serialize) -> Cell<'static> {
    serde_json::to_string(value).unwrap_or_default().into()
}

impl ToSql for Cell<'_> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Self::Null => Null.to_sql(),
            Self::Integer(integer) => integer.to_sql(),
            Self::Text(text) => text.to_sql(),
        }
    }
}

impl FromRow for Record {
    fn from_row(row: &Row) -> QueryResult<Self> {
        let owner: String = row.get("owner")?;
        Ok(Self {
            id: row.get("id")?,
            outcome: row.name("outcome")?,
            refusal: row.get("refusal")?,
            stopped_by: row.optional_json("stopped_by")?,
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
            side_call: row.flag("side_call")?,
            status: row.optional_number("status")?,
            upstream: row.get("upstream")?,
            upstream_model: row.get("upstream_model")?,
            requested_model: row.get("requested_model")?,
            upstream_dialect: row.get("upstream_dialect")?,
            dropped_fields: row.json("dropped_fields")?,
            repairs: row.json("repairs")?,
            answered_model: row.get("answered_model")?,
            upstream_request_id: row.get("upstream_request_id")?,
            had_choice: row.flag("had_choice")?,
            response_id: row.get("response_id")?,
            attempts: row.json("attempts")?,
            rules: row.json("rules")?,
            observed_rules: row.json("observed_rules")?,
            withheld_rules: row.json("withheld_rules")?,
            thinking_dropped: row.flag("thinking_dropped")?,
            tokens: row.tokens()?,
            reasoning_tokens: row.count("reasoning_tokens")?,
            cache_miss: row.optional_json("cache_miss")?,
            cost_usd: row.amount("cost")?,
            cost_source: row.optional_name("cost_source")?,
            reported_cost_usd: row.amount("reported_cost")?,
            estimated: row.flag("estimated")?,
            estimated_because: row.optional_name("estimated_because")?,
            possibly_billed_usd: row.amount("possibly_billed")?,
            stand_in_usd: row.amount("stand_in")?.unwrap_or_default(),
            billing: row.optional_json("billing")?,
        })
    }
}
