//! The API dialects, as bytes in and meaning out. No I/O happens here, and only `translate` also knows
//! one dialect from another.

mod answer;
mod conversation;
mod dialect;
mod error;
mod hosted_tools;
mod json;
mod media;
mod progress;
mod protocols;
mod request;
mod route;
mod sse;
mod usage;

pub use answer::{
    EventStream, EventTranslator, StoredResponse, StreamEnd, WholeAnswer, read_whole,
};
pub use conversation::{History, Role, Text, ToolCall, ToolResult, Turn};
pub use dialect::Dialect;
pub use error::{ErrorReply, RetryAdvice, SpentQuota, UpstreamError};
pub use json::splice::Edit;
pub use json::{Json, escapes};
pub use media::{MediaReader, MediaRequest, MediaRoute};
pub use progress::AnswerProgress;
pub use protocols::{ClientProtocol, Protocols, Quirks};
pub use request::{
    MalformedBody, ModelChoices, Payload, PayloadVariant, Request, RequestedUsage,
    can_choose_model, is_billing_line,
};
pub use route::{
    DIALECTS, Endpoint, KEY_HEADERS, NonstandardPath, Path, bare_key, bearer_token, dialect_of,
    key_value, maker_of_key,
};
pub use sse::Event;
pub use usage::{
    BillingDetails, EstimateReason, LiteLlm, Markup, Media, Quantity, ServiceTerms, SideUsage,
    Tokens, Usage,
};
