//! An entry of the log of changes, in words.

use serde_json::Value;

use crate::ledger::{Change, ChangeKind};

/// Such as `key alice`, or `cap of session night (alice)`.
pub fn subject(change: &Change) -> String {
    let Change { name, owner, .. } = change;
    match change.kind {
        ChangeKind::Key => format!("key {name}"),
        ChangeKind::Budget => format!("budget of {name}"),
        ChangeKind::Cap => {
            format!("cap of session {name} ({})", owner.as_deref().unwrap_or_default())
        }
    }
}

/// Such as `budget_usd: 50 → 80; rpm: 60`.
pub fn terms(change: &Change) -> String {
    let term = |(name, after): (&String, &Value)| match change.before.get(name) {
        None | Some(Value::Null) => format!("{name}: {}", plain(after)),
        Some(before) => format!("{name}: {} → {}", plain(before), plain(after)),
    };
    change.after.iter().map(term).collect::<Vec<_>>().join("; ")
}

/// As it would be typed in a flag.
fn plain(value: &Value) -> String {
    match value {
        Value::Null => "none".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
        Value::Object(tags) => tags
            .iter()
            .map(|(name, it)| format!("{name}={}", plain(it)))
            .collect::<Vec<_>>()
            .join(","),
        other => other.to_string(),
    }
}
