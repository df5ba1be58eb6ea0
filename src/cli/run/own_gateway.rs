//! A run through a gateway of its own, which keeps its records in the data folder.

use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;

use futures_util::stream::{self, StreamExt};
use tokio_util::sync::CancellationToken;
use tracing::Level;

use super::agent::{AgentExit, AgentProcess};
use super::bypasses::Bypasses;
use super::environment::AgentEnvironment;
use super::hook::{self, HookRequest};
use super::report::{self, ReportFile, RunReport};
use super::{RunArgs, default_commit, new_session_id, score};
use crate::admin;
use crate::capture::CapturedCalls;
use crate::cli::node::{self, Node};
use crate::cli::{CliError, log, print_stderr};
use crate::config::Config;
use crate::gateway::{self, AgentRun, TlsSettings};
use crate::ledger::{
    ChangeSource, Ledger, OpenError, QueryResult, SessionSummary, Store, StoreLocation, owner,
    queries,
};
use crate::rules::RuleOptions;
use crate::units::{Cap, ConfigDuration};
use crate::upstream::CommitMode;

pub async fn run(args: RunArgs, mut config: Config) -> Result<ExitCode, CliError> {
    // By default only errors, since the log shares the agent's terminal.
    let log = log::start(config.log_level.map_or(Level::ERROR, Level::from), config.log_format);
    adapt_config(&mut config, args.commit, args.capture);
    let workflow = args.workflow.map(|name| config.rules.workflow(&name)).transpose();
    let workflow =
        workflow.map_err(|problem| CliError::Message(format!("--workflow: {problem}")))?;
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
        node.budgets.set_cap(&run.session, owner::LOCAL, Some(cap), ChangeSource::Run).await;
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
                        HookRequest::ExtraBase(base) => open_extra_base(&base, &mut environment, &mut config, &mut node).await,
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

    Ok(report::exit_code(exit, &run.summary(), [scored, stopped, reported, bypass_check]))
}

/// Adjusts the configuration for a gateway that serves one local agent.
fn adapt_config(config: &mut Config, commit: Option<CommitMode>, capture: Option<CapturedCalls>) {
    config.tls = TlsSettings::default();
    config.capture.calls = capture.unwrap_or(config.capture.calls);
    if let Some(notice) = node::capture_notice(config) {
        print_stderr(&format_args!("capture is on: {notice}"));
    }

    config.retry.commit = commit.or_else(default_commit).unwrap_or(config.retry.commit);

    // Once the agent has exited, only processes that it left behind can be waiting for an answer.
    config.timeouts.drain_delay = ConfigDuration::secs(0);
    config.timeouts.shutdown = ConfigDuration::secs(1);
}

/// The up-to-date store, or this node's own if that cannot be reached.
async fn readable_store(ledger: &Ledger) -> Store {
    ledger.synced_store().await.unwrap_or_else(|_| ledger.local_store())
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
async fn open_extra_base(
    base: &str,
    environment: &mut AgentEnvironment,
    config: &mut Config,
    node: &mut Node,
) -> Result<String, String> {
    let url = environment.add_extra_base(base, config)?;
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

    file.write(&RunReport::of(&session, &summary).provisional())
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

    let remedy = format!("go on with --session {} --budget USD", shell_words::quote(&session.id));
    report::close(&session, &run.summary(), exit, has_refused_bypass, &remedy, report)
}
