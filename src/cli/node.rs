//! Puts a gateway together, for `serve` and for `run`, and takes it apart again.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::task::AbortOnDropHandle;
use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use super::Error;
use crate::access::{Access, Audience, Tokens};
use crate::alerts::{Alerts, Courier};
use crate::budget::Budgets;
use crate::config::{Config, TOKEN_VARIABLES, secret};
use crate::gateway::{Gateway, Run};
use crate::ledger::Ledger;
use crate::pricing::Pricing;
use crate::upstream::{SetupError, Upstreams};

/// A fleet of agents connects all at once; the kernel lowers this to its own maximum.
const BACKLOG: u32 = 4096;

const MAX_UNWRITTEN_LOG_LINES: usize = 8192;

pub struct Node {
    pub gateway: Arc<Gateway>,
    pub access: Arc<Access>,
    pub budgets: Arc<Budgets>,
    pub ledger: Ledger,
    courier: Option<Courier>,
    pruning: Option<AbortOnDropHandle<()>>,
}

impl Node {
    pub async fn start(
        config: &Config,
        address: SocketAddr,
        audience: Audience,
        run: Option<Arc<Run>>,
    ) -> Result<Self, Error> {
        // Listening turns a file size limit from a death into a write error, as a full disk is.
        drop(signal(SignalKind::from_raw(signal_hook::consts::SIGXFSZ))?);
        let ledger = Ledger::open(&config.data_dir, address).await?;
        let store = ledger.store();
        let (alerts, courier) = Alerts::start(&config.alerts, store)
            .map_err(|cause| SetupError::Https(cause.to_string()))?;
        let upstreams = Upstreams::new(
            &config.upstreams,
            config.retry,
            config.timeouts,
            config.limits,
            &alerts,
        )?;
        let pricing = Pricing::new(config.prices.clone(), store.price_lists().await?);
        tokio::task::spawn_blocking(Pricing::warm_up);
        let pruning = config
            .retention
            .requests
            .map(|age| AbortOnDropHandle::new(tokio::spawn(store.clone().keep_pruned(age))));

        let access = Arc::new(Access::new(
            address,
            audience,
            Tokens::new(TOKEN_VARIABLES.map(secret)),
            &ledger,
        ));
        let budgets = Budgets::new(config.budget, ledger.clone(), alerts);
        let gateway = Gateway::new(
            Arc::clone(&access),
            config.rules.clone(),
            pricing,
            Arc::clone(&budgets),
            upstreams,
            ledger.clone(),
            run,
        );
        Ok(Self { gateway, access, budgets, ledger, courier, pruning })
    }

    /// Once the gateway has stopped serving.
    pub async fn stop(self) -> Result<(), Error> {
        if let Some(pruning) = self.pruning {
            pruning.abort();
            let _ = pruning.await;
        }
        if let Some(courier) = self.courier {
            courier.finish().await;
        }
        match self.ledger.close().await {
            0 => Ok(()),
            lost => Err(Error::LostRecords(lost)),
        }
    }
}

pub fn listen(address: SocketAddr) -> Result<TcpListener, Error> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    bind().map_err(|cause| Error::Listen { address, cause })
}

/// On a thread of its own, which drops lines sooner than let a stuck terminal stall calls.
pub fn start_log(level: Level) -> WorkerGuard {
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_UNWRITTEN_LOG_LINES)
        .finish(io::stderr());
    tracing_subscriber::registry()
        .with(fmt::layer().with_writer(writer).with_target(false))
        .with(Targets::new().with_target("steadygate", level))
        .init();
    guard
}
