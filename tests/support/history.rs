//! Calls of the past, put straight into a store by the code that folds real ones.

use jiff::Timestamp;
use rust_decimal::Decimal;
use serde_json::{Value, json};

use super::Home;

/// `calls` is a query that gives `id`, `started_at`, `owner`, `session`, `tags`, `model`,
/// `upstream`, `cost`, `estimated` and `possibly_billed`.
pub fn insert(home: &Home, calls: &str) {
    let scratch = rusqlite::Connection::open_in_memory().unwrap();
    let mut calls = scratch.prepare(calls).unwrap();
    let mut records = calls.query_map([], record).unwrap().map(Result::unwrap).peekable();
    while records.peek().is_some() {
        let batch = records.by_ref().take(10_000).collect();
        steadygate::internals::store_history(&home.path("data"), batch).unwrap();
    }
}

fn record(call: &rusqlite::Row<'_>) -> rusqlite::Result<Value> {
    let text = |at| call.get::<_, String>(at);
    let dollars = |at| {
        let nanos = call.get::<_, Option<i64>>(at);
        nanos.map(|nanos| nanos.map(|it| Decimal::new(it, 9).to_string()))
    };
    let time = |ms| Timestamp::from_millisecond(ms).unwrap();
    let started_at: i64 = call.get(1)?;
    let id = text(0).or_else(|_| call.get::<_, i64>(0).map(|id| id.to_string()))?;

    Ok(json!({
        "id": id, "outcome": "ok", "started_at": time(started_at), "ended_at": time(started_at + 900),
        "queued_ms": 0, "owner": text(2)?, "session": text(3)?, "session_source": "header",
        "tags": serde_json::from_str::<Value>(&text(4)?).unwrap(), "endpoint": "chat/completions",
        "model": text(5)?, "streamed": true, "status": 200, "upstream": text(6)?,
        "attempts": [{"upstream": "a", "start_ms": 0, "duration_ms": 900, "status": 200}],
        "rules": [], "observed_rules": [], "thinking_dropped": false, "reasoning_tokens": 0,
        "tokens": {"input": 1000, "cache_read": 20, "cache_write": 3, "output": 100},
        "cost_usd": dollars(7)?, "estimated": call.get::<_, bool>(8)?,
        "possibly_billed_usd": dollars(9)?, "stand_in_usd": "0",
    }))
}
