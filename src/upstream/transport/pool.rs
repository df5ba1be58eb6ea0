//! The open connections to one upstream.

use std::future::poll_fn;
use std::mem::{self, MaybeUninit};
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use hyper::rt::{Read, ReadBuf};
use parking_lot::{Mutex, MutexGuard};
use tokio::task::coop::unconstrained;
use tokio::time::{Instant, sleep};

use super::connection::{self, ConnectionRoute, UpstreamConnection};
use super::http2::SharedConnection;

const MAX_IDLE: usize = 4096;
const MAX_IDLE_TIME: Duration = Duration::from_secs(90);
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

/// The connections to one upstream that can take another request.
#[derive(Debug)]
pub struct Pool {
    pub(super) route: ConnectionRoute,
    connections: Mutex<Connections>,
}

/// A pool's connections, each with the time when it was last used.
#[derive(Debug, Default)]
struct Connections {
    idle: Vec<(UpstreamConnection, Instant)>,
    shared: Vec<(Arc<SharedConnection>, Instant)>,
    has_sweeper: bool,
}

impl Pool {
    pub fn new(route: ConnectionRoute) -> Arc<Self> {
        Arc::new(Self { route, connections: Mutex::default() })
    }

    /// The one that was used last, which is the least likely to be closing.
    pub(super) fn take_idle(&self) -> Option<UpstreamConnection> {
        loop {
            let (mut connection, _) = self.connections.lock().idle.pop()?;
            if is_quiet(&mut connection) {
                return Some(connection);
            }
        }
    }

    pub(super) fn put_idle(self: &Arc<Self>, connection: UpstreamConnection) {
        let idle = &mut self.lock_with_sweeper().idle;
        if idle.len() < MAX_IDLE && !connection::are_scarce() {
            idle.push((UpstreamConnection { is_reused: true, ..connection }, Instant::now()));
        }
    }

    pub(super) fn find_shared(&self) -> Option<Arc<SharedConnection>> {
        let mut connections = self.connections.lock();
        let (shared, used_at) = connections.shared.iter_mut().find(|(it, _)| it.has_room())?;
        *used_at = Instant::now();
        Some(Arc::clone(shared))
    }

    /// Calls that began together have each opened one, so this gives an earlier one if it has room.
    pub(super) fn share(self: &Arc<Self>, new: Arc<SharedConnection>) -> Arc<SharedConnection> {
        self.find_shared().unwrap_or_else(|| {
            self.lock_with_sweeper().shared.push((Arc::clone(&new), Instant::now()));
            new
        })
    }

    /// Locks the connections in order to add one, and starts the task that closes unused ones.
    fn lock_with_sweeper(self: &Arc<Self>) -> MutexGuard<'_, Connections> {
        let mut connections = self.connections.lock();
        if !mem::replace(&mut connections.has_sweeper, true) {
            tokio::spawn(sweep(Arc::downgrade(self)));
        }
        connections
    }
}

/// Calls that are still on a shared connection keep it open.
async fn sweep(pool: Weak<Pool>) {
    loop {
        sleep(SWEEP_INTERVAL).await;
        let Some(pool) = pool.upgrade() else { return };
        let Connections { idle, shared, .. } = &mut *pool.connections.lock();
        // Another upstream may be waiting for a socket.
        let max_idle_time = if connection::are_scarce() { Duration::ZERO } else { MAX_IDLE_TIME };
        idle.retain_mut(|(connection, used_at)| {
            used_at.elapsed() < max_idle_time && is_quiet(connection)
        });
        shared.retain(|(shared, used_at)| used_at.elapsed() < max_idle_time && shared.is_open());
    }
}

/// Between requests, anything that can be read is a close or a fault.
fn is_quiet(connection: &mut UpstreamConnection) -> bool {
    let mut room = [MaybeUninit::uninit()];
    let read = poll_fn(|context| {
        Pin::new(&mut connection.socket).poll_read(context, ReadBuf::uninit(&mut room).unfilled())
    });
    // Once a task has had its share of reads, tokio would have every socket seem quiet.
    unconstrained(read).now_or_never().is_none()
}
