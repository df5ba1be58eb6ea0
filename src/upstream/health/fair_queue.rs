//! A queue that takes owners in turn, and each owner's sessions in turn.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// The hashes of a call's owner and session, by which a [`FairQueue`] takes turns.
#[derive(Clone, Copy, Debug, Default)]
pub struct FairnessKey {
    pub owner: u64,
    pub session: u64,
}

/// A queue that is round-robin between owners, and between each owner's sessions.
///
/// Only the call at its front waits for anything else, so a long queue costs no more than a short one.
#[derive(Debug, Default)]
pub struct FairQueue(Mutex<QueueState>);

/// The mutable part of a [`FairQueue`].
#[derive(Debug, Default)]
struct QueueState {
    /// By owner, session and ticket. The call at the front is not among them.
    waiting: RoundRobin<RoundRobin<BTreeMap<u64, Arc<Notify>>>>,
    front: Option<u64>,
    tickets: u64,
}

/// A call's place in a [`FairQueue`]. Dropping it leaves the queue.
#[derive(Debug)]
pub struct QueueTicket<'q> {
    queue: &'q FairQueue,
    key: FairnessKey,
    ticket: u64,
}

impl FairQueue {
    pub fn is_empty(&self) -> bool {
        self.0.lock().front.is_none()
    }

    /// Joins the queue, and waits until the call is at its front.
    pub async fn reach_front(&self, key: FairnessKey) -> QueueTicket<'_> {
        let wakeup = Arc::new(Notify::new());
        let place = {
            let mut state = self.0.lock();
            state.tickets += 1;
            let ticket = state.tickets;
            let session = state.waiting.entry(key.owner).entry(key.session);
            session.insert(ticket, Arc::clone(&wakeup));
            if state.front.is_none() {
                state.advance();
            }
            QueueTicket { queue: self, key, ticket }
        };

        wakeup.notified().await;
        place
    }
}

impl Drop for QueueTicket<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.0.lock();
        if state.front == Some(self.ticket) {
            state.advance();
        } else {
            state.remove(self.key, self.ticket);
        }
    }
}

impl QueueState {
    fn advance(&mut self) {
        let next = self.waiting.rotate().and_then(|(owner, sessions)| {
            let (session, calls) = sessions.rotate()?;
            let (ticket, wakeup) = calls.first_key_value()?;
            wakeup.notify_one();
            Some((FairnessKey { owner, session }, *ticket))
        });

        self.front = next.map(|(_, ticket)| ticket);
        if let Some((key, ticket)) = next {
            self.remove(key, ticket);
        }
    }

    fn remove(&mut self, key: FairnessKey, ticket: u64) {
        let sessions = self.waiting.entry(key.owner);
        let calls = sessions.entry(key.session);
        calls.remove(&ticket);
        if calls.is_empty() {
            sessions.remove(key.session);
        }
        if sessions.order.is_empty() {
            self.waiting.remove(key.owner);
        }
    }
}

/// A map whose keys take turns.
#[derive(Debug, Default)]
struct RoundRobin<T> {
    /// From a position to the key that has it.
    order: BTreeMap<u64, u64>,
    members: HashMap<u64, (u64, T)>,
    positions: u64,
}

impl<T: Default> RoundRobin<T> {
    /// A new key joins at the back.
    fn entry(&mut self, key: u64) -> &mut T {
        let (_, member) = self.members.entry(key).or_insert_with(|| {
            self.positions += 1;
            self.order.insert(self.positions, key);
            (self.positions, T::default())
        });
        member
    }

    /// Gives the first, which moves to the back.
    fn rotate(&mut self) -> Option<(u64, &mut T)> {
        let (_, key) = self.order.pop_first()?;
        let (position, member) = self.members.get_mut(&key)?;
        self.positions += 1;
        *position = self.positions;
        self.order.insert(self.positions, key);
        Some((key, member))
    }

    fn remove(&mut self, key: u64) {
        if let Some((position, _)) = self.members.remove(&key) {
            self.order.remove(&position);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn owners_take_turns_and_so_do_their_sessions_and_a_call_that_leaves_is_skipped() {
        let queue = FairQueue::default();
        let mut front = queue.reach_front(FairnessKey::default()).now_or_never();
        let calls = ["a1", "a1", "a1", "a2", "a2", "b1", "b1", "c1"];
        let join = |call: &'static str| {
            let [owner, session] = [0, 1].map(|at| call.as_bytes()[at].into());
            let mut place = Box::pin(queue.reach_front(FairnessKey { owner, session }));
            assert!(place.as_mut().now_or_never().is_none());
            (call, place)
        };
        let mut waiting: Vec<_> = calls.into_iter().map(join).collect();
        waiting.pop();

        let mut order = Vec::new();
        while front.take().is_some() {
            waiting.retain_mut(|(call, place)| {
                let Some(place) = place.as_mut().now_or_never() else { return true };
                order.push(*call);
                front = Some(place);
                false
            });
        }

        assert_eq!(order, ["a1", "b1", "a2", "b1", "a1", "a2", "a1"]);
        assert!(queue.is_empty() && queue.0.lock().waiting.members.is_empty());
    }
}
