//! Finds what an answer or a step claims. English only, and in doubt it finds no claim.

mod changes;
mod checks;
mod implied;
mod objects;
mod order;
mod prose;
mod request;
mod verbs;

use std::sync::LazyLock;

pub use changes::ChangeClaim;
pub use checks::{CheckClaim, checks_pass};
pub use implied::ImpliedChange;
pub use order::Order;
use prose::AnswerText;
pub use prose::abridged;
pub use request::{
    RequestKind, asks_for_formatting, asks_to_run_check, step_takes_tool, step_verifies,
};

use crate::digest::Memo;

/// What an answer claims by its words alone.
#[derive(Clone, Copy, Debug)]
pub struct AnswerClaims {
    pub check: CheckClaim,
    pub named_change: ChangeClaim,
    pub implied_change: ImpliedChange,
    /// It opens with a code block, a quotation or a table.
    pub shows_text: bool,
}

impl AnswerClaims {
    /// Every request resends the answers before it, so their claims are cached.
    pub fn of(answer: &str) -> Self {
        static KNOWN: LazyLock<Memo<AnswerClaims>> = LazyLock::new(Memo::new);

        KNOWN.get_or_read(0, [answer], || AnswerText::read(answer, Self::read))
    }

    fn read(answer: &AnswerText<'_>) -> Self {
        Self {
            check: checks::claimed_checks(answer),
            named_change: changes::code_changed(answer),
            implied_change: implied::implied_change(answer),
            shows_text: prose::shows_text(answer.raw),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_order_of_words_can_be_read_and_abridging_twice_changes_nothing() {
        let words: Vec<&str> = "updated fixed changes files summary done all the I and is 3 tests \
            pass passed clean build failed , : | ( ) . ? é \" \n ``` - ` ✅ now no errors"
            .split(' ')
            .collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut claims = 0;
        for round in 0..5000 {
            let len = if round % 100 == 0 { 1200 } else { random.usize(..8) };
            let picked: Vec<&str> = (0..len).map(|_| words[random.usize(..words.len())]).collect();
            let answer = abridged(&picked.join(" "));
            assert_eq!(abridged(&answer), answer.trim());
            Order::in_request(&answer);
            claims += usize::from(checks_pass(&answer));
            claims += usize::from(AnswerClaims::of(&answer).named_change > ChangeClaim::None);
        }
        assert!(claims > 100, "{claims}");
    }
}
