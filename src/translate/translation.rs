//! Joins the client's dialect and the upstream's, for one call.

use std::sync::Arc;

use jiff::Timestamp;

use super::answer_translator::AnswerTranslator;
use super::codec::Codec;
use super::json::{Escaped, object};
use super::neutral::{
    AnswerBuilder, AnswerEvent, Compaction, Content, EventSink, KnownOfRequest, NeutralAnswer,
    NeutralRequest, Untranslatable,
};
use super::provider::Provider;
use super::{chat, messages, overflow, responses};
use crate::wire::{ClientProtocol, Dialect, Endpoint, ErrorReply, Json, Tokens};

/// What a translated request leaves behind, by which its answers are translated back.
#[derive(Debug)]
pub struct Translation {
    /// What the request lost on its way.
    pub dropped_fields: Vec<String>,
    client: &'static dyn Dialect,
    provider: Provider,
    request: Arc<KnownOfRequest>,
    is_streamed: bool,
    wants_usage: bool,
    compaction: Option<Compaction>,
}

/// What an answer says of its call before the upstream has said anything.
#[derive(Clone, Copy, Debug)]
pub struct CallIdentity<'a> {
    pub id: &'a str,
    pub estimated_input_tokens: u64,
}

impl Translation {
    /// Translates `body`, a well-formed request for `endpoint`. The same body always gives the same bytes.
    pub fn of_request(
        endpoint: &Endpoint,
        body: &str,
        provider: &Provider,
    ) -> Result<(Vec<u8>, Self), Untranslatable> {
        let mut request = NeutralRequest::for_origin(&provider.origin);
        (codec(endpoint.dialect).read_request)(Json::unchecked(body), &mut request)?;
        if endpoint.compacts {
            request.compaction = Some(Compaction::OnOwnRoute { user_texts: user_texts(&request) });
        }
        request.finish()?;

        let mut dropped = std::mem::take(&mut request.dropped);
        let written = (codec(provider.dialect).write_request)(&request, provider, &mut dropped)?;
        let translated = written.to_bytes(body.len() + body.len() / 8);

        let call_ids = request.history.call_ids();
        let NeutralRequest { tool_table, streamed, wants_usage, compaction, .. } = request;
        let translation = Self {
            dropped_fields: dropped.into_sorted(),
            client: endpoint.dialect,
            provider: provider.clone(),
            request: Arc::new(KnownOfRequest {
                tools: tool_table,
                call_ids,
                origin: provider.origin.clone(),
            }),
            is_streamed: streamed,
            wants_usage,
            compaction,
        };
        Ok((translated, translation))
    }

    /// A translator for the answer of one attempt.
    pub fn answer_translator(&self, call: CallIdentity<'_>) -> AnswerTranslator {
        let builder = AnswerBuilder::new(self.empty_answer(call), Arc::clone(&self.request));
        AnswerTranslator::new(
            codec(self.provider.dialect),
            builder,
            (self.client, codec(self.client)),
            self.is_streamed,
        )
    }

    pub fn restate(&self, error: &ErrorReply) -> ErrorReply {
        overflow::restate(error, self.client)
    }

    /// The stream in which the client must get a restated `error`, if a status will not do. The
    /// Responses API itself reports an overflow so, and only then does Codex compact.
    pub fn error_stream(
        &self,
        error: &ErrorReply,
        client: ClientProtocol,
        call: CallIdentity<'_>,
    ) -> Option<Vec<u8>> {
        if !self.is_streamed || error.code != overflow::CODE {
            return None;
        }

        let mut stream = Vec::new();
        let mut count = 0;
        let mut sink = EventSink { bytes: &mut stream, count: &mut count };
        (codec(self.client).write_event)(&AnswerEvent::Start, &self.empty_answer(call), &mut sink);
        stream.extend(self.client.failure_event(error, count)?.bytes());
        stream.extend(client.error_event(error, count + 1).bytes());
        Some(stream)
    }

    fn empty_answer(&self, call: CallIdentity<'_>) -> NeutralAnswer {
        NeutralAnswer {
            id: call.id.replace('-', ""),
            model: self.provider.model.clone(),
            created: Timestamp::now().as_second().unsigned_abs(),
            usage: Tokens { input: call.estimated_input_tokens, ..Tokens::default() }.into(),
            wants_usage: self.wants_usage,
            compaction: self.compaction.clone(),
            ..NeutralAnswer::default()
        }
    }
}

/// A request that is not translated, without the envelopes that earlier translated answers left in
/// it. The upstream would reject them as forged. `None` if it has none.
pub fn without_envelopes(dialect: &dyn Dialect, body: &str) -> Option<Vec<u8>> {
    (codec(dialect).remove_envelopes)(Json::unchecked(body)).map(|it| it.to_bytes(body.len()))
}

/// The answer to a request to count tokens, for an upstream that cannot.
pub fn token_count(counter: &Endpoint, input_tokens: u64) -> Vec<u8> {
    let kind = (counter.dialect.name() == "responses").then_some("response.input_tokens");
    object! {"object": kind, "input_tokens": input_tokens}.to_bytes(64)
}

fn codec(dialect: &dyn Dialect) -> &'static Codec {
    match dialect.name() {
        "messages" => &messages::CODEC,
        "responses" => &responses::CODEC,
        _ => &chat::CODEC,
    }
}

/// What the user has written, without the summaries of earlier compactions.
fn user_texts(request: &NeutralRequest<'_>) -> Vec<Escaped<'static>> {
    let contents = request.history.rounds.iter().flat_map(|round| &round.user);
    let texts =
        contents.filter_map(|it| if let Content::Text(text) = it { Some(text) } else { None });
    let texts = texts.filter(|text| !text.as_str().starts_with(responses::SUMMARY_HEADING));
    texts.map(Escaped::to_static).collect()
}
