//! Reads what an upstream sends back, up to the commit and beyond it.

mod buffer;
mod error;
mod own_edits;
mod stream;

pub use buffer::{Answer, AnswerBuffer};
pub use error::read_error;
pub use own_edits::OwnEdits;
pub use stream::{AnswerStream, StreamStep};
