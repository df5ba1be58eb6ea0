//! Dates as providers and spreadsheets write them. A time without a zone is in UTC.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// A spreadsheet's number for 1970-01-01.
const SERIAL_OF_EPOCH: i64 = 25_569;

/// Which comes first in a date such as 01/02/2026.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Reads the dates of one file, which has one order throughout.
#[derive(Clone, Copy)]
pub struct DateReader {
    /// `None` if no date shows it.
    order: Option<DateOrder>,
}

impl DateReader {
    /// Unless the `order` is given, finds it in the first of `cells` that can be read in only one way.
    pub fn new<'c>(mut cells: impl Iterator<Item = &'c str>, order: Option<DateOrder>) -> Self {
        let shown = || {
            cells.find_map(|cell| match readings(cell) {
                [Some(_), None] => Some(DateOrder::DayFirst),
                [None, Some(_)] => Some(DateOrder::MonthFirst),
                _ => None,
            })
        };
        Self { order: order.or_else(shown) }
    }

    pub fn read(self, cell: &str) -> Result<Date, String> {
        match (self.order, readings(cell)) {
            (Some(DateOrder::DayFirst), [Some(date), _])
            | (Some(DateOrder::MonthFirst), [_, Some(date)]) => Ok(date),
            (None, [Some(one), Some(other)]) if one == other => Ok(one),
            (_, [None, None]) => {
                Err(format!("{cell:?} is not a date; save that column in the form 2026-11-30"))
            }
            (None, _) => Err(format!(
                "{cell:?} may have its day or its month first; add --dates day-first or --dates month-first"
            )),
            (Some(_), _) => {
                Err(format!("{cell:?} has its day and month in another order than the other dates"))
            }
        }
    }
}

/// With the day first, and with the month first.
fn readings(cell: &str) -> [Option<Date>; 2] {
    let cell = cell.trim_start_matches('\'');
    let moment =
        cell.replace(" +", "+").replace(" -", "-").parse().ok().or_else(|| of_number(cell));
    match moment {
        Some(moment) => [Some(TimeZone::UTC.to_datetime(moment).date()); 2],
        None => [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| of_parts(cell, order)),
    }
}

/// A spreadsheet's serial number, or seconds or milliseconds since 1970.
fn of_number(cell: &str) -> Option<Timestamp> {
    let (whole, fraction) = cell.split_once(['.', ',']).unwrap_or((cell, ""));
    let number: i64 =
        whole.parse().ok().filter(|_| fraction.bytes().all(|it| it.is_ascii_digit()))?;
    match number {
        40_000..80_000 => Timestamp::from_second((number - SERIAL_OF_EPOCH) * 86_400).ok(),
        1_000_000_000..5_000_000_000 => Timestamp::from_second(number).ok(),
        1_000_000_000_000..5_000_000_000_000 => Timestamp::from_millisecond(number).ok(),
        _ => None,
    }
}

/// The first three numbers or months' names, before any time of day.
fn of_parts(cell: &str, order: DateOrder) -> Option<Date> {
    let cell = cell.to_lowercase();
    let before_time = cell
        .split_once(':')
        .map_or(&*cell, |(it, _)| it.trim_end_matches(|c: char| c.is_ascii_digit()));
    let words = before_time.split(|it: char| !it.is_alphanumeric());
    let month_of = |word: &str| {
        (1..).zip(MONTHS).find(|(_, name)| word.starts_with(name)).map(|(month, _)| month)
    };
    let number_of = |word: &str| word.trim_end_matches(char::is_alphabetic).parse::<i16>().ok();
    let named_month = words.clone().find_map(month_of);
    let numbers: Vec<i16> = words.filter_map(number_of).collect();

    // Only countries that put the day first write dots.
    let is_day_first = order == DateOrder::DayFirst || before_time.contains('.');
    let (year, month, day) = match (named_month, &numbers[..]) {
        (Some(month), &([year @ (1000..), day] | [day, year]))
        | (None, &[year @ (1000..), month, day]) => (year, month, day),
        (None, &[day, month, year]) if is_day_first => (year, month, day),
        (None, &[month, day, year]) => (year, month, day),
        _ => return None,
    };
    let year =
        Some(if year < 100 { year + 2000 } else { year }).filter(|it| (2000..2200).contains(it))?;
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_the_same_day_in_utc() {
        let spellings = [
            "2026-11-03",
            "2026-11-03 05:04:04.916",
            "2026-11-03T00:00:00",
            "2026-11-04T01:00:00+02:00",
            "2026-11-02 23:30:00-01",
            "2026/11/3",
            "03.11.2026 14:05",
            "3-Nov-26",
            "Nov 3, 2026, 2:05 PM",
            "Tuesday, 3rd November 2026",
            "46329.5",
            "1793664000",
            "1793664000000",
        ];
        for cell in spellings {
            assert_eq!(
                DateReader { order: None }.read(cell).unwrap().to_string(),
                "2026-11-03",
                "{cell}"
            );
        }
    }

    #[test]
    fn the_order_of_day_and_month_is_shown_or_given_and_never_guessed() {
        let read =
            |cells: &[&str], order| DateReader::new(cells.iter().copied(), order).read(cells[0]);
        assert_eq!(read(&["11/3/2026", "11/30/2026"], None).unwrap().to_string(), "2026-11-03");
        assert_eq!(
            read(&["11/3/26 9:00"], Some(DateOrder::DayFirst)).unwrap().to_string(),
            "2026-03-11"
        );
        assert!(read(&["11/3/2026"], None).unwrap_err().contains("--dates"));
        assert!(read(&["04:04.9"], None).unwrap_err().contains("not a date"));
    }
}
