//! What was found in a text, and what it comes to.

use super::Job;
use crate::rules::phrases::Reason;

pub const QUESTION: &str = "asks a question";
pub const NO_ORDER: &str = "describes software or takes it back";
const ORDERS_DELETION: &str = "orders files deleted";
const ASKS_FOR_WORK: &str = "asks for other work";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Deletion,
    /// A cleanup command that may be an order or a paste.
    Command,
    /// "Run this", which is a cleanup if it points at such a command.
    RunRequest,
    /// Something told in a sentence of its own, which a command may only illustrate.
    Story,
    Work,
    OtherDeletion,
    /// Holds why an order to delete may not be one.
    Doubt(&'static str),
}

/// Of each kind of finding, the first is kept.
#[derive(Debug, Default)]
pub struct Signals {
    deletion: Option<Reason>,
    command: Option<Reason>,
    run_request: Option<Reason>,
    story: Option<Reason>,
    other_work: Option<Reason>,
    doubt: Option<Reason>,
}

impl Signals {
    pub fn note(&mut self, finding: Signal, words: &[&str]) {
        let (slot, meaning) = match finding {
            Signal::Deletion => (&mut self.deletion, ORDERS_DELETION),
            Signal::Command => (&mut self.command, ORDERS_DELETION),
            Signal::RunRequest => (&mut self.run_request, ASKS_FOR_WORK),
            Signal::Story => (&mut self.story, "may only speak of a command"),
            Signal::Work => (&mut self.other_work, ASKS_FOR_WORK),
            Signal::OtherDeletion => (&mut self.other_work, "deletes something other than files"),
            Signal::Doubt(meaning) => (&mut self.doubt, meaning),
        };
        slot.get_or_insert_with(|| Reason::new(words, meaning));
    }

    /// In words, and not only by a command that may be a paste.
    pub fn has_order(&self) -> bool {
        self.deletion.is_some()
    }

    pub fn has_other_work(&self) -> bool {
        self.other_work.is_some()
    }

    pub fn has_deletion(&self) -> bool {
        self.deletion.is_some() || self.command.is_some()
    }

    pub fn verdict(self) -> (Job, Vec<Reason>) {
        let is_bare_command =
            self.command.is_some() && self.deletion.is_none() && self.run_request.is_none();
        let doubt = self.doubt.or(self.story.filter(|_| is_bare_command));
        let runs_something_else = self.run_request.filter(|_| self.command.is_none());
        match (self.deletion.or(self.command), self.other_work.or(runs_something_else), doubt) {
            (_, Some(work), _) => (Job::Other, vec![work]),
            (Some(deletion), None, None) => (Job::Cleanup, vec![deletion]),
            (deletion, None, doubt) => (Job::Unclear, deletion.into_iter().chain(doubt).collect()),
        }
    }
}
