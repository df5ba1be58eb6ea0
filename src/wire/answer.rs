//! Readers of an upstream's answer: whole, streamed, or stored and fetched later.

mod stored;
mod stream;
mod whole;

pub use stored::StoredResponse;
pub use stream::{EventStream, StreamEnd};
pub use whole::{WholeAnswer, read_whole};
