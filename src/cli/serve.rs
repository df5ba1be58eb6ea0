//! `steadygate serve`

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use futures_util::{Stream, stream};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;

use super::Error;
use super::node::{self, Node};
use crate::access::Audience;
use crate::admin;
use crate::config::Config;
use crate::gateway::{self, Listener};
use crate::ledger::Store;

pub async fn run(config: Config) -> Result<(), Error> {
    let _log = node::start_log(Level::INFO);
    // Each open stream takes two descriptors. Where this fails, the old limit still serves.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let signals = stop_signals()?;
    let listener = Listener { tls: config.tls.acceptor()?, socket: node::listen(config.listen.0)? };
    let address = listener.socket.local_addr()?;
    let node = Node::start(&config, address, audience(&config), None).await?;

    // The gateway serves whether or not anyone reads this.
    let _ = io::stdout().write_all(banner(&config, address).as_bytes());
    if listener.tls.is_none() && !address.ip().to_canonical().is_loopback() {
        tracing::warn!(
            "the listener is plain HTTP and not on loopback: keys and prompts cross the network unencrypted; see [tls]"
        );
    }
    if let Audience::Anonymous = audience(&config) {
        tracing::warn!(
            "access.anonymous is set: whoever reaches {address} can spend the upstreams' own keys"
        );
    }

    let draining = CancellationToken::new();
    let own_routes = admin::routes(
        Arc::clone(&node.access),
        Arc::clone(&node.budgets),
        node.ledger.clone(),
        draining.clone(),
    );
    gateway::serve(listener, own_routes, Arc::clone(&node.gateway), signals, draining).await;
    let stopped = node.stop().await;
    // Idle upstream connections are tasks too. Any beyond those would be a leak.
    let tasks_left = tokio::runtime::Handle::current().metrics().num_alive_tasks();
    tracing::info!(tasks_left, "stopped");
    stopped
}

fn audience(config: &Config) -> Audience {
    match (config.has_upstream_key(), config.access.anonymous) {
        (false, _) => Audience::Forwarding,
        (true, true) => Audience::Anonymous,
        (true, false) => Audience::KeyHolders,
    }
}

fn stop_signals() -> io::Result<impl Stream<Item = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(stream::select(
        stream::poll_fn(move |context| terminate.poll_recv(context)),
        stream::poll_fn(move |context| interrupt.poll_recv(context)),
    ))
}

fn banner(config: &Config, address: SocketAddr) -> String {
    let reachable = if address.ip().is_unspecified() {
        (Ipv4Addr::LOCALHOST, address.port()).into()
    } else {
        address
    };
    let scheme = if config.tls.cert.is_some() { "https" } else { "http" };
    let key = match audience(config) {
        Audience::KeyHolders => "give it a key from `steadygate keys create NAME`",
        _ => "leave the agent's key as it is",
    };
    let upstreams: Vec<String> = config.upstreams.iter().map(|it| it.url.to_string()).collect();
    format!(
        "steadygate {version}\n  listening  {scheme}://{address}\n  upstream   {upstreams}\n  store      {store}\n\n\
        Point an agent at it, and {key}:\n  \
        export OPENAI_BASE_URL={origin}/v1 OPENAI_API_BASE={origin}/v1 ANTHROPIC_BASE_URL={origin}\n\n",
        version = env!("CARGO_PKG_VERSION"),
        upstreams = upstreams.join(", "),
        store = Store::path_in(&config.data_dir).display(),
        origin = format_args!("{scheme}://{reachable}"),
    )
}
