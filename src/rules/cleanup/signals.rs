//! The signals for and against a cleanup, and the verdict that they add up to.

use self::Signal::{Command, Deletion, Doubt, Narration, OtherDeletion, RunRequest, Work};
use super::RequestedJob;
use crate::rules::phrases::Reason;

pub const QUESTION: &str = "asks a question";
pub const NO_ORDER: &str = "describes software or takes it back";
pub const DELETIONS: &[Signal] = &[Deletion, Command];
pub const OTHER_WORK: &[Signal] = &[Work, OtherDeletion];

/// One sign that a text is, or is not, a cleanup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Deletion,
    /// A cleanup command that may be an order or a paste.
    Command,
    /// "Run this", which is a cleanup if it points at such a command.
    RunRequest,
    /// Something told in a sentence of its own, which a command may only illustrate.
    Narration,
    Work,
    OtherDeletion,
    /// Holds why an order to delete may not be one.
    Doubt(&'static str),
}

/// The signals found in a text: the first of each kind, with the words that gave it.
#[derive(Debug, Default)]
pub struct Signals(Vec<(Signal, Reason)>);

impl Signals {
    pub fn add(&mut self, signal: Signal, words: &[&str]) {
        let meaning = match signal {
            Deletion | Command => "orders files deleted",
            RunRequest | Work => "asks for other work",
            Narration => "may only speak of a command",
            OtherDeletion => "deletes something other than files",
            Doubt(meaning) => meaning,
        };
        if !self.has(&[signal]) {
            self.0.push((signal, Reason::new(words, meaning)));
        }
    }

    pub fn has(&self, kinds: &[Signal]) -> bool {
        self.0.iter().any(|(signal, _)| kinds.contains(signal))
    }

    pub fn verdict(&self) -> (RequestedJob, Vec<Reason>) {
        let first = |is_kind: &dyn Fn(Signal) -> bool| {
            self.0.iter().find(|it| is_kind(it.0)).map(|it| it.1.clone())
        };
        let is_bare_command = self.has(&[Command]) && !self.has(&[Deletion, RunRequest]);
        let work =
            first(&|it| OTHER_WORK.contains(&it) || (it == RunRequest && !self.has(&[Command])));
        let doubt = first(&|it| matches!(it, Doubt(_)) || (it == Narration && is_bare_command));

        match (work, first(&|it| DELETIONS.contains(&it)), doubt) {
            (Some(work), ..) => (RequestedJob::Other, vec![work]),
            (None, Some(deletion), None) => (RequestedJob::Cleanup, vec![deletion]),
            (None, deletion, doubt) => {
                (RequestedJob::Unclear, deletion.into_iter().chain(doubt).collect())
            }
        }
    }
}
