//! Spares the triggers most of their reading. No note depends on it: only the reasons are lost.

use quick_cache::sync::Cache;
use sha2::{Digest, Sha256};

use super::Rules;
use super::cleanup::{self, Sieve};
use super::turns::{Reading, Task};

const MAX_REMEMBERED: usize = 32_768;

/// For one set of rules.
#[derive(Debug)]
pub struct Shortcuts {
    sieve: Sieve,
    /// Every request resends the turns before it. They are known here only by their hashes.
    read: Cache<[u8; 32], Reading>,
}

impl Shortcuts {
    pub fn new(rules: &Rules) -> Self {
        Self {
            sieve: Sieve::new(&rules.cleanup.vocabulary.lists),
            read: Cache::new(MAX_REMEMBERED),
        }
    }

    pub(super) fn rules_out_cleanup(&self, words: &str, rules: &Rules) -> bool {
        words.len() > cleanup::MAX_TEXT_LEN
            || !self.sieve.may_be_cleanup(words, &rules.cleanup.vocabulary.lists)
    }

    /// `read` must depend on nothing but `task` and `texts`.
    pub(super) fn remember<'t>(
        &self,
        task: Task,
        texts: impl Iterator<Item = &'t str>,
        read: impl FnOnce() -> Reading,
    ) -> Reading {
        let start = Sha256::new().chain_update([task as u8]);
        let key = texts
            .fold(start, |hash, text| hash.chain_update(text).chain_update([0xFF]))
            .finalize()
            .into();
        self.read.get(&key).unwrap_or_else(|| {
            let reading = read();
            self.read.insert(key, reading);
            reading
        })
    }
}
