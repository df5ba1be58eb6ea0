//! What came of a tool call. Agents have no common mark for it, and some have none.

use http::StatusCode;
use memchr::memmem;
use serde_json::Value;
use strum::IntoStaticStr;

use super::tool_kind::ToolKind;
use crate::text::{end_of, start_of};
use crate::wire::{Text, ToolResult};

/// Agents put their marks this near to either end of a result. In between is only the tool's output.
const EDGE_LEN: usize = 240;

const MAX_ERROR_LEN: usize = 8192;

/// How a tool call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ToolOutcome {
    Ok,
    Failed,
    Refused,
    Unknown,
    /// Its result has not come yet.
    Pending,
}

/// A pattern in a tool's result that shows the call's outcome, written as it is escaped in JSON. In
/// an `Exit…` pattern, an exit code follows the text.
#[derive(Clone, Copy, Debug)]
pub enum ResultPattern {
    /// At the very start of the result.
    Opens(&'static str, ToolOutcome),
    /// In the result's first three lines.
    Head(&'static str, ToolOutcome),
    /// In the head of a result that the client flags as an error.
    Flagged(&'static str, ToolOutcome),
    /// Anywhere in a result that opens so.
    Within {
        opening: &'static str,
        mark: &'static str,
        outcome: ToolOutcome,
    },
    /// It begins as in `HTTP 422`, `Error 503` or `400 Bad Request`.
    ErrorStatus,
    /// It is a JSON object that says that it failed.
    ErrorObject,
    ExitInHead(&'static str),
    ExitInTail(&'static str),
    /// On the last line.
    ExitAtEnd(&'static str),
    /// Wherever a script chose to print one.
    ExitInScript {
        opening: &'static str,
        prefix: &'static str,
    },
}

impl ToolOutcome {
    /// Whether the call is known to have done nothing, or not what it was meant to.
    pub fn went_wrong(self) -> bool {
        matches!(self, Self::Failed | Self::Refused)
    }

    fn of_exit(code: &str) -> Self {
        match code.trim_start().bytes().next() {
            Some(b'0') => Self::Ok,
            Some(b'1'..=b'9' | b'-') => Self::Failed,
            _ => Self::Unknown,
        }
    }
}

/// The start and the end of a tool's result, in which patterns are looked for.
pub struct ResultEdges<'a> {
    first: &'a str,
    head: &'a str,
    /// The first three lines of `head`.
    first_lines: &'a str,
    before_output: &'a str,
    tail: &'a str,
    last_line: &'a str,
}

impl<'a> ResultEdges<'a> {
    pub fn of(result: &ToolResult<'a>) -> Option<Self> {
        let first = result.texts.first()?.escaped();
        let last = result.texts.last()?.escaped();
        let head = start_of(first, EDGE_LEN);
        let tail = end_of(last, EDGE_LEN);
        let breaks = |text: &'a str| {
            memchr::memchr_iter(b'\\', text.as_bytes())
                .filter(move |at| text[*at..].starts_with(r"\n"))
        };

        Some(Self {
            first,
            head,
            first_lines: &head[..breaks(head).nth(2).unwrap_or(head.len())],
            before_output: before(head, "Output:"),
            tail,
            last_line: &tail[breaks(tail).next_back().map_or(0, |at| at + 2)..],
        })
    }
}

/// A quicker `starts_with`: most marks differ from a result in their first byte, and then need no
/// call to compare.
fn opens(text: &str, mark: &str) -> bool {
    text.bytes().next() == mark.bytes().next() && text.starts_with(mark)
}

/// The text before `mark`, or all of it. `contains` is far quicker to say no than a split is.
fn before<'t>(text: &'t str, mark: &str) -> &'t str {
    if text.contains(mark) { text.split(mark).next().unwrap_or(text) } else { text }
}

impl ResultPattern {
    /// The outcome that this pattern shows, if it matches.
    pub fn read(
        self,
        result: &ToolResult<'_>,
        edges: &ResultEdges<'_>,
        tool: ToolKind,
        runs_commands: bool,
    ) -> Option<ToolOutcome> {
        let ResultEdges { first, head, first_lines, before_output, tail, last_line } = *edges;
        match self {
            Self::Opens(mark, outcome) => opens(first, mark).then_some(outcome),
            Self::Head(mark, outcome) => {
                let is_match =
                    first_lines.contains(mark) && (tool != ToolKind::Read || !head.contains(r"\n"));
                is_match.then_some(outcome)
            }
            Self::Flagged(mark, outcome) => {
                (result.is_error == Some(true) && head.contains(mark)).then_some(outcome)
            }
            Self::Within { opening, mark, outcome } => {
                let is_match = opens(first, opening)
                    && memmem::find(first.as_bytes(), mark.as_bytes()).is_some();
                is_match.then_some(outcome)
            }
            // What was read or printed may well be about errors.
            Self::ErrorStatus | Self::ErrorObject if tool == ToolKind::Read => None,
            Self::ErrorStatus => {
                (!runs_commands && opens_with_error_status(head)).then_some(ToolOutcome::Failed)
            }
            Self::ErrorObject => {
                is_error_object(result.texts.first()?).then_some(ToolOutcome::Failed)
            }
            _ if !runs_commands && tool != ToolKind::Other => None,
            Self::ExitInHead(prefix) => {
                let code_at = before(before_output, prefix).len() + prefix.len();
                Some(ToolOutcome::of_exit(before_output.get(code_at..)?))
            }
            Self::ExitInTail(prefix) if !tail.contains(prefix) => None,
            Self::ExitInTail(prefix) => Some(ToolOutcome::of_exit(tail.rsplit_once(prefix)?.1)),
            Self::ExitAtEnd(prefix) => Some(ToolOutcome::of_exit(last_line.strip_prefix(prefix)?)),
            Self::ExitInScript { opening, prefix } => opens(first, opening).then(|| {
                let codes = result
                    .texts
                    .iter()
                    .map(Text::escaped)
                    .flat_map(|text| text.split(prefix).skip(1));
                codes
                    .map(ToolOutcome::of_exit)
                    .max_by_key(|it| *it == ToolOutcome::Failed)
                    .unwrap_or(ToolOutcome::Unknown)
            }),
        }
    }
}

fn opens_with_error_status(text: &str) -> bool {
    let after_prefix =
        ["HTTP ", "Error ", "Status "].iter().find_map(|prefix| text.strip_prefix(prefix));
    let (code, rest) = after_prefix.unwrap_or(text).split_at_checked(3).unwrap_or_default();
    let status = StatusCode::from_bytes(code.as_bytes()).ok().filter(|it| it.as_u16() >= 400);

    let is_explained = |status: StatusCode| {
        status.canonical_reason().is_some_and(|it| rest.trim_start().starts_with(it))
    };
    status.is_some_and(|status| after_prefix.is_some() || is_explained(status))
}

fn is_error_object(text: &Text<'_>) -> bool {
    let may_be_one = text.escaped().starts_with('{') && text.escaped().len() <= MAX_ERROR_LEN;
    let object = may_be_one.then(|| serde_json::from_str::<Value>(&text.unescape()).ok()).flatten();
    object.is_some_and(|it| {
        let has_error =
            it["error"].is_object() || it["error"].as_str().is_some_and(|it| !it.is_empty());
        has_error || it["isError"] == true || it["success"] == false || it["ok"] == false
    })
}
