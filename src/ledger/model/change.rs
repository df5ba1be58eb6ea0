//! The entries of the audit log: what was changed, when, and by which way.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{EnumString, IntoStaticStr};
use uuid::Uuid;

/// Some of the terms of a key, a cap or a budget, by the names that the admin API gives them.
pub type Terms = Map<String, Value>;

/// One change to a key, a session's cap or a tag's budget. Journals hold it as JSON.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Change {
    /// Sorts by time.
    pub id: String,
    pub at: Timestamp,
    pub via: ChangeSource,
    pub kind: ChangeKind,
    /// The key's name, the session's id or the tag.
    pub name: String,
    /// The session's, for a cap.
    pub owner: Option<String>,
    pub action: ChangeAction,
    /// Only the terms that differ.
    pub before: Terms,
    pub after: Terms,
}

/// The way by which a change came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeSource {
    Cli,
    Api,
    Dashboard,
    /// `steadygate run --budget`
    Run,
    /// `x-steadygate-budget-usd`
    Header,
}

/// What was changed.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Deserialize,
    Serialize,
    EnumString,
    IntoStaticStr,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    Key,
    Cap,
    Budget,
}

/// What was done to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeAction {
    Created,
    Updated,
    Rotated,
    Revoked,
    Forgotten,
    Set,
    Removed,
}

impl Change {
    /// One that happens now.
    pub fn new(via: ChangeSource, kind: ChangeKind, name: &str, action: ChangeAction) -> Self {
        Self {
            id: Uuid::now_v7().to_string(),
            at: Timestamp::now(),
            via,
            kind,
            name: name.to_owned(),
            owner: None,
            action,
            before: Terms::new(),
            after: Terms::new(),
        }
    }

    /// Keeps the members in which two JSON objects differ. One that is absent counts as null.
    pub fn with_terms(mut self, before: &Value, after: &Value) -> Self {
        let names = [before, after].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
        for name in names.filter(|name| before[name] != after[name]) {
            self.before.insert(name.clone(), before[name].clone());
            self.after.insert(name.clone(), after[name].clone());
        }
        self
    }
}
