//! Points in time, and zones, as people type them.

use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::units::Age;

/// One end of a time range, as a person types it.
#[derive(Clone, Copy, Debug)]
pub enum TimeBound {
    Exact(Timestamp),
    /// In the zone of whoever asks. A date alone is its first moment.
    Local(DateTime),
    Today(Time),
    Yesterday,
    /// That far from the present: back for a report, ahead for an expiry.
    Relative(Age),
}

impl TimeBound {
    pub fn looking_back(self, now: &ZonedDateTime) -> Option<Timestamp> {
        let local = match self {
            Self::Exact(moment) => return Some(moment),
            Self::Relative(Age(age)) => return now.timestamp().checked_sub(age).ok(),
            Self::Local(local) => local,
            Self::Today(time) => now.date().to_datetime(time),
            Self::Yesterday => now.date().yesterday().ok()?.into(),
        };
        now.time_zone().to_timestamp(local).ok()
    }

    /// Reads an expiry.
    pub fn read_ahead(text: &str, now: &ZonedDateTime) -> Result<Timestamp, &'static str> {
        text.parse::<Self>()?.looking_ahead(now).ok_or("it is out of range")
    }

    pub fn looking_ahead(self, now: &ZonedDateTime) -> Option<Timestamp> {
        match self {
            Self::Relative(Age(age)) => now.timestamp().checked_add(age).ok(),
            _ => self.looking_back(now),
        }
    }
}

impl FromStr for TimeBound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let time_of_day = || {
            // Without its colon, a year would pass for a time.
            let is_time = text.contains(':') && !text.contains(['+', '-']);
            format!("{text:0>5}").parse().ok().filter(|_| is_time)
        };

        let moment = match text.to_lowercase().as_str() {
            "today" => Some(Self::Today(Time::midnight())),
            "yesterday" => Some(Self::Yesterday),
            _ => (text.parse().ok().map(Self::Exact))
                .or_else(|| text.parse().ok().map(Self::Local))
                .or_else(|| time_of_day().map(Self::Today))
                .or_else(|| Age::parse(text).map(Self::Relative)),
        };
        moment.ok_or("expected a date or time such as 2026-11-30 or 2026-11-30T14:00, `today`, or a length of time such as 7d")
    }
}

/// A calendar month, held as its first day.
#[derive(Clone, Copy, Debug)]
pub struct Month(pub Date);

impl Month {
    /// Its start, and that of the next.
    pub fn bounds(self) -> [Option<TimeBound>; 2] {
        [Some(self.0), self.0.last_of_month().tomorrow().ok()]
            .map(|day| Some(TimeBound::Local(day?.into())))
    }
}

impl FromStr for Month {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        format!("{}-01", text.trim())
            .parse()
            .map(Self)
            .map_err(|_| "expected a month such as 2026-11")
    }
}

/// Parses a time zone. Totals are kept by the quarter hour, so the zone's days must begin on one.
pub fn zone(text: &str) -> Result<TimeZone, &'static str> {
    let zone = DateTimeParser::new().parse_time_zone(text.trim()).ok();
    zone.filter(|zone| zone.to_offset(Timestamp::now()).seconds() % (15 * 60) == 0)
        .ok_or("expected a zone such as UTC, Europe/Berlin or +05:30")
}

pub fn zone_name(now: &ZonedDateTime) -> String {
    now.time_zone().iana_name().map_or_else(|| now.strftime("UTC%:z").to_string(), str::to_owned)
}
