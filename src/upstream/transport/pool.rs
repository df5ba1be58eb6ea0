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

use super::http2::SharedConnection;
use super::link::{self, ConnectionRoute, UpstreamConnection};

const MAX_IDLE: usize = 4096;
const MAX_IDLE_TIME: Duration = Duration::from_secs(90);
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Pool {
    pub(super) route: ConnectionRoute,
    connections: Mutex<Connections>,
}

/// Each with when it was last used.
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
            let (mut link, _) = self.connections.lock().idle.pop()?;
            if is_quiet(&mut link) {
                return Some(link);
            }
        }
    }

    pub(super) fn put_idle(self: &Arc<Self>, link: UpstreamConnection) {
        let idle = &mut self.swept().idle;
        if idle.len() < MAX_IDLE && !link::are_scarce() {
            idle.push((UpstreamConnection { is_reused: true, ..link }, Instant::now()));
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
            self.swept().shared.push((Arc::clone(&new), Instant::now()));
            new
        })
    }

    /// For adding one, which must some day be closed.
    fn swept(self: &Arc<Self>) -> MutexGuard<'_, Connections> {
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
        let max_idle_time = if link::are_scarce() { Duration::ZERO } else { MAX_IDLE_TIME };
        idle.retain_mut(|(link, used_at)| used_at.elapsed() < max_idle_time && is_quiet(link));
        shared.retain(|(shared, used_at)| used_at.elapsed() < max_idle_time && shared.is_open());
    }
}

/// Between requests, anything that can be read is a close or a fault.
fn is_quiet(link: &mut UpstreamConnection) -> bool {
    let mut room = [MaybeUninit::uninit()];
    let read = poll_fn(|context| {
        Pin::new(&mut link.socket).poll_read(context, ReadBuf::uninit(&mut room).unfilled())
    });
    // Once a task has had its share of reads, tokio would have every socket seem quiet.
    unconstrained(read).now_or_never().is_none()
}
