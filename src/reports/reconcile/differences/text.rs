//! A reconciliation as tables and sentences.

use std::cmp::Reverse;

use rust_decimal::Decimal;

use super::{Amounts, Reconciliation};
use crate::reports::plain_table;
use crate::reports::words::counted;

/// Of each table. JSON has all.
const MAX_ROWS: usize = 30;

const AMOUNTS: [&str; 4] = ["export", "ledger", "difference", "possibly billed"];

impl Reconciliation {
    pub fn text(&self) -> String {
        let Self { provider, first_day, last_day, total, .. } = self;
        let upstreams: Vec<&str> = self.upstreams.iter().map(String::as_str).collect();
        let against = if upstreams.is_empty() {
            "a ledger with no call on those days".to_owned()
        } else {
            format!("the calls to {}", upstreams.join(", "))
        };
        let mut parts = vec![format!(
            "{provider}'s export, {first_day} to {last_day} (UTC), against {against}: {}, and {} matched by id.",
            counted(self.rows as u64, "row"),
            counted(self.matched_calls as u64, "call")
        )];

        let calls = self.calls.iter().map(|it| {
            let estimate = if it.estimated { " (estimated)" } else { "" };
            (vec![it.day.to_string(), it.model.clone(), format!("{}{estimate}", it.id)], it.amounts)
        });
        parts.extend(table("Calls that differ", &["day", "model", "call"], calls.collect()));
        let days = self.days.iter().map(|it| {
            let model = if it.model.is_empty() { "(any)" } else { &it.model };
            (
                vec![
                    it.day.to_string(),
                    model.to_owned(),
                    it.rows.to_string(),
                    it.calls.to_string(),
                ],
                it.amounts,
            )
        });
        parts.extend(table(
            "Without a matching id, by day and model",
            &["day", "model", "rows", "calls"],
            days.collect(),
        ));

        let [export, ledger, difference, explained] = cells(*total);
        let verdict = if self.calls.is_empty() && self.days.is_empty() {
            if total.difference().is_zero() {
                "They agree.".to_owned()
            } else {
                "They agree, but for rounding.".to_owned()
            }
        } else {
            let unexplained = dollars(total.unexplained());
            format!(
                "Of the difference of {difference}, possibly billed attempts explain {explained}, which leaves {unexplained}."
            )
        };
        parts.push(format!("The export has {export}, and the ledger {ledger}. {verdict}"));
        parts.join("\n\n")
    }
}

/// The largest differences come first. `None` if there is none.
fn table(title: &str, labels: &[&str], mut rows: Vec<(Vec<String>, Amounts)>) -> Option<String> {
    rows.sort_by_key(|(_, amounts)| Reverse(amounts.difference().abs()));
    let more = match rows.len().checked_sub(MAX_ROWS) {
        Some(more @ 1..) => format!("\nand {more} more, which --format json lists"),
        _ => String::new(),
    };

    let is_empty = rows.is_empty();
    let rows = rows
        .into_iter()
        .take(MAX_ROWS)
        .map(|(labels, amounts)| [labels, cells(amounts).into()].concat());
    let table = plain_table(&[labels, &AMOUNTS].concat(), rows, |column| column >= labels.len());
    (!is_empty).then(|| format!("{title}:\n{table}{more}"))
}

fn cells(amounts: Amounts) -> [String; 4] {
    let ledger = match (amounts.ledger(), amounts.unpriced_calls) {
        (None, _) => "unknown".to_owned(),
        (Some(known), 0) => dollars(known),
        (Some(known), unpriced) => format!("{} + {unpriced} unpriced", dollars(known)),
    };
    [dollars(amounts.export), ledger, dollars(amounts.difference()), dollars(amounts.explained)]
}

fn dollars(amount: Decimal) -> String {
    format!("{}${}", if amount < Decimal::ZERO { "-" } else { "" }, amount.abs().normalize())
}
