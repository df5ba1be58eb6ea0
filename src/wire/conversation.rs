//! The conversation in a request, the same in every dialect.

mod history;
mod turn;

pub use history::{History, HistoryItem, ToolCall, ToolResult};
pub use turn::{Role, Text, Turn};
