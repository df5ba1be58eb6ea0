//! The command line.

mod check;
mod demo;
mod examples;
mod explain;
mod health;
mod log;
mod node;
mod prices;
mod reports;
mod run;
mod serve;
mod store;
mod team;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::process::ExitCode;
use std::thread;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use futures_util::FutureExt;
use tokio::runtime::Builder;

use crate::config::{Config, ConfigError, ModelFlag, Overrides};
use crate::gateway::TlsError;
use crate::ledger::OpenError;
use crate::ledger::QueryError;
use crate::reports::{CompareQuery, SessionsQuery, SpendQuery};
use crate::upstream::SetupError;

/// An HTTP gateway for LLM agents: it retries failures unseen, keeps agents on the job with short
/// notes, and meters every session.
#[derive(Debug, Parser)]
#[command(name = "steadygate", version, after_help = examples::ALL)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    model: ModelFlag,
    #[command(flatten, next_help_heading = "Settings")]
    overrides: Overrides,
}

/// The top-level subcommands.
#[derive(Debug, Subcommand)]
enum Command {
    /// Run the gateway (the default)
    #[command(after_help = examples::SERVE)]
    Serve(ModelFlag),
    /// Show what it does, against a simulated upstream; needs no key
    #[command(after_help = examples::DEMO)]
    Demo,
    /// Run one agent as one session, through a gateway of its own or a team's
    #[command(after_help = examples::RUN)]
    Run(Box<run::RunArgs>),
    /// Report spend from the store, whether or not a gateway is running
    #[command(after_help = examples::SPEND)]
    Spend(Box<SpendQuery>),
    /// List sessions, or only those that need a look
    #[command(after_help = examples::SESSIONS)]
    Sessions(Box<SessionsQuery>),
    /// Tell how a session ended, where its time and money went, and what to do next
    #[command(after_help = examples::WHY)]
    Why(reports::WhyArgs),
    /// Compare groups of sessions, such as those with a note and those without
    #[command(after_help = examples::COMPARE)]
    Compare(Box<CompareQuery>),
    /// Print a captured call: its request and each attempt's answer
    #[command(after_help = examples::SHOW)]
    Show(reports::ShowArgs),
    /// Make and manage gateway keys
    #[command(subcommand, after_help = examples::KEYS)]
    Keys(team::keys::KeysCommand),
    /// Set budgets for tags, such as a team's
    #[command(subcommand, after_help = examples::BUDGETS)]
    Budgets(team::budgets::BudgetsCommand),
    /// List the changes to keys, caps and budgets
    #[command(after_help = examples::CHANGES)]
    Changes(team::changes::ChangesArgs),
    /// Price stored calls again, after a price was added or corrected
    #[command(after_help = examples::REPRICE)]
    Reprice(Box<team::reprice::RepriceArgs>),
    /// Compare the ledger with a provider's export of costs
    #[command(after_help = examples::RECONCILE)]
    Reconcile(team::reconcile::ReconcileArgs),
    /// Show a model's rates, or store a newer catalogue of them
    #[command(after_help = examples::PRICES)]
    Prices(prices::PricesArgs),
    /// Show which rules fire on a request or a line of text, why, and what they add
    #[command(after_help = examples::EXPLAIN)]
    Explain(explain::ExplainArgs),
    /// Check the configuration and print the effective one
    #[command(after_help = examples::CHECK)]
    Check,
    /// Succeed if the gateway on this machine serves, with TLS or without
    #[command(after_help = examples::HEALTH)]
    Health,
    /// Print a shell's completions
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: Shell },
}

/// Why a command failed. Each variant prints as one plain sentence.
#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] OpenError),
    #[error(transparent)]
    Upstream(#[from] SetupError),
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error("cannot listen on {address}: {cause}; choose another address with --listen")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot use the store: {0}")]
    Query(#[from] QueryError),
    #[error("the store could not be written, so spend is missing from it; records lost: {0}")]
    LostRecords(u64),
    #[error("{0}")]
    Message(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Runs the command in this process's arguments.
pub fn main() -> ExitCode {
    match dispatch(Cli::parse()) {
        Ok(code) => code,
        // As in `steadygate spend | head -1`.
        Err(CliError::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            print_stderr(&error);
            ExitCode::FAILURE
        }
    }
}

fn dispatch(cli: Cli) -> Result<ExitCode, CliError> {
    let config = || Config::load(&cli.overrides);
    let only_model = cli.model.name();
    let takes_model = matches!(cli.command, None | Some(Command::Serve(_) | Command::Run(_)));
    if only_model.is_some() && !takes_model {
        return Err(CliError::Message(
            "--model before a command is for `serve` and `run` alone".to_owned(),
        ));
    }
    let config_with = |flag: &ModelFlag| {
        config().map(|config| Config { only_model: flag.name().or(only_model), ..config })
    };

    match cli.command.unwrap_or_else(|| Command::Serve(ModelFlag::default())) {
        Command::Serve(model) => return block_on(serve::run(config_with(&model)?, &cli.overrides)),
        Command::Demo => block_on(demo::run(&cli.overrides))?,
        Command::Run(args) => {
            let config = config_with(&args.model)?;
            return block_on(run::run(*args, config));
        }
        Command::Spend(query) => block_on(reports::spend(&query, &config()?))?,
        Command::Sessions(query) => block_on(reports::sessions(&query, &config()?))?,
        Command::Why(args) => block_on(reports::why(&args, &config()?))?,
        Command::Compare(query) => block_on(reports::compare(&query, &config()?))?,
        Command::Show(args) => reports::show(&args, &config()?)?,
        Command::Keys(command) => block_on(team::keys::run(command, &config()?))?,
        Command::Budgets(command) => block_on(team::budgets::run(command, &config()?))?,
        Command::Changes(args) => block_on(team::changes::run(&args, &config()?))?,
        Command::Reprice(args) => block_on(team::reprice::run(&args, &config()?))?,
        Command::Reconcile(args) => block_on(team::reconcile::run(&args, &config()?))?,
        Command::Health => block_on(health::run(&config()?))?,
        Command::Prices(args) => return block_on(prices::run(args, &config()?)),
        Command::Explain(args) => explain::run(&args, &config()?)?,
        Command::Check => check::run(&config()?)?,
        Command::Completions { shell } => {
            // The generator would panic on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "steadygate", &mut script);
            io::stdout().write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs a command to its end on a new Tokio runtime.
fn block_on<T>(command: impl Future<Output = Result<T, CliError>>) -> Result<T, CliError> {
    // On one core, work stealing gains nothing and costs time.
    let has_one_core = thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
    let mut runtime =
        if has_one_core { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = runtime.enable_all().build()?;

    let result = runtime.block_on(command.boxed_local());
    // A DNS look-up that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// Writes a line to standard error, and ignores a failure to write.
fn print_stderr(message: &dyn std::fmt::Display) {
    let _ = writeln!(io::stderr(), "steadygate: {message}");
}
