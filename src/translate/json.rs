//! JSON that is put together from pieces of other documents, without unescaping them.

mod escaped;
mod node;

pub use escaped::Escaped;
pub use node::JsonNode;
pub(super) use node::object;
