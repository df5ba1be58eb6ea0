//! A request, an answer and its events, in no dialect.

mod answer;
mod answer_builder;
mod content;
mod events;
mod history;
mod members;
mod request;
mod tools;
mod untranslatable;

pub use answer::{AnswerPart, CalledTool, NeutralAnswer, PartKind, StopReason};
pub use answer_builder::{AnswerBuilder, KnownOfRequest, MAX_PARTS};
pub use content::{Content, MediaSource};
pub use events::{AnswerEvent, EventCursor, EventSink};
pub use history::{AssistantPart, PastCall, Round, STAND_IN_PROMPT, ToolOutput};
pub(super) use members::members;
pub use request::{Compaction, Effort, NeutralRequest, OutputFormat, ToolChoice};
pub use tools::{CallForm, Tool, ToolName};
pub use untranslatable::{DroppedFields, Untranslatable, objects};
