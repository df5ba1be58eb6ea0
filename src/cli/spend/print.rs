//! Spend as a table, as JSON and as one line. In none of them does unknown show as zero.

use std::collections::BTreeMap;

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

use super::Spend;
use crate::ledger::{Dimension, Totals};
use crate::money::Usd;

const COLUMNS: [&str; 9] = [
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

pub fn line(spend: &Spend) -> String {
    let totals = match spend {
        Spend::Current { today, .. } => today,
        Spend::Session(session) => &session.totals,
        Spend::Grouped { report, .. } => &report.total,
    };
    let marks = [(totals.unpriced_requests, "unpriced"), (totals.estimated_requests, "estimated")];
    let mut marks: Vec<String> = marks
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, mark)| format!("{count} {mark}"))
        .collect();
    // A bare `$0` would say that nothing was spent.
    if totals.cost() == Some(Usd::ZERO) && totals.possibly_billed() != Some(Usd::ZERO) {
        marks.push(format!("{} possibly billed", brief(totals.possibly_billed())));
    }
    let marks = if marks.is_empty() { String::new() } else { format!(" ({})", marks.join(", ")) };
    format!("spend: {}{marks}", brief(totals.cost()))
}

pub fn table(spend: &Spend) -> String {
    let label = |text: &str| vec![text.to_owned()];
    let (labels, rows): (Vec<&str>, Vec<(Vec<String>, &Totals)>) = match spend {
        Spend::Current { today, month } => {
            (vec![""], vec![(label("today"), today), (label("this month"), month)])
        }
        Spend::Session(session) => (
            vec!["session", "owner"],
            vec![(vec![session.id.clone(), session.owner.clone()], &session.totals)],
        ),
        Spend::Grouped { by, report } => {
            let mut total = label("total");
            total.resize(by.len(), String::new());
            let rows = report.rows.iter().map(|(labels, totals)| (labels.clone(), totals));
            (names(by), rows.chain([(total, &report.total)]).collect())
        }
    };
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(labels.iter().chain(&COLUMNS));
    for (labels, totals) in &rows {
        table.add_row(labels.iter().chain(&cells(totals)));
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= labels.len() {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let has_unpriced = rows.iter().any(|(_, totals)| totals.unpriced_requests > 0);
    let advice = "\n\nUnpriced calls are not in the cost. To price later ones, add their model under [prices].";
    table.trim_fmt() + if has_unpriced { advice } else { "" }
}

fn cells(totals: &Totals) -> [String; COLUMNS.len()] {
    [
        totals.requests.to_string(),
        totals.tokens.input.to_string(),
        totals.tokens.cache_read.to_string(),
        totals.tokens.cache_write.to_string(),
        totals.tokens.output.to_string(),
        brief(totals.cost()),
        totals.estimated_requests.to_string(),
        totals.unpriced_requests.to_string(),
        brief(totals.possibly_billed()),
    ]
}

fn brief(amount: Option<Usd>) -> String {
    amount.map_or_else(|| "unknown".to_owned(), Usd::brief)
}

fn names(by: &[Dimension]) -> Vec<&'static str> {
    by.iter().map(Into::into).collect()
}

pub fn json(spend: &Spend, timezone: &str) -> serde_json::Result<String> {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Document<'a> {
        Current { timezone: &'a str, today: &'a Totals, month: &'a Totals },
        Grouped { timezone: &'a str, rows: Vec<Row<'a>>, total: &'a Totals },
    }

    #[derive(Serialize)]
    struct Row<'a> {
        #[serde(flatten)]
        labels: BTreeMap<&'a str, &'a String>,
        #[serde(flatten)]
        totals: &'a Totals,
    }

    serde_json::to_string_pretty(&match spend {
        Spend::Session(session) => return serde_json::to_string_pretty(session),
        Spend::Current { today, month } => Document::Current { timezone, today, month },
        Spend::Grouped { by, report } => {
            let row = |(labels, totals)| Row {
                labels: names(by).into_iter().zip(labels).collect(),
                totals,
            };
            Document::Grouped {
                timezone,
                rows: report.rows.iter().map(row).collect(),
                total: &report.total,
            }
        }
    })
}
