//! `steadygate spend`

use std::io::{self, IsTerminal, Write};

use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::store::with_store;
use crate::cli::{CliError, print_stderr};
use crate::config::Config;
use crate::ledger::Store;
use crate::reports::{self, ReportFormat, SpendAnswer, SpendQuery};

pub async fn spend(query: &SpendQuery, config: &Config) -> Result<(), CliError> {
    with_store(config, async |store| print(query, store, config).await).await
}

async fn print(query: &SpendQuery, store: &Store, config: &Config) -> Result<(), CliError> {
    let answer = reports::query_spend(store, query, config.budget.default_cap()).await?;
    answer.remarks.iter().for_each(|remark| print_stderr(remark));

    let footer = format!(
        "\n{}Days are in {}. Store: {}",
        answer.period().map(|period| format!("Calls {period}. ")).unwrap_or_default(),
        answer.zone,
        config.store()
    );

    let progress = progress(&answer, store).await?;
    let mut chunks = answer.into_text(query.format, store);
    while let Some((text, calls)) = chunks.try_next().await? {
        io::stdout().write_all(text.as_bytes())?;
        progress.inc(calls as u64);
    }

    if query.format == ReportFormat::Table {
        writeln!(io::stdout(), "{footer}")?;
    }
    Ok(())
}

/// A progress bar for a list of calls. It is hidden if the list itself goes to the terminal.
async fn progress(answer: &SpendAnswer, store: &Store) -> Result<ProgressBar, CliError> {
    let shows_bar = io::stderr().is_terminal() && !io::stdout().is_terminal();
    let calls = if shows_bar { answer.calls(store).await? } else { None };

    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} calls, {eta} left");
    let bar = calls.map_or_else(ProgressBar::hidden, ProgressBar::new);
    Ok(bar.with_style(style.map_err(io::Error::other)?).with_finish(ProgressFinish::AndClear))
}
