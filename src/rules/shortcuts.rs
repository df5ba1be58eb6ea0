//! Spares the triggers most of their reading. No note depends on it: only the reasons are lost.

use super::Rules;
use super::cleanup::{self, Brief, Sieve};
use super::turns::{Reading, Task};
use crate::digest::Memo;

/// For one set of rules.
#[derive(Debug)]
pub struct Shortcuts {
    sieve: Sieve,
    /// Every request resends the turns before it.
    read: Memo<Reading>,
}

impl Shortcuts {
    pub fn new(rules: &Rules) -> Self {
        Self { sieve: Sieve::new(&rules.cleanup.vocabulary.lists), read: Memo::new() }
    }

    pub(super) fn rules_out_cleanup(&self, words: &str, rules: &Rules) -> bool {
        words.len() > cleanup::MAX_TEXT_LEN
            || !(self.sieve.may_be_cleanup(words, &rules.cleanup.vocabulary.lists)
                || (words.contains('\n') && Brief::parse(words).is_some()))
    }

    /// `read` must depend on nothing but `task` and `texts`.
    pub(super) fn remember<'t>(
        &self,
        task: Task,
        texts: impl Iterator<Item = &'t str>,
        read: impl FnOnce() -> Reading,
    ) -> Reading {
        self.read.get_or_read(task as u8, texts, read)
    }
}
