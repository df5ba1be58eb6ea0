//! `steadygate prices`

mod show;
mod stored;
mod update;

use std::process::ExitCode;

pub use stored::StoredPrices;

use super::{CliError, examples};
use crate::config::Config;

/// The arguments of `steadygate prices`.
#[derive(Debug, clap::Args)]
#[command(subcommand_negates_reqs = true)]
pub struct PricesArgs {
    /// The model, as clients name it
    #[arg(required = true)]
    model: Option<String>,
    #[command(subcommand)]
    command: Option<PricesCommand>,
}

/// The subcommands of `steadygate prices`.
#[derive(Debug, clap::Subcommand)]
enum PricesCommand {
    /// Store a newer catalogue in the data folder; running gateways take it up
    #[command(after_help = examples::PRICES_UPDATE)]
    Update {
        /// genai-prices' data, as JSON
        #[arg(long, value_name = "URL_OR_FILE", default_value = genai_prices::REMOTE_DATA_URL)]
        from: String,
    },
}

pub async fn run(args: PricesArgs, config: &Config) -> Result<ExitCode, CliError> {
    match args.command {
        Some(PricesCommand::Update { from }) => update::run(&from, config).await?,
        None => show::run(&args.model.unwrap_or_default(), config).await?,
    }
    Ok(ExitCode::SUCCESS)
}
