//! The phases of a call before its first attempt. Each takes what it needs, and returns a value.

pub mod admit;
pub mod allowed_models;
pub mod buffering;
pub mod count_tokens;
pub mod decoding;
pub mod forward;
pub mod identify;
pub mod media;
pub mod options;
pub mod read;
pub mod routing;
