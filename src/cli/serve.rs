//! `steadygate serve`

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use futures_util::{Stream, stream};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use super::Error;
use crate::access::Access;
use crate::admin;
use crate::config::{Config, TOKEN_VARIABLES, secret};
use crate::gateway::{self, Gateway};
use crate::ledger::{Ledger, Store};
use crate::pricing::Pricing;
use crate::upstream::Upstreams;

/// A fleet of agents connects all at once; the kernel lowers this to its own maximum.
const BACKLOG: u32 = 4096;

/// The same number on Linux and macOS.
const SIGXFSZ: i32 = 25;

const MAX_UNWRITTEN_LOG_LINES: usize = 8192;

pub async fn run(config: Config) -> Result<(), Error> {
    let _log = start_log();
    // Each open stream takes two descriptors. Where this fails, the old limit still serves.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let signals = stop_signals()?;
    let listener = listen(config.listen.0)
        .map_err(|cause| Error::Listen { address: config.listen.0, cause })?;
    let address = listener.local_addr()?;
    let upstreams =
        Upstreams::new(&config.upstreams, config.retry, config.timeouts, config.limits)?;
    let ledger = Ledger::open(&config.data_dir).await?;
    tokio::task::spawn_blocking(Pricing::warm_up);

    // The gateway serves whether or not anyone reads this.
    let _ = io::stdout().write_all(banner(&config, address).as_bytes());
    if !address.ip().to_canonical().is_loopback() {
        tracing::warn!(
            "the listener is plain HTTP and not on loopback: keys and prompts cross the network unencrypted"
        );
    }
    if upstreams.have_own_key() {
        tracing::warn!(
            "access.anonymous is set: whoever reaches {address} can spend the upstreams' own keys"
        );
    }

    let tokens: Vec<String> = TOKEN_VARIABLES.into_iter().filter_map(secret).collect();
    let access = Arc::new(Access::new(address, ledger.salt(), &tokens));
    let draining = CancellationToken::new();
    let own_routes = admin::routes(Arc::clone(&access), ledger.clone(), draining.clone());
    let gateway =
        Gateway::new(access, config.rules, Pricing::new(config.prices), upstreams, ledger.clone());
    gateway::serve(listener, own_routes, gateway, signals, draining).await;
    let lost = ledger.close().await;
    // Idle upstream connections are tasks too. Any beyond those would be a leak.
    let tasks_left = tokio::runtime::Handle::current().metrics().num_alive_tasks();
    tracing::info!(tasks_left, "stopped");
    if lost > 0 { Err(Error::LostRecords(lost)) } else { Ok(()) }
}

/// On a thread of its own, which drops lines sooner than let a stuck terminal stall calls.
fn start_log() -> WorkerGuard {
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_UNWRITTEN_LOG_LINES)
        .finish(io::stderr());
    let own_lines = Targets::new().with_target("steadygate", tracing::Level::INFO);
    tracing_subscriber::registry()
        .with(fmt::layer().with_writer(writer).with_target(false))
        .with(own_lines)
        .init();
    guard
}

fn stop_signals() -> io::Result<impl Stream<Item = ()>> {
    // Listening turns a file size limit from a death into a write error, as a full disk is.
    drop(signal(SignalKind::from_raw(SIGXFSZ))?);
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(stream::select(
        stream::poll_fn(move |context| terminate.poll_recv(context)),
        stream::poll_fn(move |context| interrupt.poll_recv(context)),
    ))
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn banner(config: &Config, address: SocketAddr) -> String {
    let reachable = if address.ip().is_unspecified() {
        (Ipv4Addr::LOCALHOST, address.port()).into()
    } else {
        address
    };
    let upstreams: Vec<String> = config.upstreams.iter().map(|it| it.url.to_string()).collect();
    format!(
        "steadygate {version}\n  listening  http://{address}\n  upstream   {upstreams}\n  store      {store}\n\n\
        Point an agent at it, and leave the agent's key as it is:\n  \
        export OPENAI_BASE_URL=http://{reachable}/v1 OPENAI_API_BASE=http://{reachable}/v1 \
        ANTHROPIC_BASE_URL=http://{reachable}\n\n",
        version = env!("CARGO_PKG_VERSION"),
        upstreams = upstreams.join(", "),
        store = Store::path_in(&config.data_dir).display(),
    )
}
