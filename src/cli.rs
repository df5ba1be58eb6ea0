//! The command line.

mod check;
mod serve;
mod spend;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::{Config, ConfigError, Overrides};
use crate::ledger::StoreError;
use crate::upstream::SetupError;

/// An HTTP gateway for LLM agents: it retries failures unseen, keeps agents on the job with short
/// notes, and meters every session.
#[derive(Debug, Parser)]
#[command(name = "steadygate", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Settings")]
    overrides: Overrides,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run the gateway (the default)
    Serve,
    /// Report spend from the store, whether or not a gateway is running
    Spend(spend::Args),
    /// Check the configuration and print the effective one
    Check,
}

/// Each prints as one plain sentence.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Upstream(#[from] SetupError),
    #[error("cannot listen on {address}: {cause}; choose another address with --listen")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot read the store: {0}")]
    Query(#[from] sqlx::Error),
    #[error("the store could not be written, so spend is missing from it; records lost: {0}")]
    LostRecords(u64),
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Runs the command in this process's arguments.
pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // As in `steadygate spend | head -1`.
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            tell(&error);
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> Result<(), Error> {
    let config = Config::load(&cli.overrides)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let result = match cli.command.unwrap_or(Command::Serve) {
        Command::Serve => runtime.block_on(serve::run(config)),
        Command::Spend(args) => runtime.block_on(spend::run(&args, &config)),
        Command::Check => check::run(&config),
    };
    // A DNS look-up that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// Writes a line to standard error, if anyone is there to read it.
fn tell(message: &dyn std::fmt::Display) {
    let _ = writeln!(io::stderr(), "steadygate: {message}");
}
