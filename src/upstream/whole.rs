//! An answer that is not streamed. It commits once it is whole, parses and holds no error.

use bytes::Bytes;
use tokio::time::{Instant, timeout, timeout_at};

use super::Upstreams;
use super::attempt::Failed;
use super::body::Body;
use super::buffers::Pile;
use super::failure::Failure;
use crate::wire::{Dialect, Progress, WholeAnswer, read_whole};

impl Upstreams {
    pub(super) async fn hold_whole(
        &self,
        dialect: &dyn Dialect,
        body: Body,
        first_token: Instant,
    ) -> Result<(Bytes, Progress), Box<Failed>> {
        let answer = self.read_to_end(body, first_token).await?;
        match read_whole(dialect, &answer) {
            WholeAnswer::Good(progress) => Ok((answer, progress)),
            WholeAnswer::HoldsError(error, progress) => {
                Err(Failed::after(progress, Failure::InBand(error)))
            }
            WholeAnswer::Unreadable if answer.trim_ascii().is_empty() => Err(Failure::Empty.into()),
            WholeAnswer::Unreadable => Err(Failure::Unreadable.into()),
        }
    }

    pub(super) async fn read_to_end(
        &self,
        mut body: Body,
        first_token: Instant,
    ) -> Result<Bytes, Failure> {
        let (mut answer, mut lease) = (Pile::expecting(0), self.buffers.lease());
        let mut has_begun = false;
        loop {
            let piece = if has_begun {
                timeout(self.timeouts.idle.0, body.read())
                    .await
                    .map_err(|_| Failure::IdleTimeout)?
            } else {
                timeout_at(first_token, body.read())
                    .await
                    .map_err(|_| Failure::FirstTokenTimeout)?
            };
            let Some(piece) = piece.map_err(|_| Failure::Cut)? else {
                return Ok(lease.attach(answer));
            };
            let len = answer.len() + piece.len();
            if len > self.limits.held_answer.0 {
                return Err(Failure::AnswerTooLarge(self.limits.held_answer));
            } else if !lease.fit_answer(len) {
                return Err(Failure::BuffersFull(self.limits.buffered));
            }
            // Blank lines before the JSON are keep-alives.
            has_begun |= !piece.trim_ascii().is_empty();
            answer.add(&piece, self.limits.held_answer.0);
        }
    }
}
