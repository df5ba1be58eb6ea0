//! The task that is open at each human turn, which decides how the next turn is read.

use super::cleanup::RequestedJob;
use crate::digest::Memo;

/// The turns already read under one set of rules. Every request resends the turns before it.
pub type TriggerCache = Memo<TurnReading>;

/// The task that the agent is working on, as of one human turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenTask {
    Cleanup,
    /// A cleanup, after which the human said something that may or may not be about it.
    DiscussedCleanup,
    Other,
}

impl OpenTask {
    pub(super) fn after_asking_for(self, job: RequestedJob) -> Self {
        match (job, self) {
            (RequestedJob::Cleanup, _) => Self::Cleanup,
            (RequestedJob::Other, _) | (_, Self::Other) => Self::Other,
            (RequestedJob::Unclear, _) => Self::DiscussedCleanup,
        }
    }
}

/// The result of running the cleanup and confirmation triggers on one human turn.
#[derive(Clone, Copy, Debug)]
pub struct TurnReading {
    pub approves: bool,
    pub is_cleanup: bool,
    /// The task that is open after the turn.
    pub task: OpenTask,
    /// How many bytes of text were read.
    pub len: usize,
}
