//! `steadygate run`

mod agent;
mod bypasses;
mod environment;
mod hook;
mod local_host;
mod own_gateway;
mod remote;
mod report;
mod score;
mod upstreams;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use uuid::Uuid;

use super::CliError;
use crate::capture::CapturedCalls;
use crate::config::{Config, ModelFlag};
use crate::ledger::labels;
use crate::rules::RuleMode;
use crate::units::Cap;
use crate::upstream::CommitMode;

/// The arguments of `steadygate run`.
#[derive(Debug, clap::Args)]
pub struct RunArgs {
    /// Go through this gateway of a team, with the key in STEADYGATE_KEY, and keep no store here
    #[arg(long, value_name = "URL", conflicts_with_all = ["model", "capture", "score_command"])]
    #[expect(clippy::doc_markdown, reason = "it is the flag's help")]
    gateway: Option<String>,
    /// The session; name an earlier one to go on with it [default: a new one]
    #[arg(long, value_name = "ID", value_parser = labels::session_id)]
    session: Option<String>,
    #[command(flatten)]
    pub(super) model: ModelFlag,
    /// Cap the session, with all that it has spent before, at this many dollars
    #[arg(long, value_name = "USD")]
    budget: Option<Cap>,
    /// A tag for all its calls; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = labels::tag)]
    tag: Vec<(String, String)>,
    /// The most that any rule may do
    #[arg(long, default_value = "inject", ignore_case = true)]
    rules: RuleMode,
    /// Give the first prompt this rule's note, whatever it says: `cleanup`, or a rule of your own
    #[arg(long, value_name = "RULE")]
    workflow: Option<String>,
    /// Until when a failure is retried unseen [default: complete without a terminal]
    #[arg(long, ignore_case = true)]
    commit: Option<CommitMode>,
    /// Keep the requests and answers of these calls, for `steadygate show` [default: off]
    #[arg(long, value_name = "CALLS", ignore_case = true)]
    capture: Option<CapturedCalls>,
    /// Score the session with this shell command: the number that it prints last, or 1 if it succeeds and 0 if not
    #[arg(long, value_name = "CMD")]
    score_command: Option<String>,
    /// Write the session's JSON here, with how the run ended
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The agent's command
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    agent: Vec<OsString>,
}

pub async fn run(args: RunArgs, config: Config) -> Result<ExitCode, CliError> {
    // Or the agent could read the keys from this process's environment and memory.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);

    match args.gateway.clone() {
        Some(gateway) => Box::pin(remote::run(args, &gateway, &config)).await,
        None => Box::pin(own_gateway::run(args, config)).await,
    }
}

/// The `--commit` of a run that names none: nobody watches the stream of an agent without a terminal.
fn default_commit() -> Option<CommitMode> {
    let is_interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
    (!is_interactive).then_some(CommitMode::Complete)
}

fn new_session_id() -> String {
    format!("run-{}", hex::encode(&Uuid::new_v4().as_bytes()[..6]))
}
