//! `steadygate serve`

use std::future;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;

use futures_util::{Stream, stream};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;

use super::node::{self, Node};
use super::{CliError, log};
use crate::access::Audience;
use crate::admin;
use crate::config::{Config, LogFormat, Overrides};
use crate::gateway;

pub async fn run(config: Config, overrides: &Overrides) -> Result<ExitCode, CliError> {
    let _log = log::start(config.log_level.map_or(Level::INFO, Level::from), config.log_format);
    match Box::pin(serve(&config, overrides)).await {
        Err(error) if config.log_format == LogFormat::Json => {
            tracing::error!("{error}");
            Ok(ExitCode::FAILURE)
        }
        served => served.map(|()| ExitCode::SUCCESS),
    }
}

async fn serve(config: &Config, overrides: &Overrides) -> Result<(), CliError> {
    node::raise_open_file_limit();
    let signals = stop_signals()?;
    let mut hangups = signal(SignalKind::hangup())?;

    let listener = node::listen(config.listen.0)?;
    let address = listener.local_addr()?;
    let mut node = Box::pin(Node::start(config, address, audience(config), None)).await?;

    announce(config, address);
    warn_of_risks(config, address);
    if config.database_url.is_none() && node.ledger.local_store().is_fleet_node().await {
        tracing::warn!(
            "this data folder is a node's in a fleet: without --database-url it shares nothing, and its keys do not change"
        );
    }

    let draining = CancellationToken::new();
    let own_routes = admin::routes(node.admin(draining.clone()));
    let serving = gateway::serve(listener, own_routes, node.gateway.clone(), signals, draining);
    let reloading = async {
        while hangups.recv().await.is_some() {
            Box::pin(reload(&mut node, config, overrides, address)).await;
        }
        future::pending::<()>().await;
    };

    tokio::select! {
        () = serving => {}
        () = reloading => {}
    }

    let stopped = node.stop().await;
    // Idle upstream connections are tasks too. Any beyond those would be a leak.
    let tasks_left = tokio::runtime::Handle::current().metrics().num_alive_tasks();
    tracing::info!(tasks_left, "stopped");
    stopped
}

async fn reload(node: &mut Node, at_start: &Config, overrides: &Overrides, address: SocketAddr) {
    let reloaded = async {
        let config = Config { only_model: at_start.only_model.clone(), ..Config::load(overrides)? };
        node.reconfigure(&config, audience(&config)).await.map(|()| config)
    };
    let reloaded = Box::pin(reloaded).await;
    node.telemetry.metrics.last_reload_failed.set(reloaded.is_err().into());
    let config = match reloaded {
        Ok(config) => config,
        Err(error) => return tracing::error!("not reloaded, so nothing has changed: {error}"),
    };

    let needs_restart = [
        ("listen", config.listen.0 != at_start.listen.0),
        ("data_dir", config.data_dir != at_start.data_dir),
        ("database_url", config.database_url != at_start.database_url),
        ("log_format", config.log_format != at_start.log_format),
        ("log_level", config.log_level != at_start.log_level),
    ];
    for (setting, _) in needs_restart.into_iter().filter(|(_, has_changed)| *has_changed) {
        tracing::warn!("`{setting}` changes only with a restart");
    }

    warn_of_risks(&config, address);
    tracing::info!("reloaded");
}

fn announce(config: &Config, address: SocketAddr) {
    if config.log_format == LogFormat::Json {
        let version = env!("CARGO_PKG_VERSION");
        let store = config.store();
        tracing::info!(version, %address, upstream = upstreams(config), %store, "listening");
    } else {
        // The gateway serves whether or not anyone reads this.
        let _ = io::stdout().write_all(banner(config, address).as_bytes());
    }
}

fn warn_of_risks(config: &Config, address: SocketAddr) {
    if config.tls.cert.is_none() && !address.ip().to_canonical().is_loopback() {
        tracing::warn!(
            "the listener is plain HTTP and not on loopback: keys and prompts cross the network unencrypted; see [tls]"
        );
    }
    if let Some(notice) = node::capture_notice(config) {
        tracing::warn!("capture is on: {notice}");
    }
    if let Audience::Anonymous = audience(config) {
        tracing::warn!(
            "access.anonymous is set: whoever reaches {address} can spend the upstreams' own keys"
        );
    }
}

fn upstreams(config: &Config) -> String {
    config.upstreams.iter().map(|it| it.url.to_string()).collect::<Vec<_>>().join(", ")
}

fn audience(config: &Config) -> Audience {
    if !config.has_upstream_key() {
        Audience::Forwarding
    } else if config.access.anonymous {
        Audience::Anonymous
    } else {
        Audience::KeyHolders
    }
}

pub fn stop_signals() -> io::Result<impl Stream<Item = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(stream::select(
        stream::poll_fn(move |context| terminate.poll_recv(context)),
        stream::poll_fn(move |context| interrupt.poll_recv(context)),
    ))
}

/// The address by which this machine reaches a listener bound to `address`.
pub fn reachable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        (Ipv4Addr::LOCALHOST, address.port()).into()
    } else {
        address
    }
}

fn banner(config: &Config, address: SocketAddr) -> String {
    let scheme = if config.tls.cert.is_some() { "https" } else { "http" };
    let key = match audience(config) {
        Audience::KeyHolders => {
            "give it a gateway key from `steadygate keys create NAME` as its API key"
        }
        _ => "leave the agent's key as it is",
    };

    format!(
        "steadygate {version}\n  listening  {scheme}://{address}\n  upstream   {upstreams}\n  store      {store}\n  \
        dashboard  {origin}/admin/\n{capture}\n\
        Point an agent at it, and {key}:\n  \
        export OPENAI_BASE_URL={origin}/v1 OPENAI_API_BASE={origin}/v1 ANTHROPIC_BASE_URL={origin}\n\n",
        version = env!("CARGO_PKG_VERSION"),
        upstreams = upstreams(config),
        store = config.store(),
        capture = node::capture_notice(config)
            .map(|it| format!("  capture    on: {it}\n"))
            .unwrap_or_default(),
        origin = format_args!("{scheme}://{}", reachable(address)),
    )
}
