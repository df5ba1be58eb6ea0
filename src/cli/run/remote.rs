//! A run through a team's gateway. A relay on this machine adds the key and the session to the
//! agent's calls, so that the agent has neither.

mod relay;
mod team_gateway;

use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;
use http::{HeaderMap, HeaderValue};
use jiff::Timestamp;
use parking_lot::Mutex;
use relay::CallRelay;
use team_gateway::TeamGateway;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::agent::AgentProcess;
use super::bypasses::Bypasses;
use super::environment::AgentEnvironment;
use super::hook::{self, HookRequest};
use super::report::{self, ReportFile, RunReport};
use super::{RunArgs, default_commit, new_session_id};
use crate::admin;
use crate::cli::{CliError, node, print_stderr};
use crate::config::Config;
use crate::gateway::{AgentRun, RunSummary};
use crate::ledger::{SessionSummary, labels};
use crate::rules::{RuleMode, RuleOptions};
use crate::units::Cap;

/// How long the last records may take to reach the node that is asked for them.
const MAX_RECORD_WAIT: Duration = Duration::from_secs(3);

pub async fn run(args: RunArgs, url: &str, config: &Config) -> Result<ExitCode, CliError> {
    if config.only_model.is_some() {
        return Err(CliError::Message(
            "--model is the gateway's to set, so leave it out with --gateway".to_owned(),
        ));
    }
    let gateway = TeamGateway::new(url)?;
    let session = args.session.clone().unwrap_or_else(new_session_id);
    let headers = call_headers(&args, &session)?;
    let report = args.report.map(ReportFile::claim).transpose()?;

    let holder = gateway.holder().await?;
    let owner = &holder.key.name;
    let earlier = gateway.session(&session).await?;
    let cap = earlier.as_ref().map_or(holder.session_budget_usd, |it| it.budget_usd);
    if let Some((Cap(asked), cap)) = args.budget.zip(cap).filter(|(asked, cap)| asked.0 > *cap) {
        print_stderr(&format_args!(
            "the cap stays at ${cap} and is not ${asked}: only the gateway's operator can raise one"
        ));
    }

    let socket = node::listen((Ipv4Addr::LOCALHOST, 0).into())?;
    let mut environment = AgentEnvironment::for_relay(args.agent, config, socket.local_addr()?)?;
    let mut bypasses = Bypasses::new(args.budget.is_some() || cap.is_some());
    bypasses.check_before_start(environment.bypasses())?;

    let relay = Arc::new(CallRelay {
        run: AgentRun::new(
            session,
            labels::Tags::new(),
            RuleOptions::default(),
            environment.run_token.clone(),
        ),
        gateway,
        headers,
        placeholder_keys: environment.placeholder_keys.clone(),
        forwards_credentials: holder.forwards_credentials,
        max_request_len: config.limits.request.0,
        call_ids: Mutex::default(),
    });
    let (hook_routes, mut hook_requests) = hook::routes(&environment.run_token);
    let routes = admin::reserved_routes().merge(hook_routes).merge(relay.routes());
    let serving = AbortOnDropHandle::new(tokio::spawn(axum::serve(socket, routes).into_future()));

    let since = earlier.and_then(|it| it.last_at);
    let mut agent = AgentProcess::start(environment.command());
    node::raise_open_file_limit();
    let exit = loop {
        tokio::select! {
            exit = agent.wait() => {
                if let Some(exit) = exit {
                    break exit;
                }
                // Whoever asks the agent to stop may kill the whole run next.
                if let Some(file) = &report
                    && let Ok((session, summary)) = outcome(&relay, owner, since, Duration::ZERO).await
                {
                    let _ = file.write(&RunReport::of(&session, &summary).provisional());
                }
            }
            Some((request, reply)) = hook_requests.recv() => {
                // The agent may have stopped waiting.
                let _ = reply.send(match request {
                    HookRequest::ExtraBase(base) => environment.url_in_place_of(&base),
                    HookRequest::Unmetered(provider) => bypasses.check_call(&provider).map(|()| String::new()),
                });
            }
        }
    };
    drop((serving, environment));

    let bypass_check = bypasses.finish();
    let (summary, reported) = match outcome(&relay, owner, since, MAX_RECORD_WAIT).await {
        Ok((session, summary)) => {
            let remedy = "which the gateway's operator can raise";
            let reported = report::close(
                &session,
                &summary,
                &exit,
                bypass_check.is_err(),
                remedy,
                report.as_ref(),
            );
            (summary, reported)
        }
        Err(problem) => (relay.run.summary(), Err(problem)),
    };
    Ok(report::exit_code(exit, &summary, [reported, bypass_check]))
}

/// What the run's flags ask of the gateway, for each call.
fn call_headers(args: &RunArgs, session: &str) -> Result<HeaderMap, CliError> {
    let rules = Some(args.rules).filter(|mode| *mode != RuleMode::Inject);
    let values = [
        ("x-steadygate-session", Some(session.to_owned())),
        ("x-steadygate-budget-usd", args.budget.map(|Cap(usd)| usd.to_string())),
        ("x-steadygate-tags", Some(labels::list(&args.tag.iter().cloned().collect()))),
        ("x-steadygate-rules", flag_text(rules)),
        ("x-steadygate-workflow", args.workflow.clone()),
        ("x-steadygate-commit", flag_text(args.commit.or_else(default_commit))),
    ];

    let mut headers = HeaderMap::new();
    for (name, value) in values.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        let value = HeaderValue::from_bytes(value.as_bytes());
        headers.insert(
            name,
            value.map_err(|_| CliError::Message(format!("{name} must be one line of text")))?,
        );
    }
    Ok(headers)
}

/// A flag's value as it is typed, which is also how its header spells it.
fn flag_text(value: Option<impl ValueEnum>) -> Option<String> {
    Some(value?.to_possible_value()?.get_name().to_owned())
}

/// The session as the gateway has it, and a summary of its calls that started after `since`.
async fn outcome(
    relay: &CallRelay,
    owner: &str,
    since: Option<Timestamp>,
    max_wait: Duration,
) -> Result<(SessionSummary, RunSummary), CliError> {
    let id = &relay.run.session;
    let deadline = Instant::now() + max_wait;
    let mut records = relay.gateway.records(id).await?;
    while !relay.has_all_in(&records) && Instant::now() < deadline {
        sleep(MAX_RECORD_WAIT / 20).await;
        records = relay.gateway.records(id).await?;
    }

    let mut summary = relay.run.summary();
    records
        .iter()
        .filter(|it| Some(it.started_at) >= since)
        .for_each(|record| summary.add_stored(record));
    let session = relay.gateway.session(id).await?;
    Ok((session.unwrap_or_else(|| SessionSummary::empty(id, owner)), summary))
}
