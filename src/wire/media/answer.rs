//! Reads the usage in the answer of a media route, whether that is JSON, events, text or audio.

use std::sync::Arc;

use http::HeaderMap;
use rust_decimal::prelude::ToPrimitive;

use super::request::MediaRequest;
use crate::money::parse_amount;
use crate::wire::error::UpstreamError;
use crate::wire::json::Json;
use crate::wire::progress::AnswerProgress;
use crate::wire::sse::{Event, EventScanner};
use crate::wire::usage::{LiteLlm, Quantity};

/// The names of the prompt's count, the output's, and the details of each, on the various routes.
const USAGE_KEYS: [[&str; 4]; 3] = [
    ["input_tokens", "output_tokens", "input_tokens_details", "output_tokens_details"],
    ["input_tokens", "output_tokens", "input_token_details", "output_token_details"],
    ["prompt_tokens", "completion_tokens", "prompt_tokens_details", "completion_tokens_details"],
];

/// Follows one answer of a media route.
#[derive(Debug)]
pub struct MediaReader {
    pub progress: AnswerProgress,
    /// An event has begun something that no other has finished, or has told of an error.
    pub lacks_ending: bool,
    /// The error of the last event, if it was one.
    pub error: Option<Box<UpstreamError>>,
    expected: Quantity,
    events: EventScanner,
}

impl MediaReader {
    /// Events longer than `max_event_len` are not read.
    pub fn new(request: &MediaRequest, headers: &HeaderMap, max_event_len: usize) -> Self {
        let expected = request.quantity;
        let mut progress = AnswerProgress::default();
        // The length of audio is the one thing that a request does not tell.
        progress.quantity = Some(expected).filter(|it| !matches!(it, Quantity::Seconds(_)));
        let dialect = request.route.endpoint.dialect;
        progress.details.litellm = LiteLlm::read(headers, dialect, request.streamed).map(Arc::new);
        Self {
            progress,
            lacks_ending: false,
            error: None,
            expected,
            events: EventScanner::new(max_event_len),
        }
    }

    /// Reads a whole answer. `Err` if that is no JSON, or else with the error that it holds.
    pub fn read_json(&mut self, body: &[u8]) -> Result<(), Option<Box<UpstreamError>>> {
        let answer = str::from_utf8(body).ok().and_then(Json::parse).ok_or(None)?;
        self.read_object(answer);
        UpstreamError::read(answer.get("error")).map_or(Ok(()), |error| Err(Some(error.into())))
    }

    /// Reads the next piece of a stream of events.
    pub fn read_events(&mut self, mut piece: &[u8]) {
        while let Ok(Some(frame)) = self.events.next(&mut piece) {
            let Some(event) = str::from_utf8(&frame).ok().and_then(Event::parse) else { continue };
            let Some(data) = Json::parse(&event.data) else { continue };
            self.read_object(data);

            self.error = UpstreamError::read(data.get("error")).map(Box::new);
            let kind = data.get("type").word();
            self.progress.is_concluded =
                matches!(kind.rsplit('.').next(), Some("done" | "completed"));
            self.lacks_ending = !self.progress.is_concluded
                && (kind.contains('.') || data.get("error").is_object());
        }
    }

    fn read_object(&mut self, answer: Json<'_>) {
        let [id, model, usage, data, duration, meta] =
            answer.fields(["id", "model", "usage", "data", "duration", "meta"]);
        let progress = &mut self.progress;
        progress.read_id(id);
        progress.details.read_model_and_tier(model, Json::default());
        progress.details.read_usage(usage);
        for keys in USAGE_KEYS {
            progress.counts.read_openai(usage, keys);
        }

        let measured = match self.expected {
            Quantity::Images(_) => {
                let mut count = 0;
                data.for_each_item(|_| count += 1);
                (count > 0).then_some(Quantity::Images(count))
            }
            Quantity::Seconds(_) => {
                let [seconds, mistrals] = usage.fields(["seconds", "prompt_audio_seconds"]);
                let seconds =
                    parse_amount(seconds.or(mistrals).or(duration).raw().trim_matches('"'));
                seconds.and_then(|it| it.ceil().to_u32()).map(Quantity::Seconds)
            }
            Quantity::Queries(_) => {
                meta.get("billed_units").get("search_units").count().map(Quantity::Queries)
            }
            Quantity::Characters(_) => None,
        };
        progress.quantity = measured.or(progress.quantity);
    }
}
