//! A JSON array that is written page by page, with one item on each line.

use serde::Serialize;

use crate::ledger::{QueryError, QueryResult};

/// The items of the page with this index, after a comma if any page came before.
pub fn array_page(index: usize, items: &[impl Serialize]) -> QueryResult<String> {
    let lines: Result<Vec<String>, _> = items.iter().map(serde_json::to_string).collect();
    let comma = if index == 0 { "" } else { "," };
    Ok(format!("{comma}\n{}", lines.map_err(QueryError::decode)?.join(",\n")))
}
