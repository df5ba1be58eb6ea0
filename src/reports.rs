//! Answers queries about spend, in the same way for `steadygate spend` and the admin API. No format
//! shows an unknown amount as zero.

pub mod csv;
mod json;
mod line;
mod query;
mod requests;
mod summary;
mod table;
pub mod work;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, future};
use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
pub use line::{brief, line};
pub use query::{ReportFormat, SpendQuery};
use summary::Summary;
pub use table::plain_table;

use crate::access::secret;
use crate::ledger::queries;
use crate::ledger::{Filter, SessionLookup, SessionSummary, Store, Totals, owner};
use crate::ledger::{QueryError, QueryResult};
use crate::moment::{self, Month, TimeBound};
use crate::money::Usd;

/// Why a query about spend could not be answered.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("{0}")]
    Invalid(&'static str),
    #[error("there is no session {0:?}")]
    NoSession(String),
    #[error("several owners have a session {id:?}: {}", .owners.join(", "))]
    Ambiguous { id: String, owners: Vec<String> },
    #[error("there is no key named {}", secret::quote_unless_secret(.0))]
    NoKey(String),
    #[error("cannot read the store: {0}")]
    Store(#[from] QueryError),
}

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
    let now = Timestamp::now().to_zoned_datetime(query.tz.clone().unwrap_or_else(TimeZone::system));
    let mut filter = build_filter(store, query, &now).await?;
    let session = match &query.session {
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

pub async fn find_session(
    store: &Store,
    id: &str,
    owner: Option<&str>,
) -> Result<SessionSummary, ReportError> {
    match queries::find_session(store, id, owner).await? {
        SessionLookup::Found(session) => Ok(*session),
        SessionLookup::Unknown => Err(ReportError::NoSession(id.to_owned())),
        SessionLookup::Ambiguous(owners) => {
            Err(ReportError::Ambiguous { id: id.to_owned(), owners })
        }
    }
}

/// Fails if `name` is a key's name and no such key exists. A mistyped name would otherwise read as
/// a key that has spent nothing.
pub async fn check_owner(store: &Store, name: &str) -> Result<(), ReportError> {
    if !owner::is_key(name) || queries::has_key(store, name).await? {
        return Ok(());
    }
    Err(ReportError::NoKey(name.to_owned()))
}

/// Validates the query, and turns it into the ledger's filter.
async fn build_filter(
    store: &Store,
    query: &SpendQuery,
    now: &ZonedDateTime,
) -> Result<Filter, ReportError> {
    let SpendQuery { since, until, month, key, owner, .. } = query;
    let bounds = month.map_or([*since, *until], Month::bounds);
    let resolved = bounds.map(|bound| bound?.looking_back(now));

    if query.requests && !query.by.is_empty() {
        return Err(ReportError::Invalid(
            "`requests` lists calls, and cannot be grouped with `by`",
        ));
    }
    if key.is_some() && owner.is_some() {
        return Err(ReportError::Invalid(
            "a key is an owner, so give `key` or `owner`, and not both",
        ));
    }
    if month.is_some() && since.or(*until).is_some() {
        return Err(ReportError::Invalid("`month` sets `since` and `until`, so leave those out"));
    }
    if bounds.map(|it| it.is_some()) != resolved.map(|it| it.is_some()) {
        return Err(ReportError::Invalid("a date is out of range"));
    }
    if matches!(resolved, [Some(since), Some(until)] if since >= until) {
        return Err(ReportError::Invalid("`until` is exclusive, and must be later than `since`"));
    }

    match (key, owner) {
        (Some(name), _) if !owner::is_key(name) => return Err(ReportError::NoKey(name.clone())),
        (Some(name), _) | (None, Some(name)) => check_owner(store, name).await?,
        (None, None) => {}
    }

    let [since, until] = resolved;
    let session = query.session.clone();
    let model = query.model.clone();
    let tags = query.tag.clone();
    Ok(Filter { session, owner: key.clone().or(owner.clone()), model, tags, since, until })
}

/// Moves the filter's bounds to what pruned totals can resolve, and returns remarks for the user.
async fn allow_for_pruning(
    store: &Store,
    filter: &mut Filter,
    lists_calls: bool,
) -> QueryResult<Vec<String>> {
    let mut remarks = Vec::new();
    if lists_calls {
        let pruned = queries::pruned_before(store).await?.filter(|mark| filter.since < Some(*mark));
        if let Some(mark) = pruned {
            remarks.push(format!(
"records from before {mark} have been pruned, and their calls are only in the totals"
));
        }
        return Ok(remarks);
    }

    for bound in [&mut filter.since, &mut filter.until].into_iter().flatten() {
        let nearest = queries::nearest_bound(store, *bound).await?;
        if nearest != *bound {
            remarks.push(format!(
                "{bound:.0} is taken as {nearest}: pruned calls are known only by the quarter hour"
            ));
            *bound = nearest;
        }
    }
    Ok(remarks)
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
            ReportFormat::Csv => csv::summary(summary),
            ReportFormat::Line => line(summary.headline()) + "\n",
        };
        stream::once(future::ok((text, 0))).boxed()
    }
}
