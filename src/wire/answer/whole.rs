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
    let keys = ["object", "type", "id", "choices", "content", "output", "data", "usage"];
    let Some((answer, [object, kind, parts @ ..])) = Json::parse_object(&document, keys) else {
        return WholeAnswer::Unreadable;
    };

    let mut progress = AnswerProgress::default();
    // vLLM and some routers send the error's members at the top.
    let flat_error = [object, kind].iter().any(|kind| kind.raw() == r#""error""#).then_some(answer);
    match dialect.read_whole(answer, &mut progress).or_else(|| UpstreamError::read(flat_error?)) {
        Some(error) => WholeAnswer::HoldsError(error, progress),
        // Such as `{"detail": "Not logged in"}`.
        None if parts.iter().all(|part| part.is_absent()) => WholeAnswer::Unreadable,
        None => WholeAnswer::Good(progress),
    }
}
