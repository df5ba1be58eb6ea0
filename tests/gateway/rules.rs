//! The notes that are added to prompts.

mod explain;
mod invariant;
mod notes;
mod settings;
mod triggers;
