//! The caller's hooks into the retry loop: it is told of each attempt, and may refuse one.

use std::sync::Arc;

use http::HeaderMap;
use tokio::time::Instant;

use super::attempt::FailedAttempt;
use crate::upstream::routing::{Target, Upstream};
use crate::wire::{AnswerProgress, ErrorReply};

/// The caller's hooks into a call's attempts.
///
/// It is told of each attempt as it happens, since the call may be dropped at any moment.
/// Attempts are numbered from 0 as they start, and several run at once when one has stalled.
pub trait AttemptObserver: Sync {
    /// Asked before each attempt. It may take until `pending.deadline`, unless that is for a hedge.
    fn admit(
        &self,
        _pending: &PendingAttempt<'_>,
    ) -> impl Future<Output = Result<(), AttemptRefusal>> + Send {
        async { Ok(()) }
    }

    /// The call begins, or ends, to wait for an upstream.
    fn waiting(&self, _is_waiting: bool) {}

    fn started(&self, target: &Target);

    /// An attempt that has just started sends the request with these changes.
    fn sends(&self, _attempt: usize, _changes: RequestChanges) {}

    /// More has come of an answer that is being held.
    fn progressed(&self, _attempt: usize, _progress: &AnswerProgress) {}

    /// `was_mended`: an edit of the gateway's own was the cause.
    fn failed(&self, _attempt: usize, _failed: &FailedAttempt, _was_mended: bool) {}

    /// Any other that was running has been closed.
    fn committed(&self, _attempt: usize) {}

    /// The next attempt asks the upstream to drop the signed thinking that it rejected.
    fn drops_thinking(&self) {}
}

/// An attempt that is about to start.
#[derive(Debug)]
pub struct PendingAttempt<'a> {
    pub deadline: Instant,
    pub is_retry: bool,
    /// It would run beside an attempt that has stalled.
    pub is_hedge: bool,
    pub(in crate::upstream) target: &'a Target,
    pub(in crate::upstream) clients_headers: &'a HeaderMap,
}

/// How the request that an attempt sends differs from the client's.
#[derive(Clone, Debug, Default)]
pub struct RequestChanges {
    /// The dialect in which it is sent.
    pub dialect: Option<&'static str>,
    pub dropped_fields: Vec<String>,
    /// The tuning parameters that were mended.
    pub repairs: Vec<String>,
}

/// An observer's refusal of an attempt, with the error for the client.
#[derive(Debug)]
pub enum AttemptRefusal {
    /// Another upstream may do.
    Here(ErrorReply),
    Everywhere(ErrorReply),
}

impl PendingAttempt<'_> {
    /// As clients name it.
    pub fn model(&self) -> &str {
        self.target.model()
    }

    pub fn upstream(&self) -> &Arc<Upstream> {
        &self.target.upstream
    }

    /// Tells apart the credentials that the upstream is shown.
    pub fn credential_hash(&self) -> [u8; 32] {
        self.target.credential_hash()
    }
}
