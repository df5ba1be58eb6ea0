//! Spend, summed.

use crate::ledger::{Dimension, SessionSummary, SpendReport, Totals};
use crate::reports::csv;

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

    /// It has no row for the total, so that a column sums correctly.
    pub fn csv(&self) -> String {
        let headings = self.headings();
        let header: Vec<&str> = headings.iter().map(String::as_str).chain(csv::COLUMNS).collect();
        let row = |(labels, totals): (Vec<&str>, &Totals)| {
            labels.into_iter().map(str::to_owned).chain(csv::cells(totals)).collect()
        };
        csv::table(&header, self.rows().into_iter().map(row))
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
