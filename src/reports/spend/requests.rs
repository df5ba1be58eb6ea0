//! A row for each call, written as the pages arrive.

use futures_util::{Stream, StreamExt, future, stream};
use jiff::tz::TimeZone;

use super::AnswerChunk;
use crate::ledger::QueryResult;
use crate::ledger::{Record, labels};
use crate::reports::csv;
use crate::reports::formats::json::array_page;
use crate::reports::formats::line::brief;
use crate::reports::selection::ReportFormat;

/// A CSV column: its name, and the function that gives a record's cell.
type RequestColumn = (&'static str, fn(&Record, &TimeZone) -> String);

const CSV_COLUMNS: [RequestColumn; 25] = [
    ("id", |it, _| it.id.clone()),
    ("started_at", |it, zone| csv::time(Some(it.started_at), zone)),
    ("session", |it, _| it.session.id.clone()),
    ("owner", |it, _| it.session.owner.clone()),
    ("key", |it, _| it.key.clone().unwrap_or_default()),
    ("tags", |it, _| labels::list(&it.tags)),
    ("endpoint", |it, _| it.endpoint.clone()),
    ("model", |it, _| it.model.clone()),
    ("upstream", |it, _| it.upstream.clone()),
    ("outcome", |it, _| <&str>::from(it.outcome).to_owned()),
    ("status", |it, _| it.status.map(|status| status.to_string()).unwrap_or_default()),
    ("attempts", |it, _| it.attempts.len().to_string()),
    ("duration_ms", |it, _| it.duration_ms().to_string()),
    ("input_tokens", |it, _| it.tokens.input.to_string()),
    ("cache_read_tokens", |it, _| it.tokens.cache_read.to_string()),
    ("cache_write_tokens", |it, _| it.tokens.cache_write.to_string()),
    ("output_tokens", |it, _| it.tokens.output.to_string()),
    ("cost_usd", |it, _| csv::amount(it.cost_usd)),
    ("cost_source", |it, _| {
        it.cost_source
            .map_or(if it.cost_usd.is_none() { "unpriced" } else { "" }, Into::into)
            .to_owned()
    }),
    ("estimated", |it, _| it.estimated.to_string()),
    ("possibly_billed_usd", |it, _| csv::amount(it.possibly_billed_usd)),
    ("answered_model", |it, _| it.answered_model.clone().unwrap_or_default()),
    ("estimated_because", |it, _| it.estimated_because.map_or("", Into::into).to_owned()),
    ("cache_miss", |it, _| it.cache_miss.map_or("", |miss| miss.cause.into()).to_owned()),
    ("cache_miss_extra_usd", |it, _| csv::amount(it.cache_miss.and_then(|miss| miss.extra_usd))),
];

const TABLE_HEADER: [&str; 10] = [
    "started",
    "outcome",
    "attempts",
    "prompt",
    "output",
    "cost",
    "estimated",
    "possibly billed",
    "model",
    "session",
];

pub fn text(
    pages: impl Stream<Item = QueryResult<Vec<Record>>>,
    format: ReportFormat,
    zone: TimeZone,
) -> impl Stream<Item = QueryResult<AnswerChunk>> {
    let (head, tail) = match format {
        ReportFormat::Json => (r#"{"requests": ["#.to_owned(), "\n]}\n"),
        ReportFormat::Csv => (csv::head(&CSV_COLUMNS.map(|(name, _)| name)), ""),
        ReportFormat::Table | ReportFormat::Line => {
            (table_row(TABLE_HEADER.map(str::to_owned)), "")
        }
    };

    let body = pages.enumerate().map(move |(index, page)| {
        let page = page?;
        let zone = &zone;
        let text = match format {
            ReportFormat::Json => array_page(index, &page)?,
            ReportFormat::Csv => csv::rows(
                page.iter().map(|it| CSV_COLUMNS.map(|(_, cell)| cell(it, zone)).to_vec()),
            ),
            ReportFormat::Table | ReportFormat::Line => {
                page.iter().map(|it| table_row(table_cells(it, zone))).collect()
            }
        };
        Ok((text, page.len()))
    });

    let chunk = |text: String| stream::once(future::ok((text, 0)));
    chunk(head).chain(body).chain(chunk(tail.to_owned()))
}

fn table_cells(record: &Record, zone: &TimeZone) -> [String; TABLE_HEADER.len()] {
    [
        zone.to_datetime(record.started_at).strftime("%F %T").to_string(),
        <&str>::from(record.outcome).to_owned(),
        record.attempts.len().to_string(),
        record.tokens.prompt().to_string(),
        record.tokens.output.to_string(),
        brief(record.cost_usd),
        if record.estimated { "yes" } else { "no" }.to_owned(),
        brief(record.possibly_billed_usd),
        record.model.clone(),
        record.session.id.clone(),
    ]
}

/// Widths are fixed, since later rows are not known. Text of any length comes last.
fn table_row(cells: [String; TABLE_HEADER.len()]) -> String {
    let [
        started,
        outcome,
        attempts,
        prompt,
        output,
        cost,
        estimated,
        possibly_billed,
        model,
        session,
    ] = cells;
    format!(
        "{started:<19}  {outcome:<11}  {attempts:>8}  {prompt:>7}  {output:>6}  {cost:>8}  {estimated:>9}  \
        {possibly_billed:>15}  {model:<24}  {session}\n"
    )
}
