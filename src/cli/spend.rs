//! `steadygate spend`

use std::io::{self, IsTerminal, Write};

use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{CliError, tell};
use crate::config::Config;
use crate::ledger::Store;
use crate::reports::{self, ReportError, ReportFormat, SpendAnswer, SpendQuery};

pub async fn run(question: &SpendQuery, config: &Config) -> Result<(), CliError> {
    let store = open_store(config).await?;
    let printed = print(question, &store, config).await;
    store.close().await;
    printed
}

/// A wrong folder must not pass for a store in which nothing was spent.
pub async fn open_store(config: &Config) -> Result<Store, CliError> {
    let place = config.store();
    let store = place.open().await?;
    if !place.exists() {
        tell(&format_args!("there is no store at {place}, so nothing has been recorded there"));
    } else if store.is_a_nodes().await {
        tell(&format_args!(
            "{place} is only one node's part of a fleet; add --database-url for the whole"
        ));
    }
    if let Some(gap) = place.gap(&store).await? {
        tell(&gap);
    }
    Ok(store)
}

async fn print(question: &SpendQuery, store: &Store, config: &Config) -> Result<(), CliError> {
    let answer = reports::ask(store, question, config.budget.default_cap())
        .await
        .map_err(|error| explain(&error))?;
    answer.remarks.iter().for_each(|remark| tell(remark));
    let footer = format!(
        "\n{}Days are in {}. Store: {}",
        answer.period().map(|period| format!("Calls {period}. ")).unwrap_or_default(),
        answer.zone,
        config.store()
    );
    let progress = progress(&answer, store).await?;
    let mut pieces = answer.into_text(question.format, store);
    while let Some((text, calls)) = pieces.try_next().await? {
        io::stdout().write_all(text.as_bytes())?;
        progress.inc(calls as u64);
    }
    if question.format == ReportFormat::Table {
        writeln!(io::stdout(), "{footer}")?;
    }
    Ok(())
}

/// For a list of calls that goes elsewhere than to the terminal, where it would be its own progress.
async fn progress(answer: &SpendAnswer, store: &Store) -> Result<ProgressBar, CliError> {
    let is_watched = io::stderr().is_terminal() && !io::stdout().is_terminal();
    let calls = if is_watched { answer.calls(store).await? } else { None };
    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} calls, {eta} left");
    let bar = calls.map_or_else(ProgressBar::hidden, ProgressBar::new);
    Ok(bar.with_style(style.map_err(io::Error::other)?).with_finish(ProgressFinish::AndClear))
}

fn explain(error: &ReportError) -> CliError {
    let remedy = match error {
        ReportError::NoSession(_) => "; `spend --by session` lists them",
        ReportError::Ambiguous { .. } => "; add --owner with one of them",
        ReportError::NoKey(_) => "; `keys list` lists them",
        ReportError::Invalid(_) | ReportError::Store(_) => "",
    };
    CliError::Usage(format!("{error}{remedy}"))
}
