//! The hours of the week in which a rate holds.

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// A range of hours, on some days of the week or on all.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with `from` and `until`")]
pub struct TimeWindow {
    /// These two in UTC. It runs past midnight unless `until` is the later.
    pub from: Time,
    pub until: Time,
    /// Unset: every day.
    pub days: Option<Vec<Day>>,
    /// Whose calendar names the day. Unset: UTC's.
    #[serde(default, with = "jiff::fmt::serde::tz::optional")]
    pub days_in: Option<TimeZone>,
}

/// A day of the week.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

impl Day {
    /// Monday is 1.
    pub fn numbered(number: i64) -> Option<Self> {
        Self::VARIANTS.get(usize::try_from(number).ok()?.checked_sub(1)?).copied()
    }
}

impl TimeWindow {
    pub fn contains(&self, at: Timestamp) -> bool {
        let time = TimeZone::UTC.to_datetime(at).time();
        let is_in_hours = if self.from < self.until {
            (self.from..self.until).contains(&time)
        } else {
            !(self.until..self.from).contains(&time)
        };

        let weekday = self.days_in.as_ref().unwrap_or(&TimeZone::UTC).to_datetime(at).weekday();
        let day = Day::numbered(weekday.to_monday_one_offset().into());
        is_in_hours && self.days.as_ref().zip(day).is_none_or(|(days, day)| days.contains(&day))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(window: &str, at: &str) -> bool {
        toml::from_str::<TimeWindow>(window).unwrap().contains(at.parse().unwrap())
    }

    #[test]
    fn a_window_has_its_start_and_not_its_end_also_across_midnight() {
        for (at, by_day) in [("00:29", false), ("00:30", true), ("16:29", true), ("16:30", false)] {
            let at = format!("2026-12-30T{at}Z");
            assert_eq!(holds("from = '00:30'\nuntil = '16:30'", &at), by_day);
            assert_eq!(holds("from = '16:30'\nuntil = '00:30'", &at), !by_day);
            assert!(holds("from = '00:30'\nuntil = '00:30'", &at));
        }
    }

    #[test]
    fn the_day_is_that_of_the_named_calendar() {
        let thursdays = "from = '00:00'\nuntil = '00:00'\ndays = ['thu']";
        let wednesday_night = "2026-12-30T17:00Z";
        assert!(!holds(thursdays, wednesday_night));
        assert!(holds(&format!("{thursdays}\ndays_in = 'Asia/Shanghai'"), wednesday_night));
    }
}
