//! Quick hashes of a conversation's text, and results that are remembered by them.
//!
//! Every request resends its history, and SHA-256 is slow on a processor with no instructions for it.

use std::hash::Hasher;

use quick_cache::sync::Cache;
use siphasher::sip128::{Hasher128, SipHasher13};
use uuid::Uuid;

const MAX_REMEMBERED: usize = 32_768;

/// A hash that is the same in every process and release. Whoever writes the parts can make two
/// collide, so it may only tell apart what belongs to one session.
pub fn stable(parts: &[&[u8]]) -> u64 {
    hash(&[0; 16], parts.iter().copied()).finish128().h1
}

/// A bounded cache of results, keyed by a hash of the text that they were computed from.
///
/// It keeps no text. Its hash key is secret, so one client cannot pass its text off as another's.
#[derive(Debug)]
pub struct Memo<T> {
    key: [u8; 16],
    known: Cache<u128, T>,
}

impl<T: Copy> Memo<T> {
    pub fn new() -> Self {
        Self { key: Uuid::new_v4().into_bytes(), known: Cache::new(MAX_REMEMBERED) }
    }

    /// `read` must depend on nothing but `kind` and `texts`.
    pub fn get_or_read<'t>(
        &self,
        kind: u8,
        texts: impl IntoIterator<Item = &'t str>,
        read: impl FnOnce() -> T,
    ) -> T {
        let mut hasher = hash(&self.key, texts.into_iter().map(str::as_bytes));
        hasher.write_u8(kind);
        let digest = hasher.finish128().as_u128();

        self.known.get(&digest).unwrap_or_else(|| {
            let result = read();
            self.known.insert(digest, result);
            result
        })
    }
}

/// Each part is ended by a byte that UTF-8 never has.
fn hash<'p>(key: &[u8; 16], parts: impl Iterator<Item = &'p [u8]>) -> SipHasher13 {
    let mut hasher = SipHasher13::new_with_key(key);
    for part in parts {
        hasher.write(part);
        hasher.write_u8(0xFF);
    }
    hasher
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_kind_and_texts_get_a_remembered_result() {
        let memo = Memo::new();
        let inputs: [(u8, &[&str]); 5] =
            [(0, &["ab"]), (1, &["ab"]), (0, &["a", "b"]), (0, &["ab", ""]), (0, &[])];
        for offered in [0, 10] {
            for (index, (kind, texts)) in inputs.into_iter().enumerate() {
                assert_eq!(memo.get_or_read(kind, texts.to_vec(), || offered + index), index);
            }
        }
    }

    /// Stores hold ids that are made from it.
    #[test]
    fn a_stable_hash_never_changes() {
        assert_eq!(stable(&[b"call_1", b"bash"]), 0xd4fe_effe_534d_586b);
    }
}
