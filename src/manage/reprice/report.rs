//! What repricing changes, for people and for programs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::record::RepriceVerdict;
use crate::ledger::{Record, Totals};
use crate::reports::plain_table;
use crate::reports::words::counted;

const HEADER: [&str; 6] = ["model", "calls", "cost", "becomes", "possibly billed", "becomes"];

/// The calls that repricing changes, by model, and the counts of those that it leaves.
#[derive(Debug, Default)]
pub struct RepriceReport {
    is_applied: bool,
    /// Their totals before and after.
    changed: BTreeMap<String, [Totals; 2]>,
    calls: u64,
    unpriced: u64,
    reported: u64,
    source_missing: u64,
    too_old: u64,
}

impl RepriceReport {
    pub(super) fn new(is_applied: bool) -> Self {
        Self { is_applied, ..Self::default() }
    }

    pub(super) fn add(&mut self, record: &Record, verdict: &RepriceVerdict) {
        self.calls += 1;
        match verdict {
            RepriceVerdict::Changed(new) => {
                let [before, after] = self.changed.entry(record.model.clone()).or_default();
                *before += record.into();
                *after += (&**new).into();
                self.unpriced += u64::from(new.cost_usd.is_none());
            }
            RepriceVerdict::Same => self.unpriced += u64::from(record.cost_usd.is_none()),
            RepriceVerdict::Reported => self.reported += 1,
            RepriceVerdict::SourceMissing => self.source_missing += 1,
            RepriceVerdict::TooOld => self.too_old += 1,
        }
    }

    pub fn json(&self) -> Value {
        let [before, after] = self.total();
        let models = self.changed.iter().map(
            |(model, [before, after])| json!({"model": model, "before": before, "after": after}),
        );
        json!({
            "applied": self.is_applied,
            "calls": self.calls,
            "changed": before.requests,
            "before": before,
            "after": after,
            "models": models.collect::<Value>(),
            "left": {
                "unpriced": self.unpriced,
                "reported": self.reported,
                "source_missing": self.source_missing,
                "too_old": self.too_old,
            },
        })
    }

    pub fn text(&self) -> String {
        let total = self.total();
        let changed = format!("{} of {}", total[0].requests, counted(self.calls, "call"));
        let mut lines = Vec::new();
        if !self.changed.is_empty() {
            let rows = self.changed.iter().map(|(model, totals)| row(model, totals));
            lines.push(
                plain_table(&HEADER, rows.chain([row("total", &total)]), |column| column > 0)
                    + "\n",
            );
        }

        let left = [
            (self.reported, "Left as the upstream reported them"),
            (
                self.source_missing,
                "Left, since the configured or listed price that they had is not here (check --config)",
            ),
            (self.too_old, "Left, since their records are too old to price exactly"),
            (self.unpriced, "Still without a price"),
        ];
        let left = left.into_iter().filter(|(calls, _)| *calls > 0);
        lines.extend(left.map(|(calls, why)| format!("{why}: {}.", counted(calls, "call"))));
        lines.push(if self.changed.is_empty() {
            format!("Nothing to change in {}.", counted(self.calls, "call"))
        } else if self.is_applied {
            format!("Changed {changed}, with their totals and budgets.")
        } else {
            format!("{changed} would change. Nothing has yet: add --apply.")
        });
        lines.join("\n")
    }

    fn total(&self) -> [Totals; 2] {
        let mut total = [Totals::default(); 2];
        for [before, after] in self.changed.values() {
            total[0] += *before;
            total[1] += *after;
        }
        total
    }
}

fn row(model: &str, [before, after]: &[Totals; 2]) -> Vec<String> {
    let exact = |amount: Option<_>| amount.map_or("unknown".to_owned(), |it| format!("${it}"));
    let cost = |totals: &Totals| match totals.cost() {
        Some(cost) if totals.unpriced_requests > 0 => {
            format!("${cost} + {} unpriced", totals.unpriced_requests)
        }
        cost => exact(cost),
    };
    vec![
        model.to_owned(),
        before.requests.to_string(),
        cost(before),
        cost(after),
        exact(before.possibly_billed()),
        exact(after.possibly_billed()),
    ]
}
