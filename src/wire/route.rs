//! What a request's path and headers say: which endpoint it is for, and where its key is.

mod endpoint;
mod key_headers;
mod path;

pub use endpoint::{DIALECTS, Endpoint, dialect_of};
pub use key_headers::{KEY_HEADERS, bare_key, bearer_token, key_value, maker_of_key};
pub use path::{NonstandardPath, Path};
