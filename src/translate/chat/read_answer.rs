//! Reads a chat answer, whole or chunk by chunk.

use serde_json::Value;

use crate::translate::codec::AnswerReader;
use crate::translate::json::{Escaped, JsonNode, object};
use crate::translate::neutral::{AnswerBuilder, MAX_PARTS, StopReason};
use crate::wire::{Event, Json};

/// Bounds on what is kept outside the answer's own parts. No real answer comes near them.
const MAX_DETAILS_LEN: usize = 32 << 20;
const MAX_NAME_LEN: usize = 1024;

/// Parts of the finish reasons by which a filter stops the model.
const REFUSALS: [&str; 8] = [
    "content_filter",
    "refusal",
    "safety",
    "sensitive",
    "recitation",
    "prohibited",
    "blocklist",
    "spii",
];

/// Reads the first choice of a chat answer.
#[derive(Debug, Default)]
pub struct ChatAnswerReader {
    calls: Vec<SeenCall>,
    /// The member in which this upstream sends reasoning, and so expects it back.
    reasoning_key: Option<&'static str>,
    /// OpenRouter's `reasoning_details` that are in no envelope yet, with their pieces joined.
    details: Vec<Value>,
    details_len: usize,
    has_had_delta: bool,
}

/// A tool call as the upstream has identified it.
#[derive(Debug)]
struct SeenCall {
    index: Option<u32>,
    id: String,
    name: String,
    /// Its place in the answer.
    part: usize,
}

impl AnswerReader for ChatAnswerReader {
    fn read_event(&mut self, event: &Event<'_>, answer: &mut AnswerBuilder) {
        self.read_choices(Json::unchecked(&event.data).get("choices"), answer);
    }

    fn read_whole(&mut self, body: Json<'_>, answer: &mut AnswerBuilder) {
        self.read_choices(body.get("choices"), answer);
    }

    fn finish(&mut self, answer: &mut AnswerBuilder) {
        // Agents take the last part for the answer, and only a tool loop needs late details back.
        if !answer.has_calls() && answer.open_reasoning_text().is_none() {
            self.details.clear();
        }
        self.end_reasoning(Json::default(), answer);
    }
}

impl ChatAnswerReader {
    fn read_choices(&mut self, choices: Json<'_>, answer: &mut AnswerBuilder) {
        choices.for_each(["delta", "message", "finish_reason"], |[delta, message, finish]| {
            // A stream may close with the whole message, which repeats its deltas.
            self.has_had_delta |= delta.is_object();
            let is_whole = !self.has_had_delta;
            self.read_message(if is_whole { message } else { delta }, is_whole, answer);

            let finish = finish.word().to_lowercase();
            answer.answer.stop = match &*finish {
                "tool_calls" => StopReason::CalledTools,
                "length"
                | "model_length"
                | "max_tokens"
                | "model_context_window_exceeded"
                | "repetition" => StopReason::CutShort,
                _ if REFUSALS.iter().any(|part| finish.contains(part)) => StopReason::Refused,
                _ => answer.answer.stop,
            };
        });
    }

    fn read_message(&mut self, message: Json<'_>, is_whole: bool, answer: &mut AnswerBuilder) {
        let [content, refusal, reasoning_content, reasoning, details, calls, extra] = message
            .fields([
                "content",
                "refusal",
                "reasoning_content",
                "reasoning",
                "reasoning_details",
                "tool_calls",
                "extra_content",
            ]);

        let in_own_member = [("reasoning_content", reasoning_content), ("reasoning", reasoning)];
        if let Some((key, text)) = in_own_member.into_iter().find(|(_, it)| it.text_len() > 0) {
            self.reasoning_key = Some(key);
            answer.add_reasoning(&Escaped::of(text));
        }
        details.for_each_item(|detail| self.add_detail(detail, answer));

        self.add_text(content, answer);
        // Mistral's content is a list of parts, with its reasoning among them.
        content.for_each(["text", "thinking"], |[text, thinking]| {
            answer.add_reasoning(&Escaped::of(thinking));
            thinking.for_each(["text"], |[text]| answer.add_reasoning(&Escaped::of(text)));
            self.add_text(text, answer);
        });
        if refusal.text_len() > 0 {
            self.add_text(refusal, answer);
            answer.answer.stop = StopReason::Refused;
        }

        let keys = ["index", "id", "function", "extra_content"];
        calls.for_each(keys, |[index, id, function, own_extra]| {
            // Gemini signs a call, or the message that holds it.
            let extra = own_extra.or(if self.calls.is_empty() { extra } else { Json::default() });
            self.read_call([index, id, function, extra], is_whole, answer);
        });
    }

    fn add_text(&mut self, text: Json<'_>, answer: &mut AnswerBuilder) {
        if text.text_len() > 0 {
            self.end_reasoning(Json::default(), answer);
            answer.add_text(&Escaped::of(text));
        }
    }

    fn read_call(
        &mut self,
        [index, id, function, extra]: [Json<'_>; 4],
        is_whole: bool,
        answer: &mut AnswerBuilder,
    ) {
        let [name, arguments] = function.fields(["name", "arguments"]);
        let index = index.count();
        let id = id.name().unwrap_or_default();
        let name = name.text_start(MAX_NAME_LEN).unwrap_or_default();
        let arguments = Escaped::of_any(arguments);

        // Some upstreams give every call the same index or none, and some no id either.
        let is_another = |earlier: &SeenCall| {
            let has_other_id = !id.is_empty() && !earlier.id.is_empty() && id != earlier.id;
            // Under the same id, an empty object only stood in for the arguments.
            let is_stand_in = !id.is_empty() && answer.arguments(earlier.part).as_str() == "{}";
            let starts_anew = || {
                arguments.as_str().starts_with('{')
                    && !is_stand_in
                    && answer.has_whole_arguments(earlier.part)
            };
            is_whole || (!name.is_empty() && (has_other_id || starts_anew()))
        };
        let by_id =
            self.calls.iter().rposition(|it| it.index == index && !id.is_empty() && it.id == id);
        // And some repeat a whole call at its end.
        let is_repeat =
            |at: usize| !name.is_empty() && *answer.arguments(self.calls[at].part) == arguments;
        if !is_whole && by_id.is_some_and(is_repeat) {
            return;
        }
        let by_index = || self.calls.iter().rposition(|it| it.index == index || index.is_none());
        let earlier = by_id.or_else(by_index).filter(|at| !is_another(&self.calls[*at]));

        let part = if let Some(earlier) = earlier.map(|at| &mut self.calls[at]) {
            // Most upstreams send the name once, some every time, and some in pieces.
            let is_more = name != earlier.name && earlier.name.len() < MAX_NAME_LEN;
            if is_more && !answer.has_arguments(earlier.part) {
                earlier.name.push_str(&name);
                answer.rename_call(earlier.part, &earlier.name);
            }
            earlier.part
        } else if self.calls.len() >= MAX_PARTS {
            return answer.set_fault("it has too many parts");
        } else if name.is_empty() && id.is_empty() && arguments.is_empty() {
            return;
        } else {
            self.end_reasoning(extra, answer);
            let part = answer.start_call(&id, &name);
            self.calls.push(SeenCall { index, id: id.into_owned(), name: name.into_owned(), part });
            part
        };
        answer.add_arguments(part, &arguments);
    }

    /// Joins a piece of `reasoning_details` to the entry that it continues, or starts another.
    fn add_detail(&mut self, piece: Json<'_>, answer: &mut AnswerBuilder) {
        self.details_len += piece.raw().len();
        if self.details_len > MAX_DETAILS_LEN {
            return answer.set_fault("the reasoning's details are too long");
        }
        let Ok(Value::Object(piece)) = serde_json::from_str(piece.raw()) else { return };

        let continued = self.details.last_mut().filter(|last| {
            let is_closed = ["signature", "data"].iter().any(|key| last[key].as_str() > Some(""));
            let is_same = |key: &&str| last.get(*key) == piece.get(*key);
            !is_closed && ["type", "index"].iter().all(is_same)
        });
        let Some(entry) = continued else { return self.details.push(piece.into()) };
        for (key, value) in piece {
            let is_text = key == "text" || key == "summary";
            match (&mut entry[&key], value) {
                (Value::String(text), Value::String(more)) if is_text => text.push_str(&more),
                (_, Value::Null) => {}
                (earlier, value) => *earlier = value,
            }
        }
    }

    /// Seals what the upstream needs back of its reasoning so far, if there is any. `next_call` is
    /// the `extra_content` of the call that follows.
    fn end_reasoning(&mut self, next_call: Json<'_>, answer: &mut AnswerBuilder) {
        let has_state = !self.details.is_empty() || next_call.is_object();
        let has_text = answer.open_reasoning_text().is_some();
        if has_state || has_text {
            let details = self.details.drain(..).map(|detail| JsonNode::raw(detail.to_string()));
            answer.end_reasoning(&object! {
                "key": self.reasoning_key.filter(|_| has_text),
                "details": JsonNode::some(details.collect()),
                "next_call": next_call.is_object().then_some(next_call),
            });
        }
    }
}
