//! Spend as one line.

use crate::ledger::Totals;
use crate::money::Usd;

/// Such as `spend: $0.019 (1 unpriced, 2 estimated)`.
pub fn line(totals: &Totals) -> String {
    let mut marks = inexact_calls(totals);
    // A bare `$0` would say that nothing was spent.
    if totals.cost() == Some(Usd::ZERO) && totals.possibly_billed() != Some(Usd::ZERO) {
        marks.push(format!("{} possibly billed", brief(totals.possibly_billed())));
    }
    format!("spend: {}{}", brief(totals.cost()), in_brackets(&marks))
}

/// Such as `1 unpriced` and `2 estimated`.
pub fn inexact_calls(totals: &Totals) -> Vec<String> {
    above_zero(&[(totals.unpriced_requests, "unpriced"), (totals.estimated_requests, "estimated")])
}

/// Formats each count that is not zero, such as `2 failed`.
pub fn above_zero(counts: &[(u64, &str)]) -> Vec<String> {
    let shown = counts.iter().filter(|(count, _)| *count > 0);
    shown.map(|(count, name)| format!("{count} {name}")).collect()
}

pub fn in_brackets(marks: &[String]) -> String {
    if marks.is_empty() { String::new() } else { format!(" ({})", marks.join(", ")) }
}

/// A rounded amount, or `unknown`.
pub fn brief(amount: Option<Usd>) -> String {
    amount.map_or_else(|| "unknown".to_owned(), Usd::brief)
}
