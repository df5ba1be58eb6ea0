//! Formats numbers and times for people.

use jiff::{Timestamp, ZonedDateTime};

pub use super::line::brief;
use crate::ledger::Totals;

/// Such as `1,234,567`.
pub fn number(count: impl std::borrow::Borrow<u64>) -> String {
    indicatif::HumanCount(*count.borrow()).to_string()
}

/// Such as `1,200 calls`.
pub fn counted(count: impl std::borrow::Borrow<u64>, noun: &str) -> String {
    let count = *count.borrow();
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// Whole percent, but never 0% for some or 100% for not all.
pub fn percent(part: u64, whole: u64) -> String {
    match (u128::from(part) * 200).checked_div(whole.into()).map(|halves| halves.div_ceil(2)) {
        None => "–".to_owned(),
        Some(0) if part > 0 => "<1%".to_owned(),
        Some(100) if part < whole => ">99%".to_owned(),
        Some(percent) => format!("{percent}%"),
    }
}

/// The share of the prompts that was read from the cache. An estimate of tokens does not say.
pub fn cached_share(totals: &Totals) -> String {
    let cache_read = totals.tokens.cache_read;
    if cache_read == 0 && totals.estimated_requests > 0 {
        return "unknown".to_owned();
    }
    percent(cache_read, totals.tokens.prompt())
}

pub fn duration(ms: u64) -> String {
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..9950 => format!("{}.{} s", (ms + 50) / 1000, (ms + 50) % 1000 / 100),
        9950..180_000 => format!("{} s", (ms + 500) / 1000),
        180_000..10_800_000 => format!("{} min", (ms + 30_000) / 60_000),
        _ => format!("{} h {} min", ms / 3_600_000, ms % 3_600_000 / 60_000),
    }
}

/// Such as `a, b and c`.
pub fn list(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

pub fn clock(at: Timestamp, now: &ZonedDateTime, format: &str) -> String {
    now.time_zone().to_datetime(at).strftime(format).to_string()
}

/// Formats a time, with the date and the year only where they are not today's.
pub fn moment(at: Timestamp, now: &ZonedDateTime) -> String {
    let local = now.time_zone().to_datetime(at);
    let format = if local.date() == now.date() {
        "%T"
    } else if local.year() == now.year() {
        "%-d %b, %R"
    } else {
        "%-d %b %Y"
    };
    clock(at, now, format)
}

pub fn ago(at: Timestamp, now: &ZonedDateTime) -> String {
    match now.timestamp().duration_since(at).as_mins() {
        ..1 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..1440 => format!("{} h ago", minutes / 60),
        _ => moment(at, now),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_never_rounded_to_nothing_or_to_all() {
        let shares = [(0, 0), (0, 9), (1, 1000), (1, 3), (2, 3), (999, 1000), (5, 5)];
        assert_eq!(
            shares.map(|(part, whole)| percent(part, whole)),
            ["–", "0%", "<1%", "33%", "67%", ">99%", "100%"]
        );
    }
}
