//! Lets the triggers skip most of their work. No note depends on it: only the reasons are lost.

use super::Rules;
use super::cleanup::{self, MarkdownBrief, Prefilter};
use super::task::TurnReading;
use crate::digest::Memo;

/// A prefilter and a cache of the turns already read. It is valid for one set of rules.
#[derive(Debug)]
pub struct TriggerCache {
    prefilter: Prefilter,
    /// Every request resends the turns before it. A reading depends only on the open task and the texts.
    pub(super) readings: Memo<TurnReading>,
}

impl TriggerCache {
    pub fn new(rules: &Rules) -> Self {
        Self { prefilter: Prefilter::new(&rules.cleanup.vocabulary.lists), readings: Memo::new() }
    }

    pub(super) fn rules_out_cleanup(&self, words: &str, rules: &Rules) -> bool {
        words.len() > cleanup::MAX_TEXT_LEN
            || !(self.prefilter.may_be_cleanup(words, &rules.cleanup.vocabulary.lists)
                || (words.contains('\n') && MarkdownBrief::parse(words).is_some()))
    }
}
