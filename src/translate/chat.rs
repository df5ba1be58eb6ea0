//! OpenAI's chat completions, as the many servers that offer it speak it.

mod read_answer;
mod read_request;
mod remove_envelopes;
mod write_answer;
mod write_request;

use super::codec::Codec;

pub static CODEC: Codec = Codec {
    read_request: read_request::read,
    write_request: write_request::write,
    answer_key: "choices",
    answer_reader: || Box::<read_answer::ChatAnswerReader>::default(),
    write_event: write_answer::write_event,
    write_answer: write_answer::write_whole,
    has_string_arguments: true,
    remove_envelopes: remove_envelopes::remove,
};
