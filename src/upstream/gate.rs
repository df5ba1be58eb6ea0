//! The caller's say in whether an attempt may start.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use tokio::time::{Instant, sleep, timeout};

use super::Upstream;
use super::call::{GaveUp, Unanswered};
use super::plan::{Candidate, Plan};
use super::price_list::Inquiry;
use crate::wire::ErrorReply;

const MAX_WAIT_WITH_PROBE: Duration = Duration::from_secs(1);

pub trait Gate {
    /// Asked before each attempt. It may take until `due.deadline`.
    fn admit(&self, due: &Due<'_>) -> impl Future<Output = Result<(), Barred>> + Send;
}

/// An attempt that is about to start.
#[derive(Debug)]
pub struct Due<'a> {
    pub deadline: Instant,
    pub is_retry: bool,
    pub(super) candidate: &'a Candidate,
    pub(super) clients_headers: &'a HeaderMap,
}

#[derive(Debug)]
pub enum Barred {
    /// Another upstream may do.
    Here(ErrorReply),
    Everywhere(ErrorReply),
}

impl Due<'_> {
    pub fn upstream(&self) -> &Arc<Upstream> {
        &self.candidate.upstream
    }

    /// Tells apart the credentials that the upstream is shown.
    pub fn credential_hash(&self) -> [u8; 32] {
        self.candidate.credential_hash()
    }

    pub fn inquiry(&self) -> Inquiry {
        Inquiry::new(self.candidate, self.clients_headers)
    }
}

/// Leaves `plan` at an upstream that the gate admits. If it bars the only ones left, the call ends
/// in its `previous` failure.
pub(super) async fn pass(
    gate: &impl Gate,
    plan: &mut Plan,
    clients_headers: &HeaderMap,
    previous: Option<GaveUp>,
) -> Result<(), Unanswered> {
    loop {
        let (deadline, is_retry) = (plan.deadline(), previous.is_some());
        let mut probe = plan.current().probe.take();
        let verdict = {
            let due = Due { deadline, is_retry, candidate: plan.current(), clients_headers };
            let mut admit = pin!(gate.admit(&due));
            // A call that is kept waiting must not keep others from probing.
            if let Ok(verdict) = timeout(MAX_WAIT_WITH_PROBE, &mut admit).await {
                verdict
            } else {
                probe = None;
                admit.await
            }
        };
        plan.current().probe = probe;
        match verdict {
            Ok(()) => return Ok(()),
            Err(Barred::Everywhere(refusal)) => return Err(Unanswered::Barred(refusal)),
            Err(Barred::Here(refusal)) => match plan.pass_over() {
                Ok(wait) => sleep(wait).await,
                Err(_) => {
                    return Err(previous.map_or(Unanswered::Barred(refusal), Unanswered::GaveUp));
                }
            },
        }
    }
}
