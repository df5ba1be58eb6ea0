//! `steadygate keys list`

use serde_json::json;

use crate::cli::CliError;
use crate::cli::team::{FormatFlag, spend_cell};
use crate::ledger::queries;
use crate::ledger::{KeySummary, Store, labels};
use crate::reports::plain_table;

const HEADER: [&str; 9] =
    ["key", "status", "period (UTC)", "spend", "budget", "rpm", "models", "tags", "expires"];

pub async fn print(store: &Store, format: FormatFlag) -> Result<(), CliError> {
    let keys = queries::keys(store).await?;
    format.print(&json!({"keys": keys}), || {
        if keys.is_empty() {
            return "There are no keys. `steadygate keys create NAME` makes one.".to_owned();
        }
        plain_table(&HEADER, keys.iter().map(cells), |column| (3..=5).contains(&column))
    })
}

fn cells(KeySummary { key, status, spend_usd, unpriced_requests }: &KeySummary) -> Vec<String> {
    let cells = [
        key.name.clone(),
        <&str>::from(status).to_owned(),
        <&str>::from(key.period).to_owned(),
        spend_cell(*spend_usd, *unpriced_requests),
        key.budget_usd.map(|budget| format!("${budget}")).unwrap_or_default(),
        key.rpm.map(|rpm| rpm.to_string()).unwrap_or_default(),
        if key.models.is_empty() { "*".to_owned() } else { key.models.join(",") },
        labels::list(&key.tags),
        key.expires_at.map(|expiry| format!("{expiry:.0}")).unwrap_or_default(),
    ];
    cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { cell }).into()
}
