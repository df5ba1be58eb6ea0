//! Spend as a table for people, with rounded amounts.

use super::summary::Summary;
use crate::reports::formats::line::brief;
use crate::reports::formats::table::{FIGURES, figures, plain_table};
use crate::reports::work;

const COLUMNS: [&str; FIGURES] = [
    "calls",
    "input",
    "cache read",
    "cache write",
    "output",
    "cost",
    "estimated",
    "unpriced",
    "possibly billed",
];

pub fn summary(summary: &Summary) -> String {
    let headings = summary.headings();
    let mut rows = summary.rows();
    if matches!(summary, Summary::Grouped { .. }) && !headings.is_empty() {
        let mut total = vec!["total"];
        total.resize(headings.len(), "");
        rows.push((total, summary.headline()));
    }

    let header: Vec<&str> = headings.iter().map(String::as_str).chain(COLUMNS).collect();
    let cells = rows.iter().map(|(labels, totals)| {
        labels.iter().map(|it| (*it).to_owned()).chain(figures(totals, brief)).collect()
    });
    let mut paragraphs = vec![plain_table(&header, cells, |column| column >= headings.len())];

    if let Summary::Session(session) = summary {
        paragraphs.extend(session.budget_usd.map(|cap| format!("Its budget is ${cap}.")));
        paragraphs.extend([work::work(session), work::findings(session)].into_iter().flatten());
    }
    if rows.iter().any(|(_, totals)| totals.unpriced_requests > 0) {
        let advice = "Unpriced calls are not in the cost. To price them, add their model under [prices], and run `steadygate reprice`.";
        paragraphs.push(advice.to_owned());
    }
    paragraphs.join("\n\n")
}
