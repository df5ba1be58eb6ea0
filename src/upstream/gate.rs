//! The caller's say in whether an attempt may start.

use std::sync::Arc;

use http::HeaderMap;
use tokio::time::Instant;

use super::Upstream;
use super::plan::Candidate;
use super::price_list::Inquiry;
use crate::wire::ErrorReply;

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
