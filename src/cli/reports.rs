//! The commands that tell what has happened, whether or not a gateway is running.

mod compare;
mod sessions;
mod show;
mod spend;
mod why;

pub use compare::compare;
pub use sessions::sessions;
pub use show::{ShowArgs, show};
pub use spend::spend;
pub use why::{WhyArgs, diagnosis_text, why};
