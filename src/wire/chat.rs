//! OpenAI's chat completions. Completions and embeddings answer in the same shapes.

mod assemble;

pub use assemble::assemble;

use super::answer::Progress;
use super::dialect::{Dialect, Meaning};
use super::error::Reported;
use super::json::{self, Json};
use super::sse::Event;

const BODY_KEYS: [&str; 4] = ["error", "choices", "usage", "service_tier"];

const USAGE_KEYS: [&str; 4] =
    ["prompt_tokens", "completion_tokens", "prompt_tokens_details", "completion_tokens_details"];

/// Finish reasons that say the upstream gave up.
const FAILED_FINISHES: [&str; 3] = ["error", "insufficient_system_resource", "aborted"];

#[derive(Debug)]
pub struct Chat;

impl Dialect for Chat {
    fn name(&self) -> &'static str {
        "chat"
    }

    fn empty_event(&self) -> &'static str {
        concat!(
            r#"data: {"id":"","object":"chat.completion.chunk","created":0,"model":"","#,
            r#""choices":[{"index":0,"delta":{},"finish_reason":null}]}"#,
            "\n\n"
        )
    }

    fn streams_usage_on_request(&self) -> bool {
        true
    }

    fn read_event(&self, event: &Event<'_>, progress: &mut Progress) -> Meaning {
        if event.data.trim() == "[DONE]" {
            // Several upstreams send this after a failure too, so it proves nothing alone.
            return if progress.is_finished() { Meaning::End } else { Meaning::EarlyEnd };
        }
        let body = json::read_object(&event.data, BODY_KEYS).unwrap_or_default();
        let [error, _, usage, _] = body;
        let finished_before = progress.choices_finished;
        let choices = read_body(body, progress);
        if progress.is_finished() {
            progress.conclude();
        }
        if let Some(error) = Reported::read(error) {
            Meaning::Error { error, raised: true }
        } else if let Some(error) = choices.error.or_else(|| event.flat_error()) {
            Meaning::Error { error, raised: false }
        } else if choices.have_content || progress.choices_finished != finished_before {
            Meaning::Content
        } else if usage.is_object() && !choices.name_role {
            Meaning::OnlyUsage
        } else {
            Meaning::Nothing
        }
    }

    fn read_whole(&self, answer: Json<'_>, progress: &mut Progress) -> Option<Reported> {
        let body @ [error, ..] = answer.fields(BODY_KEYS);
        let choices = read_body(body, progress);
        progress.conclude();
        Reported::read(error).or(choices.error)
    }
}

#[derive(Default)]
struct Choices {
    have_content: bool,
    /// Clients need the opening chunk's role, even where running usage rides on it.
    name_role: bool,
    error: Option<Reported>,
}

fn read_body([_, choices, usage, tier]: [Json<'_>; 4], progress: &mut Progress) -> Choices {
    if usage.is_object() {
        progress.counts.read_openai(usage, USAGE_KEYS);
        progress.read_cost(usage);
    }
    progress.read_service_tier(tier);

    let mut read = Choices::default();
    let keys = ["index", "delta", "message", "text", "finish_reason", "error"];
    choices.for_each(keys, |[index, delta, message, text, finish, error]| {
        let (len, is_content) = read_message(delta.or(message), &mut read);
        progress.content_len += len + text.text_len();
        let choice = 1 << (index.count().unwrap_or(0) % u128::BITS);
        let has_begun = is_content || text.text_len() > 0;
        if has_begun || read.name_role {
            progress.choices_begun |= choice;
        }
        read.have_content |= has_begun;
        read.error = read.error.take().or_else(|| Reported::read(error));
        match finish.text().as_deref() {
            None | Some("") => {}
            Some(reason) if FAILED_FINISHES.contains(&reason) => {
                read.error.get_or_insert_with(|| failed_finish(reason));
            }
            Some(_) => {
                progress.choices_begun |= choice;
                progress.choices_finished |= choice;
            }
        }
    });
    // A role beside a repeated finish reason is only a router's placeholder.
    read.name_role &= !progress.is_finished();
    read
}

/// The length of what a delta or message says, and whether it says anything.
fn read_message(message: Json<'_>, choices: &mut Choices) -> (usize, bool) {
    let [role, content, refusal, reasoning, reasoning_content, calls, function, audio, images] =
        message.fields([
            "role",
            "content",
            "refusal",
            "reasoning",
            "reasoning_content",
            "tool_calls",
            "function_call",
            "audio",
            "images",
        ]);
    choices.name_role |= role.text_len() > 0;
    let call_len = |function: Json<'_>| {
        function.fields(["name", "arguments"]).iter().map(|part| part.text_len()).sum::<usize>()
    };
    let mut len = content.text_len() + refusal.text_len() + call_len(function);
    len += reasoning.text_len().max(reasoning_content.text_len());
    let mut has_parts = audio.is_object();
    calls.for_each(["function"], |[function]| {
        len += call_len(function);
        has_parts = true;
    });
    for parts in [content, images] {
        parts.for_each(["text"], |[text]| {
            len += text.text_len();
            has_parts = true;
        });
    }
    (len, len > 0 || has_parts)
}

fn failed_finish(reason: &str) -> Reported {
    Reported {
        kind: Some("server_error".to_owned()),
        code: reason.into(),
        message: format!("server error: the upstream stopped with finish_reason `{reason}`"),
        quota_spent: false,
    }
}
