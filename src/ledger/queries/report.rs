//! Spend, grouped. Reports read the totals, and records only for a part of a quarter hour at either end.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::filter::{Filter, push_tag_value};
use super::pruning::pruned_before;
use crate::ledger::model::accounting::{DAY, QUARTER, floor};
use crate::ledger::model::owner;
use crate::ledger::model::totals::Totals;
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;
use crate::ledger::store::tables::sums::sums;

/// The field of a call that a [`Dimension`] groups by.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
enum DimensionField {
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
pub struct Dimension(DimensionField);

impl Dimension {
    pub const MODEL: Self = Self(DimensionField::Model);
    pub const SESSION: Self = Self(DimensionField::Session);
    pub const OWNER: Self = Self(DimensionField::Owner);
    pub const KEY: Self = Self(DimensionField::Key);
    pub const DAY: Self = Self(DimensionField::Day);

    /// The label of the calls that lack the tag.
    pub const UNTAGGED: &str = "(untagged)";
    /// The label of the calls that were made without a gateway key.
    pub const NO_KEY: &str = "(no key)";
    /// The label of the calls that have no value in any other dimension.
    pub const NONE: &str = "(none)";

    pub fn tag(name: &str) -> Self {
        Self(DimensionField::Tag(name.to_owned()))
    }

    /// The dimension that must go with this one: the same session id under another owner is another
    /// session.
    pub fn companion(&self) -> Option<Self> {
        (self.0 == DimensionField::Session).then_some(Self(DimensionField::Owner))
    }

    /// Selects what its label is made from, as the column `name`.
    fn push_column(&self, query: &mut Sql, store: &Store, name: &str) {
        match &self.0 {
            DimensionField::Session => query.push("session"),
            DimensionField::Owner | DimensionField::Key => query.push("owner"),
            DimensionField::Model => query.push("model"),
            DimensionField::Upstream => query.push("upstream"),
            DimensionField::Day | DimensionField::Month => query.push("day"),
            DimensionField::Tag(tag) => push_tag_value(query, store, tag),
        };
        query.push(format_args!(" AS {name}, "));
    }

    fn label(&self, row: &Row, column: &str) -> QueryResult<String> {
        let text = || row.get::<Option<String>>(column);
        let date = || row.time(column).map(|time| TimeZone::UTC.to_datetime(time).date());
        let (label, otherwise) = match &self.0 {
            DimensionField::Day => return Ok(date()?.to_string()),
            DimensionField::Month => return Ok(date()?.strftime("%Y-%m").to_string()),
            DimensionField::Key => {
                (text()?.filter(|it| owner::is_key(it) || it == owner::FORGOTTEN), Self::NO_KEY)
            }
            DimensionField::Tag(_) => (text()?, Self::UNTAGGED),
            DimensionField::Session
            | DimensionField::Owner
            | DimensionField::Model
            | DimensionField::Upstream => (text()?, Self::NONE),
        };
        Ok(label.filter(|it| !it.is_empty()).unwrap_or_else(|| otherwise.to_owned()))
    }
}

impl FromStr for Dimension {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let field = match text.split_once(':').map(|(kind, name)| (kind.trim(), name.trim())) {
            Some(("tag", name)) if !name.is_empty() => Some(DimensionField::Tag(name.to_owned())),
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
            DimensionField::Tag(name) => write!(f, "tag:{name}"),
            field => f.write_str(field.into()),
        }
    }
}

/// Totals grouped by their labels, one label for each dimension. The rows sum to the total.
#[derive(Debug, Default)]
pub struct SpendReport {
    pub rows: BTreeMap<Vec<String>, Totals>,
    pub total: Totals,
}

/// The filter's bounds must be [ones that the store can take](nearest_bound).
pub async fn report(
    store: &Store,
    by: &[Dimension],
    filter: &Filter,
    zone: &TimeZone,
) -> QueryResult<SpendReport> {
    let day = local_day(store, filter, zone).await?;
    let groups = grouped(store, by, filter, &day);
    let by: Vec<_> = by.iter().cloned().zip(label_columns()).collect();
    let add = move |report: &mut SpendReport, group: Row| {
        let labels = by.iter().map(|(dimension, column)| dimension.label(&group, column));
        let totals = Totals::from_row(&group)?;
        *report.rows.entry(labels.collect::<Result<_, _>>()?).or_default() += totals;
        report.total += totals;
        Ok(())
    };
    groups.fold(store, SpendReport::default(), add).await
}

/// SQL for the date that `quarter` has in `zone`, as that date's midnight in UTC.
async fn local_day(store: &Store, filter: &Filter, zone: &TimeZone) -> QueryResult<String> {
    let span = "SELECT (SELECT min(quarter) FROM totals) AS first, (SELECT max(quarter) FROM totals) AS last";
    let span: Row = Sql::new(span).one(store).await?;
    let first = span.optional_time("first")?.max(filter.since).unwrap_or_else(Timestamp::now);
    let last = span.optional_time("last")?.unwrap_or(first).as_millisecond() + DAY;

    let changes =
        zone.following(first).map(|change| (change.timestamp().as_millisecond(), change.offset()));
    let changes = changes.take_while(|(at, _)| *at < last.min(filter.range().end));
    let offset = changes
        .fold(format!("ELSE {}", zone.to_offset(first).seconds()), |earlier, (at, offset)| {
            format!("WHEN quarter >= {at} THEN {} {earlier}", offset.seconds())
        });
    Ok(format!("(quarter + 1000 * CASE WHEN false THEN 0 {offset} END) / {DAY} * {DAY}"))
}

/// `bound` itself, or the start of its quarter hour if that has lost records to pruning.
pub async fn nearest_bound(store: &Store, bound: Timestamp) -> QueryResult<Timestamp> {
    let quarter =
        Timestamp::from_millisecond(floor(bound.as_millisecond(), QUARTER)).unwrap_or(bound);
    Ok(if pruned_before(store).await?.is_some_and(|it| quarter < it) { quarter } else { bound })
}

/// The names of the columns that hold a report's labels, in order.
fn label_columns() -> impl Iterator<Item = String> {
    (0..).map(|index: usize| format!("label_{index}"))
}

fn grouped(store: &Store, by: &[Dimension], filter: &Filter, day: &str) -> Sql {
    let needs_sessions = filter.session.is_some()
        || filter.owner.is_some()
        || !filter.tags.is_empty()
        || by.iter().any(|it| {
            matches!(
                it.0,
                DimensionField::Session
                    | DimensionField::Owner
                    | DimensionField::Key
                    | DimensionField::Tag(_)
            )
        });
    let parts = filter.sources(if needs_sessions { "totals" } else { "traffic" });

    let columns: Vec<String> = label_columns().take(by.len()).chain(["whole".to_owned()]).collect();
    let sums = sums();
    let mut query = Sql::new("");
    for (index, (source, time, range)) in parts.into_iter().enumerate() {
        query.push(if index == 0 { "SELECT " } else { " UNION ALL SELECT " });
        for (dimension, column) in by.iter().zip(&columns) {
            dimension.push_column(&mut query, store, column);
        }
        query.push(format_args!(
            "{sums} FROM (SELECT *, 0 AS whole, {day} AS day FROM {source} s) t"
        ));
        filter.push(&mut query, store, time, range);
        query.push(format_args!(" GROUP BY {}", columns.join(", ")));
    }
    query
}
