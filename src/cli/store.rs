//! The store, as a command opens it.

use crate::cli::{CliError, print_stderr};
use crate::config::Config;
use crate::ledger::Store;
use crate::reports::ReportError;

/// Gives `work` the store, and closes that whatever comes of it.
pub async fn with_store(
    config: &Config,
    work: impl AsyncFnOnce(&Store) -> Result<(), CliError>,
) -> Result<(), CliError> {
    let store = open_store(config).await?;
    let result = work(&store).await;
    store.close().await;
    result
}

/// Opens the store, and says if it is missing or partial, so that a wrong folder does
/// not pass for one with no spend.
pub async fn open_store(config: &Config) -> Result<Store, CliError> {
    let location = config.store();
    let store = location.open().await?;

    if !location.exists() {
        print_stderr(&format_args!(
            "there is no store at {location}, so nothing has been recorded there"
        ));
    } else if store.is_fleet_node().await {
        print_stderr(&format_args!(
            "{location} is only one node's part of a fleet; add --database-url for the whole"
        ));
    }
    if let Some(gap) = location.missing_calls_warning(&store).await? {
        print_stderr(&gap);
    }
    Ok(store)
}

impl From<ReportError> for CliError {
    fn from(error: ReportError) -> Self {
        let remedy = match error {
            ReportError::NoSession(_) => "; `steadygate sessions` lists them",
            ReportError::Ambiguous { .. } => "; add --owner with one of them",
            ReportError::NoKey(_) => "; `keys list` lists them",
            ReportError::WhichUpstream(_) => "; name it with --of-upstream",
            ReportError::Invalid(_) | ReportError::Store(_) => "",
        };
        Self::Message(format!("{error}{remedy}"))
    }
}
