//! Reads an answer that is not streamed.

use encoding_rs::UTF_8;

use crate::wire::dialect::Dialect;
use crate::wire::error::UpstreamError;
use crate::wire::json::Json;
use crate::wire::progress::AnswerProgress;

/// The result of reading an answer that is not streamed.
#[derive(Debug)]
pub enum WholeAnswer {
    Good(AnswerProgress),
    HoldsError(UpstreamError, AnswerProgress),
    Unreadable,
}

pub fn read_whole(dialect: &dyn Dialect, body: &[u8]) -> WholeAnswer {
    let (document, _) = UTF_8.decode_with_bom_removal(body);
    let Some((answer, kinds)) = Json::parse_object(&document, ["object", "type"]) else {
        return WholeAnswer::Unreadable;
    };

    let mut progress = AnswerProgress::default();
    // vLLM and some routers send the error's members at the top.
    let flat_error = kinds.iter().any(|kind| kind.raw() == r#""error""#).then_some(answer);
    match dialect.read_whole(answer, &mut progress).or_else(|| UpstreamError::read(flat_error?)) {
        Some(error) => WholeAnswer::HoldsError(error, progress),
        None => WholeAnswer::Good(progress),
    }
}
