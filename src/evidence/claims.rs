//! Finds what an answer or a step claims. English only, and in doubt it finds no claim.

mod changes;
mod checks;
mod implied;
mod objects;
mod order;
mod prose;
mod request;
mod verbs;

pub use changes::{ChangeClaim, code_changed};
pub use checks::{CheckClaim, checks_pass, claimed_checks};
pub use implied::{ImpliedChange, implied_change};
pub use order::Order;
pub use prose::{AnswerText, abridged, shows_text};
pub use request::{
    RequestKind, asks_for_formatting, asks_to_run_check, step_takes_tool, step_verifies,
};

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
            AnswerText::read(&answer, implied_change);
            Order::in_request(&answer);
            claims += usize::from(checks_pass(&answer));
            claims += usize::from(AnswerText::read(&answer, code_changed) > ChangeClaim::None);
        }
        assert!(claims > 100, "{claims}");
    }
}
