//! The signals for and against a cleanup, and the verdict that they add up to.

use super::RequestedJob;
use crate::rules::phrases::Reason;

pub const QUESTION: &str = "asks a question";
pub const NO_ORDER: &str = "describes software or takes it back";
const ORDERS_DELETION: &str = "orders files deleted";
const ASKS_FOR_WORK: &str = "asks for other work";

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
pub struct Signals {
    deletion: Option<Reason>,
    command: Option<Reason>,
    run_request: Option<Reason>,
    narration: Option<Reason>,
    other_work: Option<Reason>,
    doubt: Option<Reason>,
}

impl Signals {
    pub fn add(&mut self, signal: Signal, words: &[&str]) {
        let (slot, meaning) = match signal {
            Signal::Deletion => (&mut self.deletion, ORDERS_DELETION),
            Signal::Command => (&mut self.command, ORDERS_DELETION),
            Signal::RunRequest => (&mut self.run_request, ASKS_FOR_WORK),
            Signal::Narration => (&mut self.narration, "may only speak of a command"),
            Signal::Work => (&mut self.other_work, ASKS_FOR_WORK),
            Signal::OtherDeletion => (&mut self.other_work, "deletes something other than files"),
            Signal::Doubt(meaning) => (&mut self.doubt, meaning),
        };
        slot.get_or_insert_with(|| Reason::new(words, meaning));
    }

    /// Whether a deletion is ordered in words, and not only by a command that may be a paste.
    pub fn has_order(&self) -> bool {
        self.deletion.is_some()
    }

    pub fn has_other_work(&self) -> bool {
        self.other_work.is_some()
    }

    pub fn has_deletion(&self) -> bool {
        self.deletion.is_some() || self.command.is_some()
    }

    pub fn verdict(self) -> (RequestedJob, Vec<Reason>) {
        let is_bare_command =
            self.command.is_some() && self.deletion.is_none() && self.run_request.is_none();
        let doubt = self.doubt.or(self.narration.filter(|_| is_bare_command));
        let runs_something_else = self.run_request.filter(|_| self.command.is_none());
        let deletion = self.deletion.or(self.command);

        if let Some(work) = self.other_work.or(runs_something_else) {
            return (RequestedJob::Other, vec![work]);
        }
        match deletion {
            Some(deletion) if doubt.is_none() => (RequestedJob::Cleanup, vec![deletion]),
            _ => (RequestedJob::Unclear, deletion.into_iter().chain(doubt).collect()),
        }
    }
}
