//! What was spent: summed, grouped, or call by call.

mod json;
mod query;
mod requests;
mod summary;
mod table;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, future};
use jiff::ZonedDateTime;
use jiff::civil::Time;
pub use query::SpendQuery;
use summary::Summary;

use super::formats::line::line;
use super::lookup::{ReportError, find_session};
use super::selection::{ReportFormat, allow_for_pruning};
use crate::ledger::{Filter, QueryResult, Store, Totals, queries};
use crate::moment::{self, Month, TimeBound};
use crate::money::Usd;

/// The result of a [`SpendQuery`], ready to be rendered in any format.
#[derive(Debug)]
pub struct SpendAnswer {
    pub zone: String,
    /// Sentences on how pruning has affected the result.
    pub remarks: Vec<String>,
    now: ZonedDateTime,
    filter: Filter,
    /// `None` for a list of calls.
    summary: Option<Summary>,
}

/// A chunk of an answer's text, and the number of calls that it lists.
pub type AnswerChunk = (String, usize);

pub async fn query_spend(
    store: &Store,
    query: &SpendQuery,
    default_cap: Option<Usd>,
) -> Result<SpendAnswer, ReportError> {
    if query.requests && !query.by.is_empty() {
        return Err(ReportError::Invalid(
            "`requests` lists calls, and cannot be grouped with `by`",
        ));
    }

    let now = query.calls.now();
    let mut filter = query.calls.to_filter(store, &now).await?;
    let session = match &filter.session {
        Some(id) => Some(
            find_session(store, id, filter.owner.as_deref()).await?.with_default_cap(default_cap),
        ),
        None => None,
    };

    let lists_calls = query.requests && query.format != ReportFormat::Line;
    let remarks = allow_for_pruning(store, &mut filter, lists_calls).await?;

    let by = query.dimensions();
    let zone = now.time_zone();
    let is_dated = filter.since.is_some() || filter.until.is_some();
    let is_plain = by.is_empty() && !is_dated && !query.requests;
    let summary = match session {
        _ if lists_calls => None,
        Some(session) if is_plain && filter.model.is_none() && filter.tags.is_empty() => {
            Some(Summary::Session(Box::new(session)))
        }
        None if is_plain => {
            let [today, month] = today_and_month(store, &filter, &now).await?;
            Some(Summary::Current { today, month })
        }
        _ => {
            Some(Summary::Grouped { report: queries::report(store, &by, &filter, zone).await?, by })
        }
    };

    Ok(SpendAnswer { zone: moment::zone_name(&now), remarks, now, filter, summary })
}

pub async fn today_and_month(
    store: &Store,
    filter: &Filter,
    now: &ZonedDateTime,
) -> QueryResult<[Totals; 2]> {
    let total_since = async |start: Option<TimeBound>| {
        let since = start.and_then(|start| start.looking_back(now));
        queries::report(store, &[], &Filter { since, ..filter.clone() }, now.time_zone())
            .await
            .map(|it| it.total)
    };

    let [month_start, _] = Month(now.date().first_of_month()).bounds();
    Ok([
        total_since(Some(TimeBound::Today(Time::midnight()))).await?,
        total_since(month_start).await?,
    ])
}

impl SpendAnswer {
    /// How many calls it lists, if it is such a list. Pruned ones are not counted.
    pub async fn calls(&self, store: &Store) -> QueryResult<Option<u64>> {
        if self.summary.is_some() {
            return Ok(None);
        }

        let since = self.filter.since.max(queries::pruned_before(store).await?);
        let filter = Filter { since, ..self.filter.clone() };
        let report = queries::report(store, &[], &filter, self.now.time_zone()).await?;
        Ok(Some(report.total.requests))
    }

    /// Such as `from 2026-11-01 00:00 until 2026-12-01 00:00`, if it has any bound.
    pub fn period(&self) -> Option<String> {
        let bounds = [("from", self.filter.since), ("until", self.filter.until)];
        let local = |bound| self.now.time_zone().to_datetime(bound).strftime("%F %R");
        let words: Vec<String> = bounds
            .into_iter()
            .filter_map(|(word, bound)| Some(format!("{word} {}", local(bound?))))
            .collect();
        (!words.is_empty()).then(|| words.join(" "))
    }

    /// Renders the answer. A list of calls is streamed a page at a time, however long it is.
    pub fn into_text(
        self,
        format: ReportFormat,
        store: &Store,
    ) -> BoxStream<'static, QueryResult<AnswerChunk>> {
        let Some(summary) = &self.summary else {
            let pages = queries::export(store, self.filter);
            return requests::text(pages, format, self.now.time_zone().clone()).boxed();
        };

        let text = match format {
            ReportFormat::Table => table::summary(summary) + "\n",
            ReportFormat::Json => json::summary(summary, &self.zone, &self.filter) + "\n",
            ReportFormat::Csv => summary.csv(),
            ReportFormat::Line => line(summary.headline()) + "\n",
        };
        stream::once(future::ok((text, 0))).boxed()
    }
}
