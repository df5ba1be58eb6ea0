//! The API dialects, as bytes in and meaning out. No I/O happens here, and no other module knows
//! one dialect from another.

mod answer;
mod chat;
mod dialect;
mod endpoint;
mod error;
mod history;
mod hosted_tools;
mod json;
mod key_headers;
mod messages;
mod path;
mod payload;
mod protocols;
mod request;
mod responses;
mod splice;
mod sse;
mod stencil;
mod stored;
mod stream;
mod turn;
mod usage;

pub use answer::{Progress, WholeAnswer, read_whole};
pub use dialect::Dialect;
pub use endpoint::{DIALECTS, Endpoint, dialect_of};
pub use error::{ErrorReply, RetryAdvice, SpentQuota, UpstreamError};
pub use history::{History, ToolCall, ToolResult};
pub use key_headers::{KEY_HEADERS, key_value};
pub use path::{OtherSpelling, Path};
pub use payload::{Payload, PayloadVariant};
pub use protocols::{ClientProtocol, Protocols, Quirks};
pub use request::{MalformedBody, Request, RequestedUsage};
pub use splice::Edit;
pub use stored::StoredResponse;
pub use stream::{EventStream, StreamEnd};
pub use turn::{Role, Text, Turn};
pub use usage::{
    BillDetails, EstimateReason, LiteLlm, Markup, Media, ServiceTerms, SideUsage, Tokens, Usage,
};
