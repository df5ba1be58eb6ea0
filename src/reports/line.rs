//! Spend as one line.

use crate::ledger::Totals;
use crate::money::Usd;

/// Such as `spend: $0.019 (1 unpriced, 2 estimated)`.
pub fn line(totals: &Totals) -> String {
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

pub fn brief(amount: Option<Usd>) -> String {
    amount.map_or_else(|| "unknown".to_owned(), Usd::brief)
}
