//! What is known of coding agents. No other module names one.

mod command;
mod dialogue;
mod message;
mod outcome;
mod profile;
mod profiles;
mod repeats;
mod sdks;
mod sessions;
mod setup;
mod tool_kind;
mod tools;
mod wrappers;

pub use command::CommandLine;
pub use dialogue::{Dialogue, DialogueEvent, HumanTurn, ToolAction};
pub use outcome::ToolOutcome;
pub use profiles::{quirks, recognise};
pub use repeats::{is_inconclusive, is_same_call};
pub use sdks::{SDKS, Sdk};
pub use sessions::SessionIds;
pub use setup::{Bypass, SetUpHost};
pub use tool_kind::ToolKind;
pub use tools::Todo;
