//! A request body on its way upstream: the client's bytes and our deliberate edits.

use bytes::Bytes;
use http::HeaderMap;
use http::header::{HeaderName, HeaderValue};

use super::endpoint::Endpoint;
use super::request::Request;
use super::splice::{self, Edit};

const BETA_HEADER: HeaderName = HeaderName::from_static("anthropic-beta");
const THINKING_BETA: &str = "thinking-binding-controls-2026-08-01";

#[derive(Debug)]
pub struct Payload {
    pub endpoint: &'static Endpoint,
    pub model: String,
    pub streamed: bool,
    body: Bytes,
    notes: Vec<Edit>,
    /// Present while we, and not the client, are asking for usage.
    ask_usage: Option<Edit>,
    drop_thinking: Option<Edit>,
    drops_thinking: bool,
}

impl Payload {
    /// `request` must have been parsed from `body`.
    pub fn new(body: &Bytes, request: &Request<'_>, notes: Vec<Edit>) -> Self {
        Self {
            endpoint: request.endpoint,
            model: request.model.clone(),
            streamed: request.streamed,
            body: body.clone(),
            notes,
            ask_usage: ask_usage(request),
            drop_thinking: drop_thinking(request),
            drops_thinking: false,
        }
    }

    pub fn pieces(&self) -> Vec<Bytes> {
        let thinking = self.drop_thinking.as_ref().filter(|_| self.drops_thinking);
        splice::apply(&self.body, self.notes.iter().chain(&self.ask_usage).chain(thinking))
    }

    /// Whether the answer will hold a usage chunk that the client did not ask for.
    pub fn asks_for_usage(&self) -> bool {
        self.ask_usage.is_some()
    }

    pub fn stop_asking_for_usage(&mut self) {
        self.ask_usage = None;
    }

    /// Whether `error` complains of the usage option that we added.
    pub fn usage_option_caused(&self, error: &str) -> bool {
        self.asks_for_usage()
            && (error.contains("stream_options") || error.contains("include_usage"))
    }

    /// If `error` rejects signed thinking, asks the upstream to drop such blocks from now on.
    /// True the one time that this changes the request.
    pub fn drop_rejected_thinking(&mut self, error: &str, headers: &mut HeaderMap) -> bool {
        let rejected = error.contains("prefix_mismatch_behavior")
            || (error.contains("signature") && error.contains("thinking"));
        if !rejected || self.drops_thinking || self.drop_thinking.is_none() {
            return false;
        }
        let listed = headers.get_all(&BETA_HEADER).iter().filter_map(|value| value.to_str().ok());
        let mut betas: Vec<&str> = listed.flat_map(|list| list.split(',')).map(str::trim).collect();
        betas.retain(|beta| *beta != THINKING_BETA);
        betas.push(THINKING_BETA);
        if let Ok(betas) = HeaderValue::try_from(betas.join(",")) {
            headers.insert(BETA_HEADER, betas);
        }
        self.drops_thinking = true;
        true
    }
}

fn ask_usage(request: &Request<'_>) -> Option<Edit> {
    let needed = request.streamed
        && request.endpoint.dialect.streams_usage_on_request()
        && !request.stream_options.get("include_usage").is_true();
    let options = ("stream_options", request.stream_options);
    needed.then(|| Edit::set(request.document, options, &["include_usage"], "true")).flatten()
}

fn drop_thinking(request: &Request<'_>) -> Option<Edit> {
    let thinking = ("thinking", request.thinking);
    let [kind, binding] = request.thinking.fields(["type", "block_binding"]);
    let behavior = binding.get("prefix_mismatch_behavior");
    if kind.raw() == r#""disabled""# || behavior.raw() == r#""drop_block""# {
        None
    } else if request.thinking.is_object() {
        let path = ["block_binding", "prefix_mismatch_behavior"];
        Edit::set(request.document, thinking, &path, r#""drop_block""#)
    } else if request.endpoint.dialect.signs_thinking() {
        // A model that signs its thinking unasked is one that always thinks adaptively.
        let value =
            r#"{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}}"#;
        Edit::set(request.document, thinking, &[], value)
    } else {
        None
    }
}
