//! `steadygate keys list`

use std::io::{self, Write};

use serde_json::json;

use crate::cli::CliError;
use crate::ledger::queries;
use crate::ledger::{KeySummary, Store, labels};
use crate::reports::{brief, plain_table};

const HEADER: [&str; 9] =
    ["key", "status", "period (UTC)", "spend", "budget", "rpm", "models", "tags", "expires"];

/// The output format of `keys list`.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum KeysFormat {
    Table,
    Json,
}

pub async fn print(store: &Store, format: KeysFormat) -> Result<(), CliError> {
    let keys = queries::keys(store).await?;
    let text = match format {
        KeysFormat::Json => format!("{:#}", json!({"keys": keys})),
        KeysFormat::Table if keys.is_empty() => {
            "There are no keys. `steadygate keys create NAME` makes one.".to_owned()
        }
        KeysFormat::Table => {
            plain_table(&HEADER, keys.iter().map(cells), |column| (3..=5).contains(&column))
        }
    };
    Ok(writeln!(io::stdout(), "{text}")?)
}

fn cells(KeySummary { key, status, spend_usd, unpriced_requests }: &KeySummary) -> Vec<String> {
    let unpriced = if *unpriced_requests > 0 {
        format!(" ({unpriced_requests} unpriced)")
    } else {
        String::new()
    };

    let cells = [
        key.name.clone(),
        <&str>::from(status).to_owned(),
        <&str>::from(key.period).to_owned(),
        brief(*spend_usd) + &unpriced,
        key.budget_usd.map(|budget| format!("${budget}")).unwrap_or_default(),
        key.rpm.map(|rpm| rpm.to_string()).unwrap_or_default(),
        if key.models.is_empty() { "*".to_owned() } else { key.models.join(",") },
        labels::list(&key.tags),
        key.expires_at.map(|expiry| format!("{expiry:.0}")).unwrap_or_default(),
    ];
    cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { cell }).into()
}
