//! What is known of coding agents. No other module names one.

mod dialogue;
mod marks;
mod profiles;
mod sdks;
mod sessions;

pub use dialogue::{HumanTurn, human_turns};
pub use profiles::quirks;
pub use sdks::{SDKS, Sdk};
pub use sessions::{SessionIds, session_ids};
