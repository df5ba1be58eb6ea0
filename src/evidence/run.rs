//! A run: from a human turn to an answer with no tool call.

use std::collections::BTreeMap;

use super::work::{Checking, Work};
use super::{Finding, Id, Kind, claims};
use crate::agents::{Action, Outcome, Tool};
use crate::digest;
use crate::text::end_of;
use crate::wire::Progress;

#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Run {
    pub(super) turn: usize,
    pub(super) is_cleanup: bool,
    /// A call in it has no result.
    pub(super) is_waiting: bool,
    /// That of its human turn, and then of its last call.
    id: Id,
    has_calls: bool,
    /// Tools were offered, and nothing that they did can have changed a file.
    has_changed_nothing: bool,
    /// The human only asks about earlier work, which the answer may rightly claim.
    looks_back: bool,
    checking: Checking,
    /// By a critical tool's name: whether its latest result was an error.
    is_rejected: BTreeMap<String, bool>,
}

impl Run {
    pub(super) fn new(turn: usize, words: &str, offers_tools: bool, follows_changes: bool) -> Self {
        Self {
            turn,
            is_cleanup: false,
            is_waiting: false,
            id: digest::stable(&[words.as_bytes()]),
            has_calls: false,
            has_changed_nothing: offers_tools,
            looks_back: (follows_changes || words.ends_with('?')) && claims::looks_back(words),
            checking: Checking::default(),
            is_rejected: BTreeMap::new(),
        }
    }

    pub(super) fn add(&mut self, action: &Action<'_, '_>, work: Work, critical: &[String]) {
        (self.id, self.has_calls) = (work.id, true);
        self.is_waiting |= work.outcome == Outcome::Pending;
        if critical.iter().any(|name| name == action.name()) {
            self.is_rejected.insert(action.name().to_owned(), work.outcome == Outcome::Failed);
        } else if action.tool != Tool::Todo {
            self.has_changed_nothing &= !work.may_have_changed_files();
            self.checking = self.checking.after(work);
        }
    }

    /// The same whether `answer` is being relayed or comes back in a later history.
    pub fn ending_in(&self, answer: &str) -> Vec<Finding> {
        // Well within what is kept of a relayed one, whatever white space a client trims.
        let end = end_of(answer.trim(), Progress::TEXT_KEPT * 3 / 4);
        let is_judged = !self.looks_back;
        let kinds = [
            (
                Kind::UnverifiedClaim,
                is_judged && self.checking.is_missing() && claims::tests_pass(end),
            ),
            (
                Kind::SuccessWithoutEdits,
                is_judged
                    && self.has_changed_nothing
                    && !self.is_cleanup
                    && claims::code_changed(end),
            ),
            (Kind::OutcomeUnresolved, self.is_rejected.values().any(|is_rejected| *is_rejected)),
        ];
        let last_words = || end.split_whitespace().rev().take(8).collect::<String>();
        let subject = || {
            if self.has_calls {
                self.id
            } else {
                digest::stable(&[&self.id.to_be_bytes(), last_words().as_bytes()])
            }
        };
        kinds
            .into_iter()
            .filter(|(_, holds)| *holds)
            .map(|(kind, _)| Finding::new(kind, subject()))
            .collect()
    }
}
