//! Reads what an upstream sends back, up to the commit and beyond it.

mod buffer;
mod error;
mod repairs;
mod stream;

pub use buffer::{Answer, AnswerBuffer};
pub use error::read_error;
pub use repairs::Repairs;
pub use stream::{AnswerStream, StreamStep};
