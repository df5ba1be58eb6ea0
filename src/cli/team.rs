//! The commands with which an operator runs a team's gateway: keys, budgets, repricing and reconciling.

pub mod budgets;
pub mod changes;
pub mod keys;
pub mod reconcile;
pub mod reprice;

use std::io::{self, Write};

use serde::Serialize;

use super::CliError;
use crate::manage::ManageError;
use crate::money::Usd;
use crate::reports::brief;

/// The output format of these commands.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct FormatFlag {
    /// How to print it
    #[arg(long, default_value = "table", ignore_case = true)]
    format: TeamFormat,
}

/// Text for people, or JSON.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum TeamFormat {
    Table,
    Json,
}

impl FormatFlag {
    fn print(self, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<(), CliError> {
        let text = match self.format {
            TeamFormat::Json => serde_json::to_string_pretty(json).map_err(io::Error::other)?,
            TeamFormat::Table => text(),
        };
        Ok(writeln!(io::stdout(), "{text}")?)
    }
}

/// What counts against a budget, and how many calls in it have no price.
fn spend_cell(spend: Option<Usd>, unpriced: u64) -> String {
    if unpriced > 0 { format!("{} ({unpriced} unpriced)", brief(spend)) } else { brief(spend) }
}

impl From<ManageError> for CliError {
    fn from(error: ManageError) -> Self {
        let remedy = match &error {
            ManageError::NoKey(_) => "; `keys list` lists them".to_owned(),
            ManageError::KeyExists(name) => format!("; `keys rotate {name}` gives it a new secret"),
            ManageError::KeyRevoked(name) => format!("; `keys create {name}` makes a new one"),
            ManageError::NoBudget(_) => "; `budgets list` lists those that have one".to_owned(),
            _ => String::new(),
        };
        Self::Message(format!("{error}{remedy}"))
    }
}
