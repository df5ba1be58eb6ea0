//! Finds what an answer or a step claims. English only, and in doubt it finds no claim.

mod changes;
mod checks;
mod prose;
mod request;

pub use changes::{ChangeClaim, code_changed};
pub use checks::checks_pass;
pub use prose::abridged;
pub use request::{
    RequestKind, asks_for_formatting, asks_to_run_check, step_takes_tool, step_verifies,
};
