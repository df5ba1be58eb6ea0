//! `steadygate spend`

use std::io::{self, IsTerminal, Write};

use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{CliError, print_stderr};
use crate::config::Config;
use crate::ledger::Store;
use crate::reports::{self, ReportError, ReportFormat, SpendAnswer, SpendQuery};

pub async fn run(query: &SpendQuery, config: &Config) -> Result<(), CliError> {
    let store = open_store(config).await?;
    let printed = print(query, &store, config).await;
    store.close().await;
    printed
}

/// Opens the store for reading, and says if it is missing or partial, so that a wrong folder does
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

async fn print(query: &SpendQuery, store: &Store, config: &Config) -> Result<(), CliError> {
    let answer = reports::query_spend(store, query, config.budget.default_cap())
        .await
        .map_err(|error| with_remedy(&error))?;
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

fn with_remedy(error: &ReportError) -> CliError {
    let remedy = match error {
        ReportError::NoSession(_) => "; `spend --by session` lists them",
        ReportError::Ambiguous { .. } => "; add --owner with one of them",
        ReportError::NoKey(_) => "; `keys list` lists them",
        ReportError::Invalid(_) | ReportError::Store(_) => "",
    };
    CliError::Usage(format!("{error}{remedy}"))
}
