//! Where an answer's body ends, by section 6.3 of RFC 9112.

use http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{Method, Response, Version};
use httparse::Status;

use super::head::{MalformedResponse, items};

/// The state of the parser for an answer's body: what is to come next. A number counts the bytes
/// that are still missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    UntilClose,
    Length(u64),
    ChunkSize,
    Chunk(u64),
    ChunkEnd,
    Trailers,
    Ended,
}

impl Framing {
    pub fn of(method: &Method, response: &Response<()>) -> Result<Self, MalformedResponse> {
        if method == Method::HEAD || matches!(response.status().as_u16(), 204 | 304) {
            return Ok(Self::Ended);
        }

        let mut codings =
            items(response, &TRANSFER_ENCODING).filter(|it| !it.eq_ignore_ascii_case(b"identity"));
        if let Some(coding) = codings.next() {
            // No other coding was offered, and the client could not be told of one.
            let is_chunked =
                coding.eq_ignore_ascii_case(b"chunked") && codings.all(|it| it == coding);
            let is_allowed = is_chunked && response.version() == Version::HTTP_11;
            return is_allowed.then_some(Self::ChunkSize).ok_or(MalformedResponse);
        }

        let mut lengths = items(response, &CONTENT_LENGTH);
        let Some(length) = lengths.next() else { return Ok(Self::UntilClose) };
        let is_clear = length.iter().all(u8::is_ascii_digit) && lengths.all(|it| it == length);
        let length =
            str::from_utf8(length).ok().filter(|_| is_clear).and_then(|it| it.parse().ok());
        length.map(Self::Length).ok_or(MalformedResponse)
    }

    /// Moves all that it can of the body from the front of `read` to `body`.
    pub fn decode(
        &mut self,
        read: &mut &[u8],
        body: &mut Vec<u8>,
    ) -> Result<(), MalformedResponse> {
        while let Some((used, next)) = self.step(read)? {
            if let Self::UntilClose | Self::Length(_) | Self::Chunk(_) = self {
                body.extend_from_slice(&read[..used]);
            }
            *read = &read[used..];
            *self = next;
        }
        Ok(())
    }

    /// How many bytes belong to this part, and what follows them. `None` if more must come first.
    fn step(self, read: &[u8]) -> Result<Option<(usize, Self)>, MalformedResponse> {
        let part = |missing: u64, next: fn(u64) -> Self| {
            let len = usize::try_from(missing).unwrap_or(usize::MAX).min(read.len());
            Some((len, next(missing - len as u64)))
        };
        Ok(match (self, read) {
            (Self::Length(0), _) => Some((0, Self::Ended)),
            (Self::Chunk(0), _) => Some((0, Self::ChunkEnd)),
            (Self::Ended, _) | (_, []) | (Self::ChunkEnd, [b'\r']) => None,
            (Self::UntilClose, _) => Some((read.len(), self)),
            (Self::Length(missing), _) => part(missing, Self::Length),
            (Self::Chunk(missing), _) => part(missing, Self::Chunk),
            (Self::ChunkEnd, [b'\r', b'\n', ..]) => Some((2, Self::ChunkSize)),
            (Self::ChunkSize, [first, ..]) if first.is_ascii_hexdigit() => {
                match httparse::parse_chunk_size(read).map_err(|_| MalformedResponse)? {
                    Status::Complete((used, 0)) => Some((used, Self::Trailers)),
                    Status::Complete((used, size)) => Some((used, Self::Chunk(size))),
                    Status::Partial => None,
                }
            }
            (Self::ChunkEnd | Self::ChunkSize, _) => return Err(MalformedResponse),
            (Self::Trailers, [b'\r', b'\n', ..]) => Some((2, Self::Ended)),
            (Self::Trailers, _) => memchr::memchr(b'\n', read).map(|at| (at + 1, self)),
        })
    }
}
