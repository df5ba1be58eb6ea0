//! Reads the hours of a listed model's `off_peak_pricing`.

use std::slice;

use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::pricing::window::{Day, TimeWindow};

/// What LiteLLM cannot read it passes over, and so does this.
pub fn windows(off_peak: &Value) -> Vec<TimeWindow> {
    let days_in = off_peak["weekday_timezone"].as_str().and_then(|name| TimeZone::get(name).ok());
    let mut windows = Vec::new();
    for rule in one_or_many(&off_peak["windows"]).iter().chain([off_peak]) {
        let days = rule["weekdays"].as_array().map(|days| days.iter().filter_map(day).collect());
        for (from, until) in one_or_many(&rule["hours_utc"]).iter().filter_map(hours) {
            windows.push(TimeWindow { from, until, days: days.clone(), days_in: days_in.clone() });
        }
    }
    windows
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(slice::from_ref(value), Vec::as_slice)
}

/// As in `16:30-00:30`.
fn hours(range: &Value) -> Option<(Time, Time)> {
    let time = |text: &str| Time::strptime("%H:%M", text.trim()).ok();
    let (from, until) = range.as_str()?.split_once('-')?;
    time(from).zip(time(until))
}

/// A number, or an English name of three letters or more.
fn day(day: &Value) -> Option<Day> {
    match day.as_str() {
        Some(name) => serde_json::from_value(name.trim().get(..3)?.to_lowercase().into()).ok(),
        None => Day::numbered(day.as_i64()?),
    }
}
