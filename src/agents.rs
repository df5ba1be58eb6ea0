//! What is known of coding agents. No other module names one.

mod dialogue;
mod message;
mod outcome;
mod profile;
mod profiles;
mod sdks;
mod sessions;
mod setup;
mod tools;

pub use dialogue::{Action, Dialogue, HumanTurn, Moment};
pub use outcome::Outcome;
pub use profiles::{quirks, recognise, set_up};
pub use sdks::{SDKS, Sdk};
pub use sessions::SessionIds;
pub use setup::{Launch, Surroundings};
pub use tools::{Todo, Tool};
