//! `steadygate run`

mod agent;
mod bypasses;
mod environment;
mod hook;
mod local_host;
mod report;
mod score;
mod upstreams;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use agent::{AgentExit, AgentProcess};
use bypasses::Bypasses;
use environment::AgentEnvironment;
use futures_util::stream::{self, StreamExt};
use hook::HookRequest;
use report::{ReportFile, RunReport};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use uuid::Uuid;

use super::node::{self, Node};
use super::{CliError, log, print_stderr};
use crate::admin;
use crate::capture::CapturedCalls;
use crate::config::Config;
use crate::config::ModelFlag;
use crate::gateway::{self, AgentRun, RunOutcome, TlsSettings};
use crate::ledger::QueryResult;
use crate::ledger::queries;
use crate::ledger::{Ledger, OpenError, SessionSummary, Store, StoreLocation, labels, owner};
use crate::rules::{RuleMode, RuleOptions};
use crate::units::{Cap, ConfigDuration};
use crate::upstream::CommitMode;

/// The arguments of `steadygate run`.
#[derive(Debug, clap::Args)]
pub struct RunArgs {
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

pub async fn run(args: RunArgs, mut config: Config) -> Result<ExitCode, CliError> {
    // By default only errors, since the log shares the agent's terminal.
    let log = log::start(config.log_level.map_or(Level::ERROR, Level::from), config.log_format);
    adapt_config(&mut config, args.commit, args.capture);
    let workflow = args.workflow.map(|name| config.rules.workflow(&name)).transpose();
    let workflow = workflow.map_err(|problem| CliError::Usage(format!("--workflow: {problem}")))?;
    let report = args.report.map(ReportFile::claim).transpose()?;

    let socket = node::listen((Ipv4Addr::LOCALHOST, 0).into())?;
    let address = socket.local_addr()?;
    let mut environment = AgentEnvironment::new(args.agent, &mut config, address)?;
    let run = Arc::new(AgentRun::new(
        args.session.unwrap_or_else(new_session_id),
        args.tag.into_iter().collect(),
        RuleOptions { max_mode: args.rules, workflow },
        environment.run_token.clone(),
    ));
    let mut node =
        Box::pin(Node::start(&config, address, environment.audience(), Some(Arc::clone(&run))))
            .await?;

    let mut bypasses =
        Bypasses::new(args.budget.is_some() || has_cap(&run, &node.ledger, &config).await);
    if let Err(refusal) = bypasses.check_before_start(environment.bypasses()) {
        node.stop().await?;
        return Err(refusal);
    }
    if let Some(Cap(cap)) = args.budget {
        node.budgets.set_cap(&run.session, owner::LOCAL, Some(cap)).await;
    }

    let mut agent = AgentProcess::start(environment.command());
    // After the agent has started, or it would inherit the limit.
    node::raise_open_file_limit();
    let has_ended = CancellationToken::new();
    let stop = stream::once(has_ended.cancelled()).chain(stream::pending());

    let (hook_routes, mut hook_requests) = hook::routes(&environment.run_token);
    let serving = gateway::serve(
        socket,
        admin::reserved_routes().merge(hook_routes),
        node.gateway.clone(),
        stop,
        CancellationToken::new(),
    );
    let watching = async {
        let _stops_gateway = has_ended.drop_guard_ref();
        loop {
            tokio::select! {
                exit = agent.wait() => {
                    if let Some(exit) = exit {
                        return exit;
                    }
                    // Whoever asks the agent to stop may kill the whole run next.
                    if let Some(file) = &report {
                        let _ = write_provisional(file, &run, &node.ledger, &config).await;
                    }
                }
                Some((request, reply)) = hook_requests.recv() => {
                    let answer = match request {
                        HookRequest::Detour(base) => open_detour(&base, &mut environment, &mut config, &mut node).await,
                        HookRequest::Unmetered(provider) => bypasses.check_call(&provider).map(|()| String::new()),
                    };
                    // The agent may have stopped waiting.
                    let _ = reply.send(answer);
                }
            }
        }
    };

    let ((), exit) = tokio::join!(serving, watching);
    let scored =
        match args.score_command.filter(|_| exit.can_be_scored() && run.summary().calls > 0) {
            Some(command) => score::record(&command, &run.session, &node.ledger).await,
            None => Ok(()),
        };
    let stopped = node.stop().await;
    drop((log, environment));

    let bypass_check = bypasses.finish();
    let reported =
        report_outcome(&run, &exit, bypass_check.is_err(), report.as_ref(), &config).await;

    let problems: Vec<CliError> =
        [scored, stopped, reported, bypass_check].into_iter().filter_map(Result::err).collect();
    for problem in &problems {
        print_stderr(problem);
    }
    Ok(exit.into_exit_code(problems.is_empty() && run.summary().outcome() != RunOutcome::NoCalls))
}

/// Adjusts the configuration for a gateway that serves one local agent.
fn adapt_config(config: &mut Config, commit: Option<CommitMode>, capture: Option<CapturedCalls>) {
    config.tls = TlsSettings::default();
    config.capture.calls = capture.unwrap_or(config.capture.calls);
    if let Some(notice) = node::capture_notice(config) {
        print_stderr(&format_args!("capture is on: {notice}"));
    }

    let is_interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
    config.retry.commit =
        commit.unwrap_or(if is_interactive { config.retry.commit } else { CommitMode::Complete });

    // Once the agent has exited, only processes that it left behind can be waiting for an answer.
    config.timeouts.drain_delay = ConfigDuration::secs(0);
    config.timeouts.shutdown = ConfigDuration::secs(1);
}

/// The up-to-date store, or this node's own if that cannot be reached.
async fn readable_store(ledger: &Ledger) -> Store {
    ledger.synced_store().await.unwrap_or_else(|_| ledger.local_store())
}

fn new_session_id() -> String {
    format!("run-{}", hex::encode(&Uuid::new_v4().as_bytes()[..6]))
}

async fn read_session(
    run: &AgentRun,
    store: &Store,
    config: &Config,
) -> QueryResult<SessionSummary> {
    Ok(queries::session(store, &run.session, owner::LOCAL)
        .await?
        .with_default_cap(config.budget.default_cap()))
}

/// Whether the session has a cap from an earlier run or from the configuration. If the store cannot
/// be read, it assumes so.
async fn has_cap(run: &AgentRun, ledger: &Ledger, config: &Config) -> bool {
    let store = readable_store(ledger).await;
    read_session(run, &store, config).await.map_or(true, |session| session.budget_usd.is_some())
}

/// Gives the URL by which the running agent reaches `base` through the gateway.
async fn open_detour(
    base: &str,
    environment: &mut AgentEnvironment,
    config: &mut Config,
    node: &mut Node,
) -> Result<String, String> {
    let url = environment.add_detour(base, config)?;
    node.reconfigure(config, environment.audience()).await.map_err(|error| error.to_string())?;
    Ok(url)
}

/// Writes the report while the agent still runs. Calls in flight count as they would after a crash.
async fn write_provisional(
    file: &ReportFile,
    run: &AgentRun,
    ledger: &Ledger,
    config: &Config,
) -> Result<(), CliError> {
    let store = readable_store(ledger).await;
    let mut session = read_session(run, &store, config).await?;
    let mut summary = run.summary();
    for record in queries::running_requests(&store, &session).await? {
        session.totals += (&record).into();
        summary.calls += 1;
    }

    let mut report = RunReport::of(&session, &summary);
    report.provisional = true;
    file.write(&report)
}

/// Prints the run's closing line, and writes its final report.
async fn report_outcome(
    run: &AgentRun,
    exit: &AgentExit,
    has_refused_bypass: bool,
    report: Option<&ReportFile>,
    config: &Config,
) -> Result<(), CliError> {
    let store = match config.store().open().await {
        Err(error @ OpenError::Database { .. }) => {
            print_stderr(&format_args!(
                "{error}. What follows is only what this data folder has of the session."
            ));
            StoreLocation { database: None, ..config.store() }.open().await?
        }
        store => store?,
    };
    let session = read_session(run, &store, config).await?;
    store.close().await;

    match exit {
        AgentExit::NotStarted(problem) => print_stderr(problem),
        // The refusal says why no call arrived.
        AgentExit::Status { .. } if has_refused_bypass && run.summary().calls == 0 => {}
        AgentExit::Status { .. } => print_stderr(&report::closing_line(&session, &run.summary())),
    }

    report.map_or(Ok(()), |file| file.write(&RunReport::of(&session, &run.summary())))
}
