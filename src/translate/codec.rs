//! All that translation needs of one dialect.

use std::fmt::Debug;

use super::json::JsonNode;
use super::neutral::{
    AnswerBuilder, AnswerEvent, DroppedFields, EventSink, NeutralAnswer, NeutralRequest,
    Untranslatable,
};
use super::provider::Provider;
use crate::wire::{Event, Json};

/// A dialect's readers and writers.
#[derive(Debug)]
pub struct Codec {
    pub read_request: for<'a> fn(Json<'a>, &mut NeutralRequest<'a>) -> Result<(), Untranslatable>,
    pub write_request: WriteRequest,
    /// The member that any whole answer has, as a list.
    pub answer_key: &'static str,
    pub answer_reader: fn() -> Box<dyn AnswerReader>,
    pub write_event: fn(&AnswerEvent<'_>, &NeutralAnswer, &mut EventSink<'_>),
    pub write_answer: fn(&NeutralAnswer) -> JsonNode<'_>,
    /// Whether its clients get a call's arguments as a string, and so can be given malformed ones.
    pub has_string_arguments: bool,
    /// A request that is not translated, without the gateway's envelopes. `None` if it has none.
    pub remove_envelopes: fn(Json<'_>) -> Option<JsonNode<'_>>,
}

type WriteRequest = for<'r> fn(
    &'r NeutralRequest<'r>,
    &'r Provider,
    &mut DroppedFields,
) -> Result<JsonNode<'r>, Untranslatable>;

/// Reads one answer of an upstream. Its errors, its usage and whether it is whole are `wire`'s to tell.
pub trait AnswerReader: Debug + Send + Sync {
    fn read_event(&mut self, event: &Event<'_>, answer: &mut AnswerBuilder);

    fn read_whole(&mut self, body: Json<'_>, answer: &mut AnswerBuilder);

    /// Adds what it has held back, once nothing more will come.
    fn finish(&mut self, _answer: &mut AnswerBuilder) {}
}
