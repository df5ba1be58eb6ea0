//! `/admin/spend`

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;
use axum::response::Response;
use serde::Deserialize;

use crate::admin::dashboard::timeframe::TimeRange;
use crate::admin::dashboard::{
    DescribedQuery, PageFrame, QueryParams, caveats, link, render, words,
};
use crate::admin::{ApiError, StoreAccess};
use crate::ledger::{Dimension, Filter, SpendReport, Totals, queries};

/// The rest share a row. The CSV has them all.
const MAX_ROWS: usize = 50;

/// The query parameters of the spend page.
#[derive(Deserialize)]
pub(super) struct SpendParams {
    range: Option<TimeRange>,
    tag: Option<String>,
}

impl DescribedQuery for SpendParams {
    const EXPECTED: &str = "range takes today, 24h, 7d, 30d or month, and tag takes a tag's name";
}

/// The page that splits a period's spend by key, by a tag and by model.
#[derive(Template)]
#[template(path = "spend.html")]
struct SpendPage {
    frame: PageFrame,
    range: TimeRange,
    tag: String,
    tables: [SpendTable; 3],
    total: Totals,
}

/// Spend by one kind of label.
struct SpendTable {
    id: &'static str,
    heading: String,
    csv_link: String,
    labels: u64,
    /// The dearest first, each with the link to its sessions if a search can find them.
    rows: Vec<(String, Option<String>, Totals)>,
}

pub(super) async fn show(
    QueryParams(params): QueryParams<SpendParams>,
    frame: PageFrame,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    let range = params.range.unwrap_or(TimeRange::Month);
    let tag = params
        .tag
        .as_deref()
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .unwrap_or("team")
        .to_owned();
    let since = range.start(&frame.now);

    let by = [Dimension::KEY, Dimension::tag(&tag), Dimension::MODEL];
    let filter = Filter { since: Some(since), ..Filter::default() };
    let report = queries::report(&reader.store, &by, &filter, frame.now.time_zone()).await?;

    // A search goes by whole days.
    let from = (range != TimeRange::Last24Hours).then(|| words::clock(since, &frame.now, "%F"));
    let table = |index: usize, id: &'static str, heading: &str, prefix: &str| {
        let sessions = |label: &str| {
            let is_real =
                !matches!(label, Dimension::NO_KEY | Dimension::UNTAGGED | Dimension::NONE);
            let from = from.as_deref().filter(|_| is_real)?;
            Some(link(
                "/admin/sessions",
                [(id, &*format!("{prefix}{label}")), ("from", from), ("sort", "cost")],
            ))
        };
        let query =
            [("by", &*by[index].to_string()), ("since", &since.to_string()), ("format", "csv")];
        let (labels, rows) = sum_by(&report, index, sessions);
        SpendTable {
            id,
            heading: heading.to_owned(),
            csv_link: link("/admin/api/spend", query),
            labels,
            rows,
        }
    };

    let tables = [
        table(0, "key", "key", ""),
        table(1, "tag", &tag, &format!("{tag}=")),
        table(2, "model", "model", ""),
    ];
    Ok(render(&SpendPage { frame, range, tag, tables, total: report.total }))
}

impl SpendPage {
    fn range_link(&self, range: &str) -> String {
        let tag = if self.tag == "team" { "" } else { &self.tag };
        link("/admin/spend", [("range", range), ("tag", tag)])
    }
}

/// Sums the report by its label at `index`. Gives how many labels there are, and their rows.
fn sum_by(
    report: &SpendReport,
    index: usize,
    link_to: impl Fn(&str) -> Option<String>,
) -> (u64, Vec<(String, Option<String>, Totals)>) {
    let mut sums = BTreeMap::<&str, Totals>::new();
    for (labels, totals) in &report.rows {
        *sums.entry(&labels[index]).or_default() += *totals;
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|(_, totals)| Reverse(totals.cost()));

    let (shown, rest) = sums.split_at(sums.len().min(MAX_ROWS));
    let mut rows: Vec<_> = shown
        .iter()
        .map(|(label, totals)| ((*label).to_owned(), link_to(label), *totals))
        .collect();
    if !rest.is_empty() {
        let mut others = Totals::default();
        for (_, totals) in rest {
            others += *totals;
        }
        rows.push((words::counted(rest.len() as u64, "other"), None, others));
    }
    (sums.len() as u64, rows)
}
