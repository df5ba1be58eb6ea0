//! A row for each session, written as the pages arrive.

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt, future};
use jiff::tz::TimeZone;

use super::csv::{self, CsvCell};
use super::formats::json::array_page;
use super::formats::line::{above_zero, brief, in_brackets, inexact_calls};
use super::formats::table::plain_table;
use super::lookup::ReportError;
use super::selection::{CallSelection, ReportFormat, allow_for_pruning};
use super::{describe, words};
use crate::ledger::{
    QueryResult, Score, SessionCount, SessionSearch, SessionSort, SessionSummary, Store, labels,
    queries,
};
use crate::money::Usd;

/// The filters, order and format of a list of sessions.
#[derive(Debug, clap::Args)]
pub struct SessionsQuery {
    /// Only those that need a look, the worst first
    #[arg(long)]
    trouble: bool,
    /// Put the latest, or the dearest, first; or go by id [default: active]
    #[arg(long, ignore_case = true)]
    sort: Option<SessionSort>,
    #[command(flatten)]
    calls: CallSelection,
    /// How to print it
    #[arg(long, default_value = "table", ignore_case = true)]
    format: ReportFormat,
}

/// Gives the list's text in pieces, and remarks on how pruning has affected it.
pub async fn list_sessions(
    store: &Store,
    query: &SessionsQuery,
    default_cap: Option<Usd>,
) -> Result<(BoxStream<'static, QueryResult<String>>, Vec<String>), ReportError> {
    let now = query.calls.now();
    let mut filter = query.calls.to_filter(store, &now).await?;
    let remarks = allow_for_pruning(store, &mut filter, false).await?;
    let search = SessionSearch {
        text: None,
        filter,
        only_trouble: query.trouble,
        sort: query.sort,
        is_ascending: query.sort == Some(SessionSort::Id),
    };

    let (pages, count) = queries::all_sessions(store, &search).await?;
    let pages = pages
        .map_ok(move |page| page.into_iter().map(|it| it.with_default_cap(default_cap)).collect());
    let zone = now.time_zone().clone();
    let text = match query.format {
        ReportFormat::Json => json(pages).boxed(),
        ReportFormat::Csv => sessions_csv(pages, zone).boxed(),
        ReportFormat::Line => once(line(count, query.trouble) + "\n").boxed(),
        ReportFormat::Table => {
            once(table(pages, &zone).await? + &line(count, query.trouble) + "\n").boxed()
        }
    };
    Ok((text, remarks))
}

pub fn sessions_csv(
    pages: impl Stream<Item = QueryResult<Vec<SessionSummary>>>,
    zone: TimeZone,
) -> impl Stream<Item = QueryResult<String>> {
    let before = ["session", "owner", "tags", "first_at", "last_at", "budget_usd", "findings"];
    let header = [&before[..], &csv::COLUMNS, &["score", "trouble"]].concat();

    let row = move |session: &SessionSummary| {
        let before = [
            session.id.clone(),
            session.owner.clone(),
            labels::list(&session.tags),
            csv::time(session.first_at, &zone),
            csv::time(session.last_at, &zone),
            csv::amount(session.budget_usd),
            session.findings.iter().map(|it| &*it.kind).collect::<Vec<_>>().join(" "),
        ];
        let after = [
            CsvCell::Number(session.score.map(Score::value)),
            session.trouble.iter().map(<&str>::from).collect::<Vec<_>>().join(" ").into(),
        ];
        before
            .into_iter()
            .chain(csv::cells(&session.totals))
            .map(CsvCell::Text)
            .chain(after)
            .collect::<Vec<_>>()
    };
    once(csv::head(&header)).chain(pages.map_ok(move |page| csv::rows(page.iter().map(&row))))
}

fn json(
    pages: impl Stream<Item = QueryResult<Vec<SessionSummary>>>,
) -> impl Stream<Item = QueryResult<String>> {
    let body = pages.enumerate().map(|(index, page)| array_page(index, &page?));
    once(r#"{"sessions": ["#.to_owned()).chain(body).chain(once("\n]}\n".to_owned()))
}

/// Empty if there is no session.
async fn table(
    pages: impl Stream<Item = QueryResult<Vec<SessionSummary>>>,
    zone: &TimeZone,
) -> QueryResult<String> {
    let row = |session: SessionSummary| {
        let totals = &session.totals;
        let active = session.last_at.map(|at| zone.to_datetime(at).strftime("%F %R").to_string());
        vec![
            session.id.clone(),
            session.owner.clone(),
            active.unwrap_or_default(),
            totals.requests.to_string(),
            brief(totals.cost()) + &in_brackets(&inexact_calls(totals)),
            session.score.map(|score| score.value().to_string()).unwrap_or_default(),
            describe::trouble(&session).join("; "),
        ]
    };
    let rows: Vec<_> =
        pages.map_ok(|page| page.into_iter().map(row).collect::<Vec<_>>()).try_concat().await?;
    if rows.is_empty() {
        return Ok(String::new());
    }

    let header = ["session", "owner", "last active", "calls", "cost", "score", "trouble"];
    Ok(plain_table(&header, rows.into_iter(), |column| (3..=5).contains(&column)) + "\n\n")
}

/// Such as `3 sessions need a look, spend: $4.20`.
fn line(count: SessionCount, only_trouble: bool) -> String {
    let verb = match count.sessions {
        _ if !only_trouble => "",
        1 => " needs a look",
        _ => " need a look",
    };
    let unpriced = in_brackets(&above_zero(&[(count.unpriced_requests, "unpriced")]));
    format!(
        "{}{verb}, spend: {}{unpriced}",
        words::counted(count.sessions, "session"),
        brief(count.cost())
    )
}

fn once(text: String) -> impl Stream<Item = QueryResult<String>> {
    stream::once(future::ok(text))
}
