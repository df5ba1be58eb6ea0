//! `steadygate run`

mod agent;
mod environment;
mod report;
mod surroundings;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use agent::{Agent, Exit};
use environment::Environment;
use futures_util::stream::{self, StreamExt};
use report::{Report, ReportFile};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use uuid::Uuid;

use super::node::{self, Node};
use super::{Error, log, tell};
use crate::access::Audience;
use crate::admin;
use crate::config::Config;
use crate::gateway::{self, Ending, Run, TlsSettings};
use crate::ledger::{Ledger, Place, SessionSummary, Store, StoreError, labels, owner};
use crate::rules::Mode;
use crate::units::{Cap, Span};
use crate::upstream::Commit;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The session; name an earlier one to go on with it [default: a new one]
    #[arg(long, value_name = "ID", value_parser = labels::session_id)]
    session: Option<String>,
    /// Cap the session, with all that it has spent before, at this many dollars
    #[arg(long, value_name = "USD")]
    budget: Option<Cap>,
    /// A tag for all its calls; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = labels::tag)]
    tag: Vec<(String, String)>,
    /// The most that any rule may do
    #[arg(long, default_value = "inject", ignore_case = true)]
    rules: Mode,
    /// Until when a failure is retried unseen [default: complete without a terminal]
    #[arg(long, ignore_case = true)]
    commit: Option<Commit>,
    /// Write the session's JSON here, with how the run ended
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The agent's command
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    agent: Vec<OsString>,
}

pub async fn run(args: Args, mut config: Config) -> Result<ExitCode, Error> {
    // Anything more would scribble on the agent's screen.
    let log = log::start(config.log_level.map_or(Level::ERROR, Level::from), config.log_format);
    adapt(&mut config, args.commit);
    let report = args.report.map(ReportFile::claim).transpose()?;
    let socket = node::listen((Ipv4Addr::LOCALHOST, 0).into())?;
    let address = socket.local_addr()?;
    let program = args.agent.first().map(PathBuf::from).unwrap_or_default();
    let environment = Environment::new(&program, &mut config, address)?;
    let run = Arc::new(Run::new(
        args.session.unwrap_or_else(new_session),
        args.tag.into_iter().collect(),
        args.rules,
        environment.pass.clone(),
    ));
    let audience = Audience::Agent(environment.stand_ins.clone());
    let node = Node::start(&config, address, audience, Some(Arc::clone(&run))).await?;
    if let Some(Cap(cap)) = args.budget {
        node.budgets.set_cap(&run.session, owner::LOCAL, Some(cap)).await;
    }

    let mut agent = Agent::start(&args.agent, &environment);
    // Only now, or the agent would inherit it.
    node::allow_many_streams();
    let has_ended = CancellationToken::new();
    let stop = stream::once(has_ended.cancelled()).chain(stream::pending());

    let serving = gateway::serve(
        socket,
        admin::no_routes(),
        node.gateway.clone(),
        stop,
        CancellationToken::new(),
    );
    let watching = async {
        let _stops_gateway = has_ended.drop_guard_ref();
        loop {
            if let Some(exit) = agent.wait().await {
                return exit;
            }
            // Whoever asks the agent to stop may kill the whole run next.
            if let Some(file) = &report {
                let _ = write_provisional(file, &run, &node.ledger, &config).await;
            }
        }
    };
    let ((), exit) = tokio::join!(serving, watching);
    let stopped = node.stop().await;
    drop((log, environment));
    let concluded = conclude(&run, &exit, report.as_ref(), &config).await;
    let problems: Vec<Error> = [stopped, concluded].into_iter().filter_map(Result::err).collect();
    for problem in &problems {
        tell(problem);
    }
    Ok(exit.pass_on(problems.is_empty() && run.story().ending() != Ending::NoCalls))
}

fn adapt(config: &mut Config, commit: Option<Commit>) {
    config.tls = TlsSettings::default();
    let is_watched = io::stdin().is_terminal() && io::stdout().is_terminal();
    config.retry.commit =
        commit.unwrap_or(if is_watched { config.retry.commit } else { Commit::Complete });
    // Once the agent has gone, only its leftovers can be waiting for an answer.
    (config.timeouts.drain_delay, config.timeouts.shutdown) = (Span::secs(0), Span::secs(1));
}

fn new_session() -> String {
    format!("run-{}", hex::encode(&Uuid::new_v4().as_bytes()[..6]))
}

async fn session(run: &Run, store: &Store, config: &Config) -> sqlx::Result<SessionSummary> {
    Ok(store.session(&run.session, owner::LOCAL).await?.under(config.budget.default_cap()))
}

/// With the calls in flight as a crash would leave them.
async fn write_provisional(
    file: &ReportFile,
    run: &Run,
    ledger: &Ledger,
    config: &Config,
) -> Result<(), Error> {
    let records = ledger.read().await.unwrap_or_else(|_| ledger.local_store());
    let (mut session, mut story) = (session(run, &records, config).await?, run.story());
    for record in records.running_requests(&session).await? {
        session.totals += (&record).into();
        story.calls += 1;
    }
    let mut report = Report::of(&session, &story);
    report.provisional = true;
    file.write(&report)
}

async fn conclude(
    run: &Run,
    exit: &Exit,
    report: Option<&ReportFile>,
    config: &Config,
) -> Result<(), Error> {
    let store = match Store::open(config.store()).await {
        Err(error @ StoreError::Database { .. }) => {
            tell(&format_args!(
                "{error}. What follows is only what this data folder has of the session."
            ));
            Store::open(Place { database: None, ..config.store() }).await?
        }
        store => store?,
    };
    let session = session(run, &store, config).await?;
    store.close().await;
    match exit {
        Exit::NotStarted(problem) => tell(problem),
        Exit::Status { .. } => tell(&report::closing_line(&session, &run.story())),
    }
    report.map_or(Ok(()), |file| file.write(&Report::of(&session, &run.story())))
}
