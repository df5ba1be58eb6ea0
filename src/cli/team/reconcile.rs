//! `steadygate reconcile`

use std::path::PathBuf;

use super::FormatFlag;
use crate::cli::store::with_store;
use crate::cli::{CliError, print_stderr};
use crate::config::Config;
use crate::reports::{self, DateOrder, ProviderExport};
use crate::text;

/// The arguments of `steadygate reconcile`.
#[derive(Debug, clap::Args)]
pub struct ReconcileArgs {
    /// LiteLLM's spend logs, or the cost export of OpenAI, Anthropic or OpenRouter
    file: PathBuf,
    /// The name of the upstream whose bill it is; may be repeated [default: as its ids or the names show]
    #[arg(long, value_name = "NAME")]
    of_upstream: Vec<String>,
    /// How to read 01/02/2026, if no date in the file shows that
    #[arg(long, value_name = "ORDER", ignore_case = true)]
    dates: Option<DateOrder>,
    #[command(flatten)]
    format: FormatFlag,
}

pub async fn run(args: &ReconcileArgs, config: &Config) -> Result<(), CliError> {
    let export = text::read(&args.file).map_err(|cause| cause.to_string());
    let export = export.and_then(|text| ProviderExport::read(&text, args.dates));
    let export = export.map_err(|problem| {
        CliError::Message(format!("cannot read {}: {problem}", args.file.display()))
    })?;

    with_store(config, async |store| {
        let result = reports::reconcile(store, &export, &args.of_upstream).await?;
        result.remarks.iter().for_each(|remark| print_stderr(remark));
        args.format.print(&result, || result.text())
    })
    .await
}
