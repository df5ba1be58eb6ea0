//! Accepts connections until told to stop.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::handler::Handler;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::Gateway;

/// After a failed accept, which mostly means that no file descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves `own_routes`, and passes all else to `gateway`. Returns once every call has its record.
pub async fn serve(
    listener: TcpListener,
    own_routes: Router,
    gateway: Arc<Gateway>,
    stop: impl Future<Output = ()>,
) {
    let router = own_routes.fallback_service(Gateway::handle.with_state(Arc::clone(&gateway)));
    let mut connections = JoinSet::new();
    let mut stop = pin!(stop);
    loop {
        tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((socket, _)) => {
                    // Without it, events only arrive later.
                    let _ = socket.set_nodelay(true);
                    let service = TowerToHyperService::new(router.clone());
                    connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
                }
                Err(cause) => {
                    tracing::error!(%cause, "cannot accept a connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
    gateway.is_stopping.store(true, Ordering::Relaxed);
    connections.shutdown().await;
    gateway.ledger.close().await;
}
