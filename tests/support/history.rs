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
        store(home, records.by_ref().take(10_000).collect());
    }
}

pub fn store(home: &Home, records: Vec<Value>) {
    steadygate::internals::store_history(&home.path("data"), records).unwrap();
}

/// The record of a call to model `m` that cost $0.003.
pub fn answered(id: &str, started_at: i64, session: &str) -> Value {
    let time = |ms| Timestamp::from_millisecond(ms).unwrap();
    json!({
        "id": id, "outcome": "ok", "started_at": time(started_at), "ended_at": time(started_at + 900),
        "queued_ms": 0, "owner": "local", "session": session, "session_source": "header",
        "tags": {}, "endpoint": "chat/completions", "model": "m", "streamed": true, "status": 200, "upstream": "a",
        "attempts": [{"upstream": "a", "start_ms": 0, "duration_ms": 900, "status": 200}],
        "rules": [], "observed_rules": [], "thinking_dropped": false, "reasoning_tokens": 0,
        "tokens": {"input": 1000, "cache_read": 20, "cache_write": 3, "output": 100},
        "cost_usd": "0.003", "estimated": false, "possibly_billed_usd": "0", "stand_in_usd": "0",
    })
}

/// Calls in the four days before `until`, whose sessions change models, tags and fortunes. Some
/// belong to a key named `alice`.
pub fn insert_random(home: &Home, seed: u64, until: i64, calls: u32) {
    let mut random = fastrand::Rng::with_seed(seed);
    let call = |number| {
        let started_at = until - random.i64(1000..4 * 86_400_000);
        let mut call =
            answered(&format!("{seed}-{number}"), started_at, &format!("s{}", random.u8(..14)));
        let model = random.u8(..4);
        call["model"] = format!("m{model}").into();
        call["owner"] = ["local", "alice"][random.usize(..2)].into();
        call["tags"] = [json!({}), json!({"team": "a"}), json!({"team": "b", "x": "a"})]
            [random.usize(..3)]
        .clone();
        call["cost_usd"] =
            json!((model > 0).then(|| Decimal::new(random.i64(1..900_000_000), 9).to_string()));
        call["estimated"] = (random.u8(..20) == 0).into();
        match random.u8(..40) {
            0 => call["outcome"] = "abandoned".into(),
            1 => call["outcome"] = "broken".into(),
            2 => {
                call["outcome"] = "failed".into();
                call["attempts"][0]["failure"] =
                    json!({"class": "final", "kind": "status", "possibly_billed": false});
            }
            _ => {}
        }
        call
    };
    store(home, (0..calls).map(call).collect());
}

fn record(call: &rusqlite::Row<'_>) -> rusqlite::Result<Value> {
    let text = |at| call.get::<_, String>(at);
    let dollars = |at| {
        let nanos = call.get::<_, Option<i64>>(at);
        nanos.map(|nanos| json!(nanos.map(|it| Decimal::new(it, 9).to_string())))
    };
    let id = text(0).or_else(|_| call.get::<_, i64>(0).map(|id| id.to_string()))?;

    let mut record = answered(&id, call.get(1)?, &text(3)?);
    record["owner"] = text(2)?.into();
    record["tags"] = serde_json::from_str(&text(4)?).unwrap();
    record["model"] = text(5)?.into();
    record["upstream"] = text(6)?.into();
    record["cost_usd"] = dollars(7)?;
    record["estimated"] = call.get::<_, bool>(8)?.into();
    record["possibly_billed_usd"] = dollars(9)?;
    Ok(record)
}
