//! A gateway key, without its secret.

use std::num::NonZeroU32;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};
use wildmatch::WildMatch;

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

/// The span after which a key's budget starts afresh.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    EnumString,
    IntoStaticStr,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Period {
    Day,
    #[default]
    Month,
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

    pub fn allows(&self, model: &str) -> bool {
        self.models.is_empty() || self.models.iter().any(|it| WildMatch::new(it).matches(model))
    }
}

impl Period {
    /// Such as `2026-11-30` or `2026-11`.
    pub fn name(self, start: Timestamp) -> String {
        start.strftime(if self == Self::Day { "%Y-%m-%d" } else { "%Y-%m" }).to_string()
    }

    /// The start and the end of the period that holds `moment`, in UTC.
    pub fn around(self, moment: Timestamp) -> (Timestamp, Timestamp) {
        const DAY: i64 = 24 * 60 * 60;
        let date = TimeZone::UTC.to_datetime(moment).date();
        let (days_gone, days) = match self {
            Self::Day => (0, 1),
            Self::Month => (i64::from(date.day()) - 1, i64::from(date.days_in_month())),
        };
        let start = (moment.as_second() / DAY - days_gone) * DAY;
        let at = |second| Timestamp::UNIX_EPOCH.checked_add(SignedDuration::from_secs(second));
        (at(start).unwrap_or(moment), at(start + days * DAY).unwrap_or(Timestamp::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_turn_at_midnight_utc() {
        let cases = [
            (Period::Day, "2026-12-31T23:59:59.999Z", "2026-12-31T00:00:00Z 2027-01-01T00:00:00Z"),
            (Period::Day, "2027-01-01T00:00:00Z", "2027-01-01T00:00:00Z 2027-01-02T00:00:00Z"),
            (Period::Month, "2028-02-29T23:59:59Z", "2028-02-01T00:00:00Z 2028-03-01T00:00:00Z"),
            (
                Period::Month,
                "2028-03-01T00:30:00+01:00",
                "2028-02-01T00:00:00Z 2028-03-01T00:00:00Z",
            ),
        ];
        for (period, moment, expected) in cases {
            let (start, end) = period.around(moment.parse().unwrap());
            assert_eq!(format!("{start} {end}"), expected);
        }
    }
}
