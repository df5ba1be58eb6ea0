//! OpenAI's Responses API.

mod read_answer;
mod read_request;
mod read_tools;
mod remove_envelopes;
mod summary;
mod write_answer;
mod write_request;

pub use summary::SUMMARY_HEADING;

use super::codec::Codec;

pub static CODEC: Codec = Codec {
    read_request: read_request::read,
    write_request: write_request::write,
    answer_key: "output",
    answer_reader: || Box::<read_answer::ResponsesAnswerReader>::default(),
    write_event: write_answer::write_event,
    write_answer: write_answer::write_whole,
    has_string_arguments: true,
    remove_envelopes: remove_envelopes::remove,
};
