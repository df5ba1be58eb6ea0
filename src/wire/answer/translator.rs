//! The hook by which a stream reaches a client of another dialect.

use std::fmt::Debug;

use crate::wire::error::{ErrorReply, UpstreamError};
use crate::wire::progress::AnswerProgress;
use crate::wire::sse::Event;

/// Writes the client's events in place of the upstream's.
///
/// The [`EventStream`](super::EventStream) that calls it still decides what the answer used, and
/// whether it is whole. So only an answer that has ended properly is ever finished.
pub trait EventTranslator: Debug + Send + Sync {
    /// Adds to `out` what the client is to get for `event`, which is no error.
    fn translate(&mut self, event: &Event<'_>, progress: &AnswerProgress, out: &mut Vec<u8>);

    /// Adds the ending, unless the answer turns out to be one that the client cannot be given.
    fn finish(
        &mut self,
        progress: &mut AnswerProgress,
        out: &mut Vec<u8>,
    ) -> Result<(), Box<UpstreamError>>;

    /// An error in the client's terms.
    fn restate(&self, error: &ErrorReply) -> ErrorReply;

    fn events_written(&self) -> u64;

    /// How many bytes of the answer it keeps until the end.
    fn held_len(&self) -> usize;
}
