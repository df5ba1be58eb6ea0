//! Tables for people, and the figures in a row of totals.

use comfy_table::{CellAlignment, Table, presets};

use crate::ledger::Totals;
use crate::money::Usd;

/// The number of numeric columns in a row of totals.
pub const FIGURES: usize = 9;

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

pub fn plain_table(
    header: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
    is_number: impl Fn(usize) -> bool,
) -> String {
    // A cell may come from a file, and must not command the terminal.
    let rows = rows.map(|row| row.into_iter().map(|cell| cell.replace(char::is_control, " ")));
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows.map(Vec::from_iter));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if is_number(index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
