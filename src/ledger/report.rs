//! Spend, grouped. Reports read the totals, and records only for a part of a quarter hour at either end.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use futures_util::TryStreamExt;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use sqlx::sqlite::SqliteRow;
use sqlx::{FromRow, QueryBuilder, Row, Sqlite};

use super::filter::Filter;
use super::labels::Tags;
use super::store::Store;
use super::totals::{SUMS, Totals};
use super::{owner, rows};

/// In milliseconds.
const QUARTER: i64 = 15 * 60 * 1000;
const DAY: i64 = 96 * QUARTER;

/// Records in the shape of `totals`.
const RECORDS: &str =
    "(SELECT started_at, started_at AS quarter, session, owner, model, upstream, tags,
    1 AS requests, cost IS NULL AS unpriced_requests, estimated AS estimated_requests,
    possibly_billed IS NULL AS unpriced_possibly_billed,
    input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost, possibly_billed
    FROM requests WHERE outcome <> 'running')";

#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
enum Field {
    Session,
    Owner,
    Key,
    Model,
    Upstream,
    /// The day on which a call started.
    Day,
    Month,
    #[strum(disabled)]
    Tag(String),
}

/// What a report is grouped by. Every call has a label in each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dimension(Field);

impl Dimension {
    /// The same id under another owner is another session.
    pub fn companion(&self) -> Option<Self> {
        (self.0 == Field::Session).then_some(Self(Field::Owner))
    }

    fn column(&self) -> &'static str {
        match self.0 {
            Field::Session => "session",
            Field::Owner | Field::Key => "owner",
            Field::Model => "model",
            Field::Upstream => "upstream",
            Field::Day | Field::Month => "day",
            Field::Tag(_) => "tags",
        }
    }

    fn label(&self, row: &SqliteRow) -> sqlx::Result<String> {
        let text = || row.try_get::<String, _>(self.column());
        let date =
            || rows::time(row, self.column()).map(|time| TimeZone::UTC.to_datetime(time).date());
        let (label, otherwise) = match &self.0 {
            Field::Day => return Ok(date()?.to_string()),
            Field::Month => return Ok(date()?.strftime("%Y-%m").to_string()),
            Field::Key => (Some(text()?).filter(|it| owner::is_key(it)), "(no key)"),
            Field::Tag(name) => (rows::json::<Tags>(row, "tags")?.remove(name), "(untagged)"),
            Field::Session | Field::Owner | Field::Model | Field::Upstream => {
                (Some(text()?), "(none)")
            }
        };
        Ok(label.filter(|it| !it.is_empty()).unwrap_or_else(|| otherwise.to_owned()))
    }
}

impl FromStr for Dimension {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let field = match text.split_once(':').map(|(kind, name)| (kind.trim(), name.trim())) {
            Some(("tag", name)) if !name.is_empty() => Some(Field::Tag(name.to_owned())),
            _ => text.trim().parse().ok(),
        };
        field
            .map(Self)
            .ok_or("expected session, model, upstream, key, owner, day, month or tag:NAME")
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Field::Tag(name) => write!(f, "tag:{name}"),
            field => f.write_str(field.into()),
        }
    }
}

/// Rows by their labels, one for each dimension. They sum to the total.
#[derive(Debug, Default)]
pub struct Report {
    pub rows: BTreeMap<Vec<String>, Totals>,
    pub total: Totals,
}

impl Store {
    /// The filter's bounds must be [ones that the store can take](Self::nearest_bound).
    pub async fn report(
        &self,
        by: &[Dimension],
        filter: &Filter,
        zone: &TimeZone,
    ) -> sqlx::Result<Report> {
        let day = self.local_day(filter, zone).await?;
        let (mut query, mut report) = (grouped(by, filter, &day), Report::default());
        let mut groups = query.build().fetch(&self.pool);
        while let Some(group) = groups.try_next().await? {
            let labels = by.iter().map(|dimension| dimension.label(&group));
            let totals = Totals::from_row(&group)?;
            *report.rows.entry(labels.collect::<Result<_, _>>()?).or_default() += totals;
            report.total += totals;
        }
        Ok(report)
    }

    /// SQL for the date that `quarter` has in `zone`, as that date's midnight in UTC.
    async fn local_day(&self, filter: &Filter, zone: &TimeZone) -> sqlx::Result<String> {
        let span = "SELECT (SELECT min(quarter) FROM totals) AS first, (SELECT max(quarter) FROM totals) AS last";
        let span = sqlx::query(span).fetch_one(&self.pool).await?;
        let first =
            rows::optional_time(&span, "first")?.max(filter.since).unwrap_or_else(Timestamp::now);
        let last = rows::optional_time(&span, "last")?.unwrap_or(first).as_millisecond() + DAY;
        let changes = zone
            .following(first)
            .map(|change| (change.timestamp().as_millisecond(), change.offset()));
        let changes = changes.take_while(|(at, _)| *at < last.min(filter.range().end));
        let offset = changes.fold(
            format!("ELSE {}", zone.to_offset(first).seconds()),
            |earlier, (at, offset)| {
                format!("WHEN quarter >= {at} THEN {} {earlier}", offset.seconds())
            },
        );
        Ok(format!("(quarter + 1000 * CASE WHEN false THEN 0 {offset} END) / {DAY} * {DAY}"))
    }

    /// `bound` itself, or the start of its quarter hour if that has lost records to pruning.
    pub async fn nearest_bound(&self, bound: Timestamp) -> sqlx::Result<Timestamp> {
        let quarter = Timestamp::from_millisecond(floor(bound.as_millisecond())).unwrap_or(bound);
        Ok(if self.pruned_before().await?.is_some_and(|it| quarter < it) { quarter } else { bound })
    }
}

fn grouped(by: &[Dimension], filter: &Filter, day: &str) -> QueryBuilder<Sqlite> {
    let range = filter.range();
    let first = floor(range.start + QUARTER - 1).min(range.end);
    let last = floor(range.end).max(first);
    let parts = [
        ("totals", "quarter", first..last),
        (RECORDS, "started_at", range.start..first),
        (RECORDS, "started_at", last..range.end),
    ];
    let columns: Vec<&str> = ["NULL"].into_iter().chain(by.iter().map(Dimension::column)).collect();
    let (columns, mut query) = (columns.join(", "), QueryBuilder::new(""));
    for (index, (source, time, range)) in parts.into_iter().enumerate() {
        query.push(if index == 0 { "" } else { " UNION ALL " });
        query.push(format_args!(
            "SELECT {columns}, {SUMS} FROM (SELECT *, {day} AS day FROM {source}) t"
        ));
        filter.push(&mut query, time, range);
        query.push(format_args!(" GROUP BY {columns}"));
    }
    query
}

fn floor(milliseconds: i64) -> i64 {
    milliseconds - milliseconds.rem_euclid(QUARTER)
}
