//! Which sessions go without a rule's note, so that its effect can be measured.

use super::Rules;
use crate::digest;

impl Rules {
    /// Whether `rule` withholds its note from the session that `unit` stands for. That is the same in
    /// every process, and independent from rule to rule.
    pub fn withholds(&self, rule: &str, unit: &str) -> bool {
        let share = match rule {
            "cleanup" => self.cleanup.holdout.0,
            "confirmation" => self.confirmation.holdout.0,
            "rejected-outcome" => self.rejected_outcome.holdout.0,
            "step-check" => self.step_check.holdout.0,
            "loop" => self.loops.holdout.0,
            _ => self.custom.get(rule).map_or(0.0, |it| it.holdout.0),
        };
        if share == 0.0 {
            return false;
        }
        let [a, b, c, d, ..] = digest::stable(&[rule.as_bytes(), unit.as_bytes()]).to_be_bytes();
        f64::from(u32::from_be_bytes([a, b, c, d])) < share * (f64::from(u32::MAX) + 1.0)
    }
}
