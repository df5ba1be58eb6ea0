//! `steadygate changes`

use serde_json::json;

use super::FormatFlag;
use crate::cli::CliError;
use crate::cli::store::with_store;
use crate::config::Config;
use crate::ledger::{Change, ChangeKind, PageRange, queries};
use crate::reports::{changes, plain_table};

const HEADER: [&str; 5] = ["time", "via", "what", "action", "terms"];

/// The arguments of `steadygate changes`.
#[derive(Debug, clap::Args)]
pub struct ChangesArgs {
    /// Only changes to keys, to sessions' caps, or to tags' budgets
    #[arg(long, ignore_case = true)]
    kind: Option<ChangeKind>,
    /// How many to show, the newest first
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: u32,
    #[command(flatten)]
    format: FormatFlag,
}

pub async fn run(args: &ChangesArgs, config: &Config) -> Result<(), CliError> {
    with_store(config, async |store| {
        let changes =
            queries::changes(store, args.kind, PageRange { limit: args.limit, offset: 0 }).await?;
        args.format.print(&json!({"changes": changes}), || {
            if changes.is_empty() {
                return "No change has been recorded.".to_owned();
            }
            plain_table(&HEADER, changes.iter().map(cells), |_| false)
        })
    })
    .await
}

fn cells(change: &Change) -> Vec<String> {
    vec![
        format!("{:.0}", change.at),
        <&str>::from(change.via).to_owned(),
        changes::subject(change),
        <&str>::from(change.action).to_owned(),
        changes::terms(change),
    ]
}
