//! A gateway key, without its secret.

use std::num::NonZeroU32;

use jiff::Timestamp;
use serde::Serialize;
use strum::IntoStaticStr;
use wildmatch::WildMatch;

use super::budget::period::Period;
use super::budget::scope::{BudgetSubject, PeriodicBudget};
use super::labels::Tags;
use crate::money::Usd;

/// A gateway key: its name, limits and dates, without its secret.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Key {
    /// Also the owner of its sessions.
    pub name: String,
    /// For each period.
    pub budget_usd: Option<Usd>,
    pub period: Period,
    /// Patterns. Empty: every model.
    pub models: Vec<String>,
    /// Requests a minute, in each process.
    pub rpm: Option<NonZeroU32>,
    /// They override the client's.
    pub tags: Tags,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
}

/// Whether a key still works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum KeyStatus {
    Active,
    Expired,
    Revoked,
}

impl Key {
    pub fn status(&self, now: Timestamp) -> KeyStatus {
        match (self.revoked_at, self.expires_at) {
            (Some(_), _) => KeyStatus::Revoked,
            (None, Some(expiry)) if expiry <= now => KeyStatus::Expired,
            (None, _) => KeyStatus::Active,
        }
    }

    pub fn budget(&self) -> Option<PeriodicBudget> {
        let subject = BudgetSubject::Key(self.name.clone());
        Some(PeriodicBudget { subject, budget_usd: self.budget_usd?, period: self.period })
    }

    pub fn allows(&self, model: &str) -> bool {
        self.models.is_empty() || self.models.iter().any(|it| WildMatch::new(it).matches(model))
    }
}
