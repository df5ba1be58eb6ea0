//! Reads what an upstream sends back, up to the commit and beyond it.

mod error;
mod hold;
mod repairs;
mod stream;

pub use error::read_error;
pub use hold::{Answer, AnswerBuffer};
pub use repairs::Repairs;
pub use stream::{AnswerStream, StreamStep};
