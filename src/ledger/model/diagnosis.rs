//! What is kept to explain a session later: how it ended, what stopped it, and why the cache missed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::budget::scope::BudgetSubject;
use crate::money::Usd;

/// How a session's last call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Answered,
    /// A budget refused it.
    Budget,
    /// `rules.loop.stop_after` refused it.
    Loop,
    /// It was lost, in spite of retries.
    Failed,
    Rejected,
    Abandoned,
    Interrupted,
}

/// The budget that refused a call.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct StoppingBudget {
    pub budget: BudgetKind,
    /// For a tag's budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    pub cap_usd: Usd,
    /// When the budget of a key or a tag starts afresh.
    pub until: Option<Timestamp>,
}

/// Where a budget was set, and so where it must be raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BudgetKind {
    Session,
    /// The session's cap, which the request's own header keeps at this amount.
    Header,
    /// The session's cap, under `steadygate run`.
    Run,
    Key,
    Tag,
}

impl StoppingBudget {
    /// Whose it is, unless it is a session's cap. `owner` is that of the call.
    pub fn subject(&self, owner: &str) -> Option<BudgetSubject> {
        match self.budget {
            BudgetKind::Key => Some(BudgetSubject::Key(owner.to_owned())),
            _ => self.tag.clone().map(BudgetSubject::Tag),
        }
    }
}

/// A prompt that should have been read from the upstream's cache, and was not.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct CacheMiss {
    pub cause: CacheMissCause,
    /// What the call cost more than a hit would have. `None`: the model has no known rates.
    pub extra_usd: Option<Usd>,
}

/// What changed since the call whose prompt should still have been in the cache.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Serialize,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CacheMissCause {
    System,
    Tools,
    History,
    Model,
    Upstream,
    Expired,
    Unknown,
}
