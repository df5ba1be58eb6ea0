//! The periods of budgets.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

/// The span after which the budget of a key or a tag starts afresh.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Deserialize,
    Serialize,
    EnumString,
    IntoStaticStr,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Period {
    Day,
    Week,
    #[default]
    Month,
}

impl Period {
    /// Such as `2026-11-30`, `2026-W49` or `2026-11`.
    pub fn name(self, start: Timestamp) -> String {
        let format = match self {
            Self::Day => "%Y-%m-%d",
            Self::Week => "%G-W%V",
            Self::Month => "%Y-%m",
        };
        start.strftime(format).to_string()
    }

    /// How the one that holds the present is called.
    pub fn current(self) -> &'static str {
        match self {
            Self::Day => "today",
            Self::Week => "this week",
            Self::Month => "this month",
        }
    }

    /// The start and the end of the period that holds `moment`, in UTC. A week starts on Monday.
    pub fn around(self, moment: Timestamp) -> (Timestamp, Timestamp) {
        const DAY: i64 = 24 * 60 * 60;
        let date = TimeZone::UTC.to_datetime(moment).date();
        let (days_gone, days) = match self {
            Self::Day => (0, 1),
            Self::Week => (i64::from(date.weekday().to_monday_zero_offset()), 7),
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
            (Period::Week, "2027-01-03T23:59:59Z", "2026-12-28T00:00:00Z 2027-01-04T00:00:00Z"),
            (Period::Week, "2027-01-04T00:00:00Z", "2027-01-04T00:00:00Z 2027-01-11T00:00:00Z"),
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
