//! Short notes that keep an agent on its job.
//!
//! The invariant: a note depends only on its own message and those before it. Clients resend their
//! history without our edits, so each later request must get the same note in the same place, or
//! the note vanishes, the prompt cache is lost and signed thinking is rejected. Rules therefore
//! keep no state that could change a note, and read no clock.

mod cleanup;
mod confirmation;
mod holdout;
mod notes;
mod phrases;
mod results;
mod sentences;
mod settings;
mod spelling;
mod task;
mod turns;
mod wording;

use std::collections::BTreeMap;

use serde::Serialize;

pub use notes::{NotePlace, Notes, Verdict};
pub use settings::RuleMode;
use settings::{
    CleanupRule, ConfirmationRule, CustomRule, LoopRule, RejectedOutcomeRule, StepCheckRule,
};
pub use task::TriggerCache;

use crate::agents::Dialogue;
use crate::evidence::Evidence;

/// The configured rules: the five built-in ones, and the operator's own.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Rules {
    cleanup: CleanupRule,
    confirmation: ConfirmationRule,
    rejected_outcome: RejectedOutcomeRule,
    step_check: StepCheckRule,
    #[serde(rename = "loop")]
    loops: LoopRule,
    #[serde(flatten)]
    custom: BTreeMap<String, CustomRule>,
}

/// A client's options for the rules, on one request.
#[derive(Clone, Debug, Default)]
pub struct RuleOptions {
    /// The highest mode allowed. It can lower a rule's mode, and never raise it.
    pub max_mode: RuleMode,
    /// The rule whose note the first human turn gets, whatever it says.
    pub workflow: Option<String>,
}

impl Rules {
    /// Finds a workflow by name, ignoring case, and returns the name as it is configured.
    pub fn workflow(&self, name: &str) -> Result<String, String> {
        let known: Vec<&str> =
            ["cleanup"].into_iter().chain(self.custom.keys().map(String::as_str)).collect();
        let alike = known.iter().filter(|known| known.eq_ignore_ascii_case(name));
        let found = alike.max_by_key(|known| **known == name).map(|known| (*known).to_owned());
        found.ok_or_else(|| format!("unknown workflow, expected one of: {}", known.join(", ")))
    }

    /// Runs every rule on a conversation, and collects its evidence, since each needs some of the
    /// other. With a `cache` the verdicts may lack their reasons.
    pub fn evaluate(
        &self,
        dialogue: &Dialogue<'_, '_>,
        options: &RuleOptions,
        cache: Option<&TriggerCache>,
    ) -> (Vec<Verdict<'_>>, Evidence) {
        let mut evidence = Evidence::read(dialogue, &self.rejected_outcome.tools);
        let mut verdicts = Vec::new();

        let is_cleanup = self.read_turns(&dialogue.human, options, cache, &mut verdicts);
        evidence.mark_cleanups(&is_cleanup);

        verdicts.extend(self.rejected_outcomes(&dialogue.actions));
        verdicts.extend(self.step_checks(&evidence));
        verdicts.extend(self.loops(&evidence));

        for verdict in &mut verdicts {
            verdict.mode = verdict.mode.min(options.max_mode);
        }
        (verdicts, evidence)
    }
}

#[cfg(test)]
mod tests;
