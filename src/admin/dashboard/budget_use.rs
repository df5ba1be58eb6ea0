//! How much of a budget is used, as the pages show it.

use super::chart::Percent;
use super::words;
use crate::ledger::BudgetSummary;

/// A budget's badge and meter.
pub struct BudgetUse {
    /// The badge's CSS class.
    pub tone: &'static str,
    /// `None` while plenty is left.
    pub warning: Option<&'static str>,
    pub share: Percent,
    pub text: String,
}

impl BudgetUse {
    pub fn of(summary: &BudgetSummary) -> Self {
        let spend = summary.spend_usd.unwrap_or_default().nanos().unsigned_abs();
        let budget = summary.budget.budget_usd.nanos().unsigned_abs();
        let (tone, warning) = if spend >= budget {
            ("bad", Some("Out of budget"))
        } else if spend >= budget / 5 * 4 {
            ("warn", Some("Near its budget"))
        } else {
            ("good", None)
        };
        let text =
            summary.spend_usd.map_or("unknown".to_owned(), |_| words::percent(spend, budget));
        Self { tone, warning, share: Percent::of(spend, budget), text }
    }
}
