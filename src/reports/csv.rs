//! Spend as CSV for a spreadsheet, with exact amounts. An unknown one is an empty cell.

use csv::{Terminator, WriterBuilder};

use super::summary::{FIGURES, Summary, figures};
use crate::ledger::Totals;
use crate::money::Usd;

/// The byte order mark, without which Excel reads non-ASCII text in a legacy encoding.
pub const BOM: &str = "\u{feff}";

/// What a spreadsheet takes for the start of a formula, in both widths.
const FORMULA_LEADS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub const COLUMNS: [&str; FIGURES] = [
    "requests",
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
    "cost_usd",
    "estimated_requests",
    "unpriced_requests",
    "possibly_billed_usd",
];

/// Renders a summary. It has no row for the total, so that a column sums correctly.
pub fn summary(summary: &Summary) -> String {
    let header = summary.headings().into_iter().chain(COLUMNS.map(str::to_owned)).collect();
    let row = |(labels, totals): (Vec<&str>, &Totals)| {
        labels.into_iter().map(str::to_owned).chain(cells(totals)).collect()
    };
    let text = rows([header].into_iter().chain(summary.rows().into_iter().map(row)));
    format!("{BOM}{text}")
}

/// The cells under [`COLUMNS`].
pub fn cells(totals: &Totals) -> [String; FIGURES] {
    figures(totals, amount)
}

pub fn rows(rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = WriterBuilder::new().terminator(Terminator::CRLF).from_writer(Vec::new());
    for row in rows {
        // Rows of one length, written to memory, cannot fail.
        let _ = writer.write_record(row.into_iter().map(escape_formula));
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

pub fn amount(amount: Option<Usd>) -> String {
    amount.map(|amount| amount.to_string()).unwrap_or_default()
}

/// Puts `'` before what could start a formula: in the cell, or after a `;`, at which some locales split.
fn escape_formula(cell: String) -> String {
    let is_formula = |part: &str| {
        part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_LEADS)
    };
    if !cell.split(';').any(is_formula) {
        return cell;
    }

    let parts =
        cell.split(';').map(|part| format!("{}{part}", if is_formula(part) { "'" } else { "" }));
    parts.collect::<Vec<_>>().join(";")
}
