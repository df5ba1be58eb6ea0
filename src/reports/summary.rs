//! Spend, summed.

use crate::ledger::{Dimension, SessionSummary, SpendReport, Totals};
use crate::money::Usd;

/// The number of numeric columns in a row.
pub const FIGURES: usize = 9;

/// Summed spend: for today and this month, for one session, or by group.
#[derive(Debug)]
pub enum Summary {
    Current { today: Totals, month: Totals },
    Session(Box<SessionSummary>),
    Grouped { by: Vec<Dimension>, report: SpendReport },
}

impl Summary {
    pub fn headline(&self) -> &Totals {
        match self {
            Self::Current { today, .. } => today,
            Self::Session(session) => &session.totals,
            Self::Grouped { report, .. } => &report.total,
        }
    }

    /// The names of the labels in its rows.
    pub fn headings(&self) -> Vec<String> {
        match self {
            Self::Current { .. } => vec!["period".to_owned()],
            Self::Session(_) => vec!["session".to_owned(), "owner".to_owned()],
            Self::Grouped { by, .. } => by.iter().map(Dimension::to_string).collect(),
        }
    }

    /// Each row's labels and totals. There is no row for the grand total.
    pub fn rows(&self) -> Vec<(Vec<&str>, &Totals)> {
        match self {
            Self::Current { today, month } => {
                vec![(vec!["today"], today), (vec!["this month"], month)]
            }
            Self::Session(session) => vec![(vec![&session.id, &session.owner], &session.totals)],
            Self::Grouped { by, report } if by.is_empty() => vec![(Vec::new(), &report.total)],
            Self::Grouped { report, .. } => report
                .rows
                .iter()
                .map(|(labels, totals)| (labels.iter().map(String::as_str).collect(), totals))
                .collect(),
        }
    }
}

/// A row's cells after its labels.
pub fn figures(totals: &Totals, amount: fn(Option<Usd>) -> String) -> [String; FIGURES] {
    [
        totals.requests.to_string(),
        totals.tokens.input.to_string(),
        totals.tokens.cache_read.to_string(),
        totals.tokens.cache_write.to_string(),
        totals.tokens.output.to_string(),
        amount(totals.cost()),
        totals.estimated_requests.to_string(),
        totals.unpriced_requests.to_string(),
        amount(totals.possibly_billed()),
    ]
}
