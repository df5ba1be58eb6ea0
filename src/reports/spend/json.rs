//! Spend as JSON, with exact amounts.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::summary::Summary;
use crate::ledger::{Filter, SessionSummary, Totals};

/// The JSON form of a [`Summary`].
#[derive(Serialize)]
#[serde(untagged)]
enum JsonReport<'a> {
    Current {
        timezone: &'a str,
        today: &'a Totals,
        month: &'a Totals,
    },
    Session(&'a SessionSummary),
    Grouped {
        timezone: &'a str,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
        rows: Vec<JsonRow<'a>>,
        total: &'a Totals,
    },
}

/// One group of a grouped report: its labels and totals in one object.
#[derive(Serialize)]
struct JsonRow<'a> {
    #[serde(flatten)]
    labels: BTreeMap<&'a String, &'a str>,
    #[serde(flatten)]
    totals: &'a Totals,
}

pub fn summary(summary: &Summary, timezone: &str, &Filter { since, until, .. }: &Filter) -> String {
    let headings = summary.headings();
    let document = match summary {
        Summary::Current { today, month } => JsonReport::Current { timezone, today, month },
        Summary::Session(session) => JsonReport::Session(session),
        Summary::Grouped { report, .. } => {
            let row = |(labels, totals)| JsonRow {
                labels: headings.iter().zip(labels).collect(),
                totals,
            };
            let rows = summary.rows().into_iter().map(row).collect();
            JsonReport::Grouped { timezone, since, until, rows, total: &report.total }
        }
    };

    // Only a map with keys other than strings could fail.
    serde_json::to_string_pretty(&document).unwrap_or_default()
}
