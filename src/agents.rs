//! What is known of coding agents. No other module names one.

mod dialogue;
mod marks;

pub use dialogue::{HumanTurn, human_turns};
