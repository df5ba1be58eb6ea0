//! Hashes of how a history begins and ends, by which its conversation is known.

use sha2::{Digest, Sha256};

use crate::agents::{Dialogue, DialogueEvent};
use crate::wire::{Role, Turn};

/// A truncated SHA-256 of one or more steps of a history.
pub type StepHash = [u8; 16];

/// Conversations that are alike for this many steps are one. A later edit starts no new session.
pub const HEAD_STEPS: usize = 8;

/// How many steps a history may grow by in one call, and still be known by its end.
const TAIL_STEPS: usize = 8;

/// Only this much of an answer's end is hashed, since no more of it is kept as it is relayed.
const SIGNATURE_LEN: usize = 256;

/// The hashes of a history's first and last steps.
///
/// The opening is the human's first message. A step is a later human's text, an assistant's, or a
/// batch of tool calls. Results are left out, since agents shorten old ones.
#[derive(Debug)]
pub struct HistoryHashes {
    /// Of the opening alone, and then with each of the first steps.
    pub heads: Vec<StepHash>,
    /// Of each of the first steps by itself.
    pub first_steps: Vec<StepHash>,
    /// Of the last steps in pairs, the latest last.
    pub tails: Vec<StepHash>,
}

impl HistoryHashes {
    /// `scope` keeps apart what must never share a session, such as two credentials.
    pub fn of(scope: &[&[u8]], turns: &[Turn<'_>], dialogue: &Dialogue<'_, '_>) -> Self {
        let mut opening = Sha256::new();
        for part in scope {
            opening.update(part);
        }
        if let Some(first) = dialogue.human.first() {
            opening.update(&first.words);
        } else {
            // A side call or a compacted history, which must not share a session with all others.
            let texts =
                turns.iter().take_while(|it| it.role == Role::User).flat_map(|it| &it.texts);
            texts.for_each(|text| opening.update(text.unescape().trim()));
        }

        let first_human =
            dialogue.events.iter().position(|it| matches!(it, DialogueEvent::Human(_)));
        let events = &dialogue.events[first_human.map_or(0, |at| at + 1)..];
        let steps = || events.iter().filter_map(|event| step(event, dialogue));

        let first_steps: Vec<StepHash> = steps().take(HEAD_STEPS).collect();
        let mut heads = vec![shorten(opening)];
        for (index, step) in first_steps.iter().enumerate() {
            heads.push(hash(&[&heads[index], step]));
        }

        let last_steps: Vec<StepHash> = steps().rev().take(TAIL_STEPS + 2).collect();
        let tails = last_steps.windows(2).rev().map(|pair| hash(&[&pair[0], &pair[1]])).collect();
        Self { heads, first_steps, tails }
    }

    pub fn opening(&self) -> StepHash {
        self.heads[0]
    }

    /// The hash of the opening with all of the first steps.
    pub fn head(&self) -> StepHash {
        self.heads[self.first_steps.len()]
    }

    pub fn is_opening(&self) -> bool {
        self.first_steps.is_empty()
    }
}

/// The step that an answer will be, from the id of its first tool call or from its text.
pub fn answer_step(signature: &str) -> StepHash {
    let signature = signature.trim().as_bytes();
    hash(&[&signature[signature.len().saturating_sub(SIGNATURE_LEN)..]])
}

fn step(event: &DialogueEvent<'_, '_>, dialogue: &Dialogue<'_, '_>) -> Option<StepHash> {
    match event {
        DialogueEvent::Human(index) => Some(hash(&[dialogue.human[*index].words.as_bytes()])),
        DialogueEvent::Said(turn) => Some(answer_step(&turn.texts.last()?.unescape())),
        DialogueEvent::Batch(calls) => Some(answer_step(&dialogue.actions[calls.start].call.id)),
        DialogueEvent::Nudge | DialogueEvent::Summary | DialogueEvent::Gap => None,
    }
}

pub fn hash(parts: &[&[u8]]) -> StepHash {
    shorten(parts.iter().fold(Sha256::new(), Sha256::chain_update))
}

fn shorten(hash: Sha256) -> StepHash {
    let hash = hash.finalize();
    std::array::from_fn(|index| hash[index])
}
