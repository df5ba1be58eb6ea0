//! Spares the triggers most of their reading. No note depends on it: only the reasons are lost.

use super::Rules;
use super::cleanup::{self, Brief, Prefilter};
use super::turns::TurnReading;
use crate::digest::Memo;

/// For one set of rules.
#[derive(Debug)]
pub struct Shortcuts {
    sieve: Prefilter,
    /// Every request resends the turns before it. A reading depends only on the open task and the texts.
    pub(super) read: Memo<TurnReading>,
}

impl Shortcuts {
    pub fn new(rules: &Rules) -> Self {
        Self { sieve: Prefilter::new(&rules.cleanup.vocabulary.lists), read: Memo::new() }
    }

    pub(super) fn rules_out_cleanup(&self, words: &str, rules: &Rules) -> bool {
        words.len() > cleanup::MAX_TEXT_LEN
            || !(self.sieve.may_be_cleanup(words, &rules.cleanup.vocabulary.lists)
                || (words.contains('\n') && Brief::parse(words).is_some()))
    }
}
