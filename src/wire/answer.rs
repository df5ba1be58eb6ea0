//! Readers of an upstream's answer: whole, streamed, or stored and fetched later.

mod stored;
mod stream;
mod translator;
mod whole;

pub use stored::StoredResponse;
pub use stream::{EventStream, StreamEnd};
pub use translator::EventTranslator;
pub use whole::{WholeAnswer, read_whole};
