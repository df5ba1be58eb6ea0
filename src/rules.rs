//! Short notes that keep an agent on its job.
//!
//! The invariant: a note depends only on its own message and those before it. Clients resend their
//! history without our edits, so each later request must get the same note in the same place, or
//! the note vanishes, the prompt cache is lost and signed thinking is rejected. Rules therefore
//! keep no state that could change a note, and read no clock.

mod cleanup;
mod confirmation;
mod notes;
mod phrases;
mod results;
mod sentences;
mod settings;
mod shortcuts;
mod turns;
mod wording;

pub use notes::{Notes, Place, Verdict};
pub use settings::{Mode, Rules};
pub use shortcuts::Shortcuts;

use crate::agents::Dialogue;
use crate::evidence::Evidence;

impl Rules {
    /// What each rule makes of a conversation, and its evidence, since each needs some of the other.
    /// `ceiling` is the client's wish, which can lower a rule's mode and never raise it.
    /// With `shortcuts` the verdicts may lack their reasons.
    pub fn read(
        &self,
        dialogue: &Dialogue<'_, '_>,
        ceiling: Mode,
        shortcuts: Option<&Shortcuts>,
    ) -> (Vec<Verdict<'_>>, Evidence) {
        let mut evidence = Evidence::read(dialogue, &self.rejected_outcome.tools);
        let mut verdicts = Vec::new();
        let is_cleanup = self.read_turns(&dialogue.human, ceiling, shortcuts, &mut verdicts);
        evidence.mark_cleanups(&is_cleanup);
        verdicts.extend(self.rejected_outcomes(&dialogue.actions));
        verdicts.extend(self.step_checks(&evidence));
        for verdict in &mut verdicts {
            verdict.mode = verdict.mode.min(ceiling);
        }
        (verdicts, evidence)
    }
}

#[cfg(test)]
mod tests;
