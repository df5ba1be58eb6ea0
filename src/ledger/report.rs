//! Spend, grouped. Reports read the totals and never the records.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use sqlx::sqlite::SqliteRow;
use sqlx::{FromRow, QueryBuilder, Row};
use strum::IntoStaticStr;

use super::rows;
use super::store::Store;
use super::totals::{SUMS, Totals};

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Dimension {
    Session,
    Owner,
    Model,
    /// The day on which a call started.
    Day,
}

impl Dimension {
    fn column(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Owner => "owner",
            Self::Model => "model",
            Self::Day => "quarter",
        }
    }

    fn label(self, row: &SqliteRow, zone: &TimeZone) -> sqlx::Result<String> {
        match self {
            Self::Session | Self::Owner | Self::Model => row.try_get(self.column()),
            Self::Day => Ok(zone.to_datetime(rows::time(row, self.column())?).date().to_string()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    pub session: Option<&'a str>,
    pub owner: Option<&'a str>,
    /// On a quarter hour.
    pub since: Option<Timestamp>,
}

/// Rows by their labels, one for each dimension. They sum to the total.
#[derive(Debug, Default)]
pub struct Report {
    pub rows: BTreeMap<Vec<String>, Totals>,
    pub total: Totals,
}

impl Store {
    pub async fn report(
        &self,
        by: &[Dimension],
        filter: Filter<'_>,
        zone: &TimeZone,
    ) -> sqlx::Result<Report> {
        let mut query = QueryBuilder::new("SELECT quarter, session, owner, model, ");
        query.push(SUMS).push(" FROM totals t WHERE quarter >= ");
        query.push_bind(filter.since.map_or(0, Timestamp::as_millisecond));
        for (column, value) in [("session", filter.session), ("owner", filter.owner)] {
            if let Some(value) = value {
                query.push(format_args!(" AND {column} = ")).push_bind(value);
            }
        }
        query.push(" GROUP BY NULL");
        for dimension in by {
            query.push(", ").push(dimension.column());
        }

        let mut report = Report::default();
        let mut groups = query.build().fetch(&self.pool);
        while let Some(group) = groups.try_next().await? {
            let labels = by.iter().map(|dimension| dimension.label(&group, zone));
            let totals = Totals::from_row(&group)?;
            *report.rows.entry(labels.collect::<Result<_, _>>()?).or_default() += totals;
            report.total += totals;
        }
        Ok(report)
    }
}
