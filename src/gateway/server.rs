//! Accepts connections until told to stop, and then drains them.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::handler::Handler;
use futures_util::{Stream, StreamExt};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::{Gateway, connection};
use crate::upstream::Limits;

/// After a failed accept, which mostly means that no file descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// For calls that were cut off to write their records and send their errors.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<TlsAcceptor>,
}

/// Serves `own_routes`, and passes all else to `gateway`. The first of `signals` cancels `draining`
/// and begins to stop; a second ends the waiting. Returns once every call has queued its record.
pub async fn serve(
    listener: Listener,
    own_routes: Router,
    gateway: Arc<Gateway>,
    signals: impl Stream<Item = ()>,
    draining: CancellationToken,
) {
    let router = own_routes.fallback_service(Gateway::handle.with_state(Arc::clone(&gateway)));
    let (timeouts, closing) = (gateway.upstreams.timeouts, CancellationToken::new());
    let mut server = Server {
        listener,
        router,
        limits: gateway.upstreams.limits,
        closing: closing.clone(),
        connections: JoinSet::new(),
    };
    let mut signals = pin!(signals);
    server.accept_until(signals.next()).await;

    draining.cancel();
    tracing::info!("stopping: calls in flight get {}, or until the next signal", timeouts.shutdown);
    let is_hurried =
        server.accept_until(timeout(timeouts.drain_delay.0, signals.next())).await.is_ok();
    let Server { listener, mut connections, .. } = server;
    drop(listener);
    closing.cancel();
    if !is_hurried {
        tokio::select! {
            () = all_ended(&mut connections) => {}
            _ = timeout(timeouts.shutdown.0, signals.next()) => {}
        }
    }

    gateway.cut_off.cancel();
    let _ = timeout(LAST_WORDS, all_ended(&mut connections)).await;
    connections.shutdown().await;
    gateway.price_lists.close().await;
}

async fn all_ended(connections: &mut JoinSet<()>) {
    while connections.join_next().await.is_some() {}
}

struct Server {
    listener: Listener,
    router: Router,
    limits: Limits,
    /// Tells connections to close after their current call.
    closing: CancellationToken,
    connections: JoinSet<()>,
}

impl Server {
    async fn accept_until<T>(&mut self, stop: impl Future<Output = T>) -> T {
        let mut stop = pin!(stop);
        loop {
            tokio::select! {
                stopped = &mut stop => return stopped,
                Some(_) = self.connections.join_next() => {}
                accepted = self.listener.socket.accept() => match accepted {
                    Ok((socket, _)) => {
                        let (router, closing) = (self.router.clone(), self.closing.child_token());
                        let tls = self.listener.tls.clone();
                        self.connections.spawn(connection::serve(socket, tls, router, self.limits, closing));
                    }
                    Err(cause) => {
                        tracing::error!(%cause, "cannot accept a connection");
                        sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
    }
}
