//! The period that the overview covers, divided into the columns of its chart.

use std::collections::BTreeMap;

use jiff::{Timestamp, ToSpan, ZonedDateTime};
use serde::Deserialize;

use super::words;
use crate::ledger::queries;
use crate::ledger::{Dimension, Filter, Store, Totals};
use crate::ledger::{QueryError, QueryResult};

const HOUR_MS: i64 = 60 * 60 * 1000;

/// A new store with up to this many calls is charted in finer steps, or it would be one bar.
const FEW_CALLS: u64 = 5000;
const FINE_STEPS_S: [i64; 8] = [1, 2, 5, 15, 30, 60, 120, 300];
const MAX_COLUMNS: i64 = 36;

/// A period that the user can choose.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TimeRange {
    Today,
    #[serde(rename = "24h")]
    #[strum(serialize = "24h")]
    Last24Hours,
    #[serde(rename = "7d")]
    #[strum(serialize = "7d")]
    Last7Days,
    #[serde(rename = "30d")]
    #[strum(serialize = "30d")]
    Last30Days,
    Month,
}

impl TimeRange {
    pub const ALL: [Self; 5] =
        [Self::Today, Self::Last24Hours, Self::Last7Days, Self::Last30Days, Self::Month];

    pub fn code(self) -> &'static str {
        self.into()
    }

    /// On its button.
    pub fn label(self) -> &'static str {
        match self {
            Self::Today => "Today",
            Self::Last24Hours => "24 hours",
            Self::Last7Days => "7 days",
            Self::Last30Days => "30 days",
            Self::Month => "This month",
        }
    }

    /// After a figure.
    pub fn name(self) -> String {
        match self {
            Self::Today | Self::Month => self.label().to_lowercase(),
            _ => format!("last {}", self.label()),
        }
    }

    /// It holds whole hours or days, of which the present one is the last.
    pub fn start(self, now: &ZonedDateTime) -> Timestamp {
        let at = |local| now.time_zone().to_timestamp(local).unwrap_or(now.timestamp());
        let Some(days) = self.days(now) else {
            let this_hour = at(now.date().at(now.hour(), 0, 0, 0));
            return this_hour.checked_sub(23.hours()).unwrap_or(this_hour);
        };
        at(now.date().checked_sub((days - 1).days()).unwrap_or(now.date()).into())
    }

    fn days(self, now: &ZonedDateTime) -> Option<i32> {
        match self {
            Self::Today => Some(1),
            Self::Last24Hours => None,
            Self::Last7Days => Some(7),
            Self::Last30Days => Some(30),
            Self::Month => Some(now.date().day().into()),
        }
    }
}

/// The period that the overview covers, with the spend in each column of its chart.
pub struct Timeframe {
    /// `None` if it covers all of a new store.
    pub range: Option<TimeRange>,
    pub since: Timestamp,
    pub columns: Vec<ChartColumn>,
}

/// The spend in one interval of the chart, by model.
pub struct ChartColumn {
    pub label: String,
    /// Its start, for a spreadsheet.
    pub start: String,
    pub by_model: BTreeMap<String, Totals>,
}

impl Timeframe {
    /// Reads the spend in the `requested` range, or else in one that fits the age of the store.
    pub async fn read(
        store: &Store,
        requested: Option<TimeRange>,
        first_quarter: Timestamp,
        now: &ZonedDateTime,
    ) -> QueryResult<Self> {
        let age = now.timestamp().duration_since(first_quarter);
        if requested.is_none()
            && age.as_hours() < 3
            && let Some(fine) = Self::of_few_calls(store, now).await?
        {
            return Ok(fine);
        }

        let range = requested.unwrap_or(match age.as_hours() {
            ..23 => TimeRange::Last24Hours,
            23..144 => TimeRange::Last7Days,
            _ => TimeRange::Last30Days,
        });
        if let Some(days) = range.days(now).filter(|_| range != TimeRange::Today) {
            return Self::in_days(store, range, days, now).await;
        }
        let by_hour = Self::in_steps(store, range.start(now), HOUR_MS, 24, now).await?;
        Ok(Self { range: Some(range), ..by_hour })
    }

    pub fn name(&self) -> String {
        self.range.map_or_else(|| "so far".to_owned(), TimeRange::name)
    }

    async fn of_few_calls(store: &Store, now: &ZonedDateTime) -> QueryResult<Option<Self>> {
        let calls =
            queries::report(store, &[], &Filter::default(), now.time_zone()).await?.total.requests;
        let is_few = calls <= FEW_CALLS && queries::pruned_before(store).await?.is_none();
        let first = queries::first_record(store).await?;
        let last = queries::latest_requests(store, 1).await?.pop();
        let Some((first, last)) = first.zip(last).filter(|_| is_few) else { return Ok(None) };

        let first = first.as_second();
        let last = last.started_at.as_second();
        let Some(step) = FINE_STEPS_S.into_iter().find(|step| (last - first) / step < MAX_COLUMNS)
        else {
            return Ok(None);
        };

        let since = Timestamp::from_second(first - first % step).map_err(QueryError::decode)?;
        let count = (last / step - first / step + 1).max(8);
        Self::in_steps(store, since, step * 1000, count, now).await.map(Some)
    }

    async fn in_steps(
        store: &Store,
        since: Timestamp,
        step_ms: i64,
        count: i64,
        now: &ZonedDateTime,
    ) -> QueryResult<Self> {
        let starts =
            (0..count).filter_map(|index| since.checked_add((index * step_ms).milliseconds()).ok());
        let column = |start| {
            let label = words::clock(start, now, if step_ms < 60_000 { "%T" } else { "%R" });
            let column = ChartColumn {
                label,
                start: words::clock(start, now, "%FT%T"),
                by_model: BTreeMap::new(),
            };
            (start, column)
        };
        let mut columns: BTreeMap<Timestamp, ChartColumn> = starts.map(column).collect();

        for slice in queries::model_slices(store, since, step_ms).await? {
            // A call that arrived after `now` goes into the last column.
            if let Some((_, column)) = columns.range_mut(..=slice.start).next_back() {
                *column.by_model.entry(slice.model).or_default() += slice.totals;
            }
        }
        Ok(Self { range: None, since, columns: columns.into_values().collect() })
    }

    async fn in_days(
        store: &Store,
        range: TimeRange,
        count: i32,
        now: &ZonedDateTime,
    ) -> QueryResult<Self> {
        let days: Vec<_> = (0..count)
            .rev()
            .filter_map(|back: i32| now.date().checked_sub(back.days()).ok())
            .collect();

        let since = range.start(now);
        let filter = Filter { since: Some(since), ..Filter::default() };
        let report =
            queries::report(store, &[Dimension::DAY, Dimension::MODEL], &filter, now.time_zone())
                .await?;

        let column = |day: &jiff::civil::Date| {
            let start = day.to_string();
            let of_day = report.rows.iter().filter(|(labels, _)| labels.first() == Some(&start));
            let by_model = of_day
                .filter_map(|(labels, totals)| Some((labels.last()?.clone(), *totals)))
                .collect();
            ChartColumn { label: day.strftime("%-d %b").to_string(), start, by_model }
        };
        Ok(Self { range: Some(range), since, columns: days.iter().map(column).collect() })
    }
}
