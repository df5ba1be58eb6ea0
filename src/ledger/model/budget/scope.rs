//! Which calls a budget is for.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use super::period::Period;
use crate::money::Usd;

/// The session, or the key or tag and its period, that a budget is for. Each period is a budget of
/// its own, so nothing has to be reset.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BudgetScope {
    Session { id: String, owner: String },
    Periodic { subject: BudgetSubject, period: Period, bounds: (Timestamp, Timestamp) },
}

/// The key, or the tag such as `team=infra`, whose calls a periodic budget counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BudgetSubject {
    Key(String),
    Tag(String),
}

/// A cap on what a key or a tag may spend in each period.
#[derive(Clone, Debug, Serialize)]
pub struct PeriodicBudget {
    #[serde(flatten)]
    pub subject: BudgetSubject,
    pub budget_usd: Usd,
    pub period: Period,
}

impl BudgetScope {
    /// Its key in a table. No owner, key or tag has a line break in it.
    pub fn name(&self) -> String {
        match self {
            Self::Session { id, owner } => format!("session\n{owner}\n{id}"),
            Self::Periodic { subject, bounds, .. } => {
                format!("{}\n{}\n{}", subject.kind(), subject.name(), bounds.0)
            }
        }
    }
}

impl BudgetSubject {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Key(_) => "key",
            Self::Tag(_) => "tag",
        }
    }

    pub fn name(&self) -> &str {
        let (Self::Key(name) | Self::Tag(name)) = self;
        name
    }

    /// The command that raises its budget.
    pub fn raise_command(&self) -> String {
        match self {
            Self::Key(name) => format!("steadygate keys update {name} --budget USD"),
            // Only a tag with more in it than this needs quotes.
            Self::Tag(tag)
                if tag.chars().all(|it| it.is_alphanumeric() || "=._-/".contains(it)) =>
            {
                format!("steadygate budgets set {tag} USD")
            }
            Self::Tag(tag) => format!("steadygate budgets set {} USD", shell_words::quote(tag)),
        }
    }
}

impl fmt::Display for BudgetSubject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind(), self.name())
    }
}

impl PeriodicBudget {
    pub fn scope_at(&self, moment: Timestamp) -> BudgetScope {
        let Self { subject, period, .. } = self.clone();
        BudgetScope::Periodic { subject, period, bounds: period.around(moment) }
    }
}
