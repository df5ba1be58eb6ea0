//! A request body on its way upstream: the client's bytes and our deliberate edits.

use bytes::Bytes;
use http::HeaderMap;
use http::header::{HeaderName, HeaderValue};

use super::Request;
use crate::wire::conversation::Role;
use crate::wire::hosted_tools::OfferedTools;
use crate::wire::json::splice::{self, Edit};
use crate::wire::route::Endpoint;

const BETA_HEADER: HeaderName = HeaderName::from_static("anthropic-beta");
const THINKING_BETA: &str = "thinking-binding-controls-2026-08-01";

/// A request body to send upstream, with every edit that an attempt may need.
///
/// The edits are made up front, since the parsed request is gone by the time of an attempt.
#[derive(Debug)]
pub struct Payload {
    pub endpoint: &'static Endpoint,
    pub model: String,
    /// Whether the client asked for a stream.
    pub streamed: bool,
    /// How many alternative answers it asked for.
    pub choices: u32,
    /// Whether an answer without text or a tool call would leave the client with nothing to go on.
    pub needs_content: bool,
    body: Bytes,
    hosted_tools: OfferedTools,
    has_stored_conversation: bool,
    notes: Vec<Edit>,
    model_slot: Option<ModelSlot>,
    ask_usage: Option<Edit>,
    ask_stream: Option<Edit>,
    drop_thinking: Option<Edit>,
}

/// Where in a body another model's name would go, with the JSON that must stand around it.
#[derive(Debug)]
struct ModelSlot {
    place: Edit,
    before: &'static str,
    after: &'static str,
}

impl ModelSlot {
    fn of(request: &Request<'_>) -> Option<Self> {
        let model = request.members.model;
        let place = |part| Edit::replace(request.document, part, String::new());
        if !model.is_absent() {
            return model.is_string().then(|| Self {
                place: place(model.raw()),
                before: "",
                after: "",
            });
        }

        // A path may name the model in the body's stead.
        let (_, members) = request.document.split_once('{')?;
        let after = if members.trim_start().starts_with('}') { "" } else { "," };
        Some(Self { place: place(&members[..0]), before: r#""model":"#, after })
    }

    fn with(&self, model: &str) -> Edit {
        let name = serde_json::Value::from(model);
        self.place.with_text(format!("{}{name}{}", self.before, self.after))
    }
}

/// The choice of a payload's edits for one attempt.
#[derive(Clone, Copy, Debug, Default)]
pub struct PayloadVariant<'a> {
    /// The upstream's name for the model, if it has another.
    pub model: Option<&'a str>,
    pub omits_usage_option: bool,
    /// Asks for a stream although the client did not.
    pub as_stream: bool,
    pub drops_thinking: bool,
}

impl Payload {
    /// `request` must have been parsed from `body`.
    pub fn new(body: &Bytes, request: &Request<'_>, notes: Vec<Edit>) -> Self {
        Self {
            endpoint: request.endpoint,
            model: request.model.clone(),
            streamed: request.streamed,
            choices: request.choices(),
            needs_content: needs_content(request),
            body: body.clone(),
            hosted_tools: OfferedTools::new(
                body,
                request.members.tools,
                request.members.mcp_servers,
            ),
            has_stored_conversation: !request.members.conversation.is_null_or_absent(),
            notes,
            model_slot: ModelSlot::of(request),
            ask_usage: ask_usage(request),
            ask_stream: ask_stream(request),
            drop_thinking: drop_thinking(request),
        }
    }

    pub fn set_notes(&mut self, notes: Vec<Edit>) {
        self.notes = notes;
    }

    /// As the client sent it.
    pub fn original(&self) -> &Bytes {
        &self.body
    }

    /// As the client sent it, with the notes and no other edit.
    pub fn with_notes(&self) -> Vec<Bytes> {
        splice::apply(&self.body, &self.notes)
    }

    pub fn pieces(&self, variant: PayloadVariant<'_>) -> Vec<Bytes> {
        let renamed =
            self.model_slot.as_ref().zip(variant.model).map(|(slot, model)| slot.with(model));
        let chosen = [
            renamed.as_ref(),
            self.ask_stream.as_ref().filter(|_| variant.as_stream),
            self.ask_usage.as_ref().filter(|_| self.asks_for_usage(variant)),
            self.drop_thinking.as_ref().filter(|_| variant.drops_thinking),
        ];
        splice::apply(&self.body, self.notes.iter().chain(chosen.into_iter().flatten()))
    }

    /// Whether running it may change something at the provider: through a tool that runs there, or by
    /// adding to a stored conversation.
    pub fn has_side_effects(&self) -> bool {
        self.has_stored_conversation || self.hosted_tools.has_any()
    }

    /// Whether we, and not the client, ask for usage.
    pub fn asks_for_usage(&self, variant: PayloadVariant<'_>) -> bool {
        self.ask_usage.is_some()
            && !variant.omits_usage_option
            && (self.streamed || variant.as_stream)
    }

    /// Whether a stream can stand in for this call, and be assembled into its answer.
    pub fn can_be_streamed(&self) -> bool {
        self.ask_stream.is_some()
    }

    pub fn complains_of_usage_option(error: &str) -> bool {
        error.contains("stream_options") || error.contains("include_usage")
    }

    /// Whether `error` rejects signed thinking that the upstream could be asked to drop.
    pub fn could_drop_thinking_for(&self, error: &str) -> bool {
        let rejected = error.contains("prefix_mismatch_behavior")
            || (error.contains("signature") && error.contains("thinking"));
        rejected && self.drop_thinking.is_some()
    }

    /// Adds the header that goes with [`PayloadVariant::drops_thinking`].
    pub fn allow_dropping_thinking(headers: &mut HeaderMap) {
        let listed = headers.get_all(&BETA_HEADER).iter().filter_map(|value| value.to_str().ok());
        let mut betas: Vec<&str> = listed.flat_map(|list| list.split(',')).map(str::trim).collect();
        betas.retain(|beta| *beta != THINKING_BETA);
        betas.push(THINKING_BETA);

        if let Ok(betas) = HeaderValue::try_from(betas.join(",")) {
            headers.insert(BETA_HEADER, betas);
        }
    }
}

/// Whether an empty answer is a failure. It is not after a tool result or a prefill, where a
/// model may have nothing to add.
fn needs_content(request: &Request<'_>) -> bool {
    let turns = &request.history.turns;
    let calls = &request.history.calls;
    let since_last_call = &turns[calls.last().map_or(0, |call| call.after_turns)..];
    let ends_in_result =
        !calls.is_empty() && since_last_call.iter().all(|turn| turn.role == Role::User);
    let ends_with_user = turns.last().is_some_and(|turn| turn.role == Role::User);
    request.endpoint.takes_notes && ends_with_user && !ends_in_result
}

fn ask_usage(request: &Request<'_>) -> Option<Edit> {
    let options = request.members.stream_options;
    let needed = request.endpoint.dialect.streams_usage_on_request()
        && !options.get("include_usage").is_true();
    if !needed {
        return None;
    }
    Edit::set(request.document, ("stream_options", options), &["include_usage"], "true")
}

fn ask_stream(request: &Request<'_>) -> Option<Edit> {
    // Streamed audio comes in another format than the one that was asked for.
    let can_stream = request.endpoint.assemble.is_some()
        && !request.streamed
        && request.members.model.is_string()
        && request.members.audio.is_null_or_absent();
    if !can_stream {
        return None;
    }
    Edit::set(request.document, ("stream", request.members.stream), &[], "true")
}

fn drop_thinking(request: &Request<'_>) -> Option<Edit> {
    let thinking = request.members.thinking;
    let [kind, binding] = thinking.fields(["type", "block_binding"]);
    let behavior = binding.get("prefix_mismatch_behavior");

    if kind.raw() == r#""disabled""# || behavior.raw() == r#""drop_block""# {
        None
    } else if thinking.is_object() {
        let path = ["block_binding", "prefix_mismatch_behavior"];
        Edit::set(request.document, ("thinking", thinking), &path, r#""drop_block""#)
    } else if request.endpoint.dialect.signs_thinking() {
        // A model that signs its thinking unasked is one that always thinks adaptively.
        let value =
            r#"{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}}"#;
        Edit::set(request.document, ("thinking", thinking), &[], value)
    } else {
        None
    }
}
