//! What is known of coding agents. No other module names one.

mod dialogue;
mod marks;
mod profiles;

pub use dialogue::{HumanTurn, human_turns};
pub use profiles::quirks;
