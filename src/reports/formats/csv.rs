//! CSV for a spreadsheet, with exact amounts. An unknown one is an empty cell.

use csv::{Terminator, WriterBuilder};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::table::{FIGURES, figures};
use crate::ledger::Totals;
use crate::money::Usd;

/// The byte order mark, without which Excel reads non-ASCII text in a legacy encoding.
const BOM: &str = "\u{feff}";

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

/// One cell. Only text can be a client's, and so only text is kept from looking like a formula.
pub enum CsvCell {
    Text(String),
    /// It may be negative.
    Number(Option<f64>),
}

impl From<String> for CsvCell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

/// A whole file, with its byte order mark.
pub fn table(header: &[&str], cells: impl Iterator<Item = Vec<impl Into<CsvCell>>>) -> String {
    head(header) + &rows(cells)
}

/// The start of a file: its byte order mark and its header.
pub fn head(header: &[&str]) -> String {
    let names: Vec<String> = header.iter().map(|name| (*name).to_owned()).collect();
    BOM.to_owned() + &rows([names].into_iter())
}

/// The cells under [`COLUMNS`].
pub fn cells(totals: &Totals) -> [String; FIGURES] {
    figures(totals, amount)
}

pub fn rows(rows: impl Iterator<Item = Vec<impl Into<CsvCell>>>) -> String {
    let mut writer = WriterBuilder::new().terminator(Terminator::CRLF).from_writer(Vec::new());
    for row in rows {
        let cells = row.into_iter().map(|cell| match cell.into() {
            CsvCell::Text(text) => escape_formula(text),
            CsvCell::Number(number) => number.map(|it| it.to_string()).unwrap_or_default(),
        });
        // Rows of one length, written to memory, cannot fail.
        let _ = writer.write_record(cells);
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

pub fn amount(amount: Option<Usd>) -> String {
    amount.map(|amount| amount.to_string()).unwrap_or_default()
}

/// In `zone`, with its offset.
pub fn time(at: Option<Timestamp>, zone: &TimeZone) -> String {
    at.map(|at| format!("{:.3}", at.display_with_offset(zone.to_offset(at)))).unwrap_or_default()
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
