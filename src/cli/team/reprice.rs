//! `steadygate reprice`

use std::io;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::FormatFlag;
use crate::cli::prices::StoredPrices;
use crate::cli::store::with_store;
use crate::cli::{CliError, print_stderr};
use crate::config::Config;
use crate::manage::reprice::{self, Repricer};
use crate::reports::CallSelection;

/// The arguments of `steadygate reprice`.
#[derive(Debug, clap::Args)]
pub struct RepriceArgs {
    #[command(flatten)]
    calls: CallSelection,
    /// Make the changes; without this they are only shown
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    format: FormatFlag,
}

pub async fn run(args: &RepriceArgs, config: &Config) -> Result<(), CliError> {
    let (pricing, _) = StoredPrices::pricing_of(config).await?;
    let sellers = config.upstreams.iter().map(|it| (it.name(), it.url.without_query().to_owned()));
    let repricer = Repricer { pricing, sellers: sellers.collect() };

    with_store(config, async |store| {
        let (filter, remarks) = args.calls.of_records(store).await?;
        for remark in &remarks {
            print_stderr(remark);
        }

        let style = ProgressStyle::with_template("{spinner} {human_pos} calls read")
            .map_err(io::Error::other)?;
        let progress =
            ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let on_page = move |calls| progress.inc(calls as u64);
        let report = reprice::reprice(store, &repricer, filter, args.apply, on_page).await?;
        args.format.print(&report.json(), || report.text())
    })
    .await
}
