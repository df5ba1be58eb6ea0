//! Joins the pieces of a body that arrived together.
//!
//! The HTTP client hands on one chunk at a time, though one read of its socket may have brought
//! hundreds, and each would leave in a write of its own. Whether another is at hand shows only
//! after the connection's task has had a turn, and only a task of our own can be sure to give it one.

use std::future::poll_fn;
use std::task::Poll;
use std::{io, mem};

use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::Body;

/// Also all that is read ahead of a slow client.
const MAX_LEN: usize = 32 << 10;

type Piece = io::Result<Bytes>;

impl Body {
    pub fn gathered(self) -> Self {
        let (sender, mut receiver) = mpsc::channel(1);
        let task = AbortOnDropHandle::new(tokio::spawn(self.pump(sender)));
        let pieces = stream::poll_fn(move |context| {
            // Dropping the body ends the task, and so closes the connection.
            let _ = &task;
            receiver.poll_recv(context)
        });
        Self(pieces.boxed())
    }

    async fn pump(mut self, sender: mpsc::Sender<Piece>) -> Option<()> {
        let mut failure = None;
        loop {
            let turn = sender.reserve().await.ok()?;
            let first = match failure.take() {
                None => self.0.next().await?,
                Some(cause) => Err(cause),
            };
            let Ok(first) = first else {
                turn.send(first);
                return None;
            };
            let (mut joined, mut has_ended) = (BytesMut::new(), false);
            while failure.is_none() && !has_ended && joined.len().max(first.len()) < MAX_LEN {
                match self.next_at_hand().await {
                    Poll::Ready(Some(Ok(piece))) if joined.is_empty() => {
                        joined.extend([first.clone(), piece]);
                    }
                    Poll::Ready(Some(Ok(piece))) => joined.extend_from_slice(&piece),
                    Poll::Ready(Some(Err(cause))) => failure = Some(cause),
                    Poll::Ready(None) => has_ended = true,
                    Poll::Pending => break,
                }
            }
            turn.send(Ok(if joined.is_empty() { first } else { joined.freeze() }));
            if has_ended {
                return None;
            }
        }
    }

    /// tokio's `yield_now` would wait for the network too, at the price of a system call.
    async fn next_at_hand(&mut self) -> Poll<Option<Piece>> {
        let mut has_yielded = false;
        poll_fn(|context| {
            let next = self.0.poll_next_unpin(context);
            if next.is_ready() || mem::replace(&mut has_yielded, true) {
                return Poll::Ready(next);
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
        .await
    }
}
