//! A stored response, read as a client fetches it.

use super::stream::EventStream;
use super::whole::{WholeAnswer, read_whole};
use crate::wire::dialect::responses::Responses;
use crate::wire::progress::AnswerProgress;
use crate::wire::protocols::{ClientProtocol, Protocols, Quirks};

/// A reader of a stored response that a client fetches, which finds its final usage.
#[derive(Debug)]
pub enum StoredResponse {
    /// The body so far, and the most bytes that are kept.
    Whole(Vec<u8>, usize),
    Streamed(Box<EventStream>),
}

impl StoredResponse {
    pub fn new(is_stream: bool, max_len: usize) -> Self {
        if is_stream {
            let client = ClientProtocol { dialect: &Responses, quirks: Quirks::NONE };
            Self::Streamed(Box::new(EventStream::new(Protocols::native(client), false, max_len)))
        } else {
            Self::Whole(Vec::new(), max_len)
        }
    }

    /// Gives the response once it has been read, if it is finished.
    pub fn feed(&mut self, piece: &[u8]) -> Option<AnswerProgress> {
        let progress = match self {
            Self::Streamed(events) => {
                events.feed(piece);
                events.take_ready();
                events.progress().without_text()
            }
            Self::Whole(body, max_len) => {
                body.extend(piece.iter().take(max_len.saturating_sub(body.len())));
                let may_be_whole = piece.trim_ascii_end().ends_with(b"}");
                if !may_be_whole {
                    return None;
                }

                match read_whole(&Responses, body) {
                    WholeAnswer::Good(progress) | WholeAnswer::HoldsError(_, progress) => progress,
                    WholeAnswer::Unreadable => return None,
                }
            }
        };

        (progress.is_concluded && progress.response_id.is_some()).then_some(progress)
    }
}
