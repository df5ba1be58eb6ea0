//! Responses that the upstream goes on with after their calls have returned. Each stays charged at
//! its ceiling until a client fetches it finished, and is then recorded, once.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::metered_call::MeteredCall;
use crate::ledger::Outcome;
use crate::wire::StoredResponse;

/// After this long, or beyond this many, the ceiling is recorded as an estimate.
const MAX_WAIT: Duration = Duration::from_hours(2);
const MAX_PENDING: usize = 10_000;

/// The key of a background response: its owner and its id.
pub type ResponseKey = (String, String);

/// The calls whose responses are still running in the background.
#[derive(Debug, Default)]
pub struct BackgroundResponses(Mutex<HashMap<ResponseKey, PendingResponse>>);

/// A call whose record waits for its background response.
#[derive(Debug)]
struct PendingResponse {
    call: Arc<MeteredCall>,
    outcome: Outcome,
    _stops_timer: DropGuard,
}

impl PendingResponse {
    fn settle(self) {
        self.call.metering.ledger.add_record(self.call.close(self.outcome));
    }
}

impl BackgroundResponses {
    /// Takes over the settling of `call`.
    pub(super) fn track(
        self: &Arc<Self>,
        key: ResponseKey,
        call: &Arc<MeteredCall>,
        outcome: Outcome,
    ) {
        let shutdown = &call.metering.shutdown;
        let timer = shutdown.cut_off.child_token();
        let pending = PendingResponse {
            call: Arc::clone(call),
            outcome,
            _stops_timer: timer.clone().drop_guard(),
        };

        let displaced = {
            let mut all = self.0.lock();
            if all.len() >= MAX_PENDING { Some(pending) } else { all.insert(key.clone(), pending) }
        };
        displaced.into_iter().for_each(PendingResponse::settle);
        shutdown.tasks.spawn(Arc::clone(self).expire(key, Arc::clone(call), timer));
    }

    async fn expire(
        self: Arc<Self>,
        key: ResponseKey,
        call: Arc<MeteredCall>,
        timer: CancellationToken,
    ) {
        let _ = timeout(MAX_WAIT, timer.cancelled()).await;
        let expired = {
            let mut all = self.0.lock();
            let is_pending = all.get(&key).is_some_and(|it| Arc::ptr_eq(&it.call, &call));
            is_pending.then(|| all.remove(&key)).flatten()
        };
        expired.into_iter().for_each(PendingResponse::settle);
    }

    pub fn has(&self, key: &ResponseKey) -> bool {
        self.0.lock().contains_key(key)
    }

    /// Passes on a fetch of the response. The piece that shows it finished waits for its record.
    pub fn watch<S: Stream<Item = io::Result<Bytes>>>(
        self: &Arc<Self>,
        key: ResponseKey,
        mut response: StoredResponse,
        pieces: S,
    ) -> impl Stream<Item = io::Result<Bytes>> + use<S> {
        let all = Arc::clone(self);
        pieces.map(move |piece| {
            let finished = piece.as_ref().ok().and_then(|piece| response.feed(piece));
            let pending = finished.as_ref().and_then(|_| all.0.lock().remove(&key));
            if let Some((pending, progress)) = pending.zip(finished) {
                pending.call.builder().advance(&progress);
                pending.settle();
            }
            piece
        })
    }
}
