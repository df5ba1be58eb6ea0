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

/// A period that the user can choose for the overview.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, strum::IntoStaticStr)]
pub enum TimeRange {
    #[serde(rename = "24h")]
    #[strum(serialize = "24h")]
    Day,
    #[serde(rename = "7d")]
    #[strum(serialize = "7d")]
    Week,
    #[serde(rename = "30d")]
    #[strum(serialize = "30d")]
    Month,
}

impl TimeRange {
    pub const ALL: [Self; 3] = [Self::Day, Self::Week, Self::Month];

    pub fn code(self) -> &'static str {
        self.into()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "24 hours",
            Self::Week => "7 days",
            Self::Month => "30 days",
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

        let fitting = match age.as_hours() {
            ..23 => TimeRange::Day,
            23..144 => TimeRange::Week,
            _ => TimeRange::Month,
        };
        match requested.unwrap_or(fitting) {
            TimeRange::Day => {
                let this_hour = now
                    .time_zone()
                    .to_timestamp(now.date().at(now.hour(), 0, 0, 0))
                    .unwrap_or(now.timestamp());
                let since = this_hour.checked_sub(23.hours()).unwrap_or(this_hour);
                Ok(Self {
                    range: Some(TimeRange::Day),
                    ..Self::in_steps(store, since, HOUR_MS, 24, now).await?
                })
            }
            range => Self::in_days(store, range, now).await,
        }
    }

    pub fn name(&self) -> String {
        self.range.map_or_else(|| "so far".to_owned(), |range| format!("last {}", range.name()))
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

    async fn in_days(store: &Store, range: TimeRange, now: &ZonedDateTime) -> QueryResult<Self> {
        let count = if range == TimeRange::Week { 7 } else { 30 };
        let days: Vec<_> = (0..count)
            .rev()
            .filter_map(|back: i32| now.date().checked_sub(back.days()).ok())
            .collect();

        let since = days.first().and_then(|day| now.time_zone().to_timestamp((*day).into()).ok());
        let filter = Filter { since, ..Filter::default() };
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
        Ok(Self {
            range: Some(range),
            since: since.unwrap_or_default(),
            columns: days.iter().map(column).collect(),
        })
    }
}
