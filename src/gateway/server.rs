//! Accepts connections until told to stop, and then drains them.
//!
//! Shutdown has three stages, each with its own token:
//!
//! 1. `draining`: answers carry `Connection: close`. The listener closes after the drain delay.
//! 2. `closing`: each connection closes once it has been idle for a moment, and calls in flight get the shutdown timeout.
//! 3. [`Shutdown::cut_off`]: the calls that are left write their records, and end in an error.

mod capped_reads;
mod connection;
mod tls;

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::handler::Handler;
use futures_util::{Stream, StreamExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::connection::ConnectionContext;
pub use self::tls::{TlsError, TlsSettings};
use super::handle::GatewayHandle;
use super::shutdown::Shutdown;
use crate::open_files;

/// The pause after a failed accept, which mostly means that no file descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// How many connections beyond the limit are told so at once. Any further ones are just closed.
const MAX_REFUSALS: usize = 16;

/// How long calls that were cut off get to write their records and send their errors.
const CUT_OFF_GRACE: Duration = Duration::from_secs(2);

/// Serves `own_routes`, and passes all else to the gateway. The first of `signals` cancels `draining`
/// and begins to stop; a second ends the waiting. Returns once every call has written its record.
pub async fn serve(
    listener: TcpListener,
    own_routes: Router,
    handle: GatewayHandle,
    signals: impl Stream<Item = ()>,
    draining: CancellationToken,
) {
    let router = own_routes.fallback_service(GatewayHandle::answer.with_state(handle.clone()));
    let mut server = Server {
        handle,
        router,
        draining,
        closing: CancellationToken::new(),
        connections: JoinSet::new(),
        max_connections: open_files::max_connections(),
        refusals: JoinSet::new(),
        refused: 0,
    };

    let mut signals = pin!(signals);
    server.accept_until(&listener, signals.next()).await;

    server.draining.cancel();
    let gateway = server.handle.current();
    let timeouts = gateway.upstreams.timeouts;
    tracing::info!("stopping: calls in flight get {}, or until the next signal", timeouts.shutdown);
    let got_second_signal = server
        .accept_until(&listener, timeout(timeouts.drain_delay.0, signals.next()))
        .await
        .is_ok();
    server.close_listener(listener);
    server.closing.cancel();

    if !got_second_signal {
        tokio::select! {
            () = server.join_connections() => {}
            _ = timeout(timeouts.shutdown.0, signals.next()) => {}
        }
    }

    let Shutdown { cut_off, tasks } = &gateway.metering.shutdown;
    cut_off.cancel();
    let _ = timeout(CUT_OFF_GRACE, server.join_connections()).await;
    server.connections.shutdown().await;
    server.refusals.shutdown().await;
    tasks.close();
    tasks.wait().await;
}

/// The open connections, and the limit on them.
struct Server {
    handle: GatewayHandle,
    router: Router,
    draining: CancellationToken,
    closing: CancellationToken,
    connections: JoinSet<()>,
    max_connections: usize,
    /// Tasks that send a 503 to connections over the limit.
    refusals: JoinSet<()>,
    refused: u64,
}

impl Server {
    async fn accept_until<T>(
        &mut self,
        listener: &TcpListener,
        stop: impl Future<Output = T>,
    ) -> T {
        let mut stop = pin!(stop);
        loop {
            tokio::select! {
                stopped = &mut stop => return stopped,
                Some(_) = self.connections.join_next() => {}
                accepted = listener.accept() => match accepted {
                    Ok((socket, _)) => self.spawn_connection(socket),
                    Err(cause) => {
                        tracing::error!(%cause, "cannot accept a connection");
                        sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
    }

    /// Accepts the pending connections and then closes the listener, which would reset them.
    fn close_listener(&mut self, listener: TcpListener) {
        let Ok(listener) = listener.into_std() else { return };
        while let Ok((socket, _)) = listener.accept() {
            let socket = socket.set_nonblocking(true).and_then(|()| TcpStream::from_std(socket));
            if let Ok(socket) = socket {
                self.spawn_connection(socket);
            }
        }
    }

    fn spawn_connection(&mut self, socket: TcpStream) {
        let gateway = self.handle.current();
        let tls = gateway.tls.clone().map(Into::into);

        while self.connections.try_join_next().is_some() {}
        if self.connections.len() >= self.max_connections {
            gateway.metering.telemetry.metrics.count_refusal("too_many_connections");
            return self.reject_over_limit(socket, tls);
        }

        let context = ConnectionContext {
            handle: self.handle.clone(),
            router: self.router.clone(),
            limits: gateway.upstreams.limits,
            draining: self.draining.child_token(),
            closing: self.closing.child_token(),
            answers: TaskTracker::new(),
        };
        self.connections.spawn(connection::serve(socket, tls, context));
    }

    fn reject_over_limit(&mut self, socket: TcpStream, tls: Option<TlsAcceptor>) {
        let limit = self.max_connections;
        self.refused += 1;
        if self.refused.is_power_of_two() {
            tracing::warn!(
                refused = self.refused,
                "over {limit} connections: raise the limit on open files"
            );
        }

        while self.refusals.try_join_next().is_some() {}
        if self.refusals.len() < MAX_REFUSALS {
            self.refusals.spawn(connection::send_too_many_connections(socket, tls, limit));
        }
    }

    async fn join_connections(&mut self) {
        while self.connections.join_next().await.is_some() {}
    }
}
