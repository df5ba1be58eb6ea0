//! Which sessions go without a rule's note, so that its effect can be measured.

use super::Rules;
use super::settings::Holdout;
use crate::digest;

impl Rules {
    /// Whether `rule` withholds its note from the session that `unit` stands for. That is the same in
    /// every process, and independent from rule to rule.
    pub fn withholds(&self, rule: &str, unit: &str) -> bool {
        let mut in_use = self.holdouts().filter(|(_, Holdout(share))| *share > 0.0);
        let Some((_, Holdout(share))) = in_use.find(|(name, _)| *name == rule) else {
            return false;
        };
        let [a, b, c, d, ..] = digest::stable(&[rule.as_bytes(), unit.as_bytes()]).to_be_bytes();
        f64::from(u32::from_be_bytes([a, b, c, d])) < share * (f64::from(u32::MAX) + 1.0)
    }

    fn holdouts(&self) -> impl Iterator<Item = (&str, Holdout)> {
        let built_in = [
            ("cleanup", self.cleanup.holdout),
            ("confirmation", self.confirmation.holdout),
            ("rejected-outcome", self.rejected_outcome.holdout),
            ("step-check", self.step_check.holdout),
            ("loop", self.loops.holdout),
        ];
        built_in.into_iter().chain(self.custom.iter().map(|(name, it)| (&**name, it.holdout)))
    }
}
