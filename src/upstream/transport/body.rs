//! An HTTP body, read piece by piece and decoded as it arrives.

use std::error::Error;
use std::{fmt, io};

use async_compression::tokio::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use tokio::io::AsyncRead;
use tokio_util::io::{ReaderStream, StreamReader};

use crate::capture::AttemptCapture;

const DECODED_PIECE_LEN: usize = 16 << 10;
const MAX_BLANK_PIECES: usize = 64;

/// A stream of the bytes of an HTTP body.
pub struct Body {
    pieces: BoxStream<'static, io::Result<Bytes>>,
    /// Gets a copy of each piece that is read, after any decoding.
    capture: Option<AttemptCapture>,
}

/// The error for a `Content-Encoding` that the gateway cannot undo.
#[derive(Debug)]
pub struct UnknownEncoding;

impl Body {
    pub fn new<E: Error + Send + Sync + 'static>(
        pieces: impl Stream<Item = Result<Bytes, E>> + Send + 'static,
    ) -> Self {
        Self { pieces: pieces.map_err(io::Error::other).boxed(), capture: None }
    }

    pub fn captured_by(self, capture: Option<AttemptCapture>) -> Self {
        Self { capture, ..self }
    }

    /// Undoes the `Content-Encoding` in `headers`, and makes them describe the result.
    pub fn decoded(self, headers: &mut HeaderMap) -> Result<Self, UnknownEncoding> {
        let Some(encoding) = headers.remove(CONTENT_ENCODING) else { return Ok(self) };
        let encoding = encoding.as_bytes().trim_ascii().to_ascii_lowercase();
        if matches!(&encoding[..], b"" | b"identity") {
            return Ok(self);
        }

        headers.remove(CONTENT_LENGTH);
        let encoded = StreamReader::new(self.pieces);
        let decoded = match &encoding[..] {
            b"gzip" | b"x-gzip" => {
                let mut decoder = GzipDecoder::new(encoded);
                decoder.multiple_members(true);
                Self::read_from(decoder)
            }
            b"zstd" => {
                let mut decoder = ZstdDecoder::new(encoded);
                decoder.multiple_members(true);
                Self::read_from(decoder)
            }
            b"br" => Self::read_from(BrotliDecoder::new(encoded)),
            b"deflate" => Self::read_from(ZlibDecoder::new(encoded)),
            _ => return Err(UnknownEncoding),
        };
        Ok(decoded.captured_by(self.capture))
    }

    fn read_from(decoder: impl AsyncRead + Send + 'static) -> Self {
        Self {
            pieces: ReaderStream::with_capacity(decoder, DECODED_PIECE_LEN).boxed(),
            capture: None,
        }
    }

    /// The first byte that is not white space, which stays in the body. `None` if none comes soon.
    pub async fn peek(mut self, on_first_piece: impl FnOnce()) -> (Self, Option<u8>) {
        let mut on_first_piece = Some(on_first_piece);
        let mut read = Vec::new();
        let mut first = None;

        while first.is_none()
            && read.len() < MAX_BLANK_PIECES
            && read.last().is_none_or(Result::is_ok)
        {
            let Some(piece) = self.pieces.next().await else {
                return (Self { pieces: stream::iter(read).boxed(), ..self }, None);
            };
            if let Some(notify) = on_first_piece.take()
                && piece.is_ok()
            {
                notify();
            }
            first = piece.as_ref().ok().and_then(|piece| piece.trim_ascii_start().first().copied());
            read.push(piece);
        }
        (Self { pieces: stream::iter(read).chain(self.pieces).boxed(), ..self }, first)
    }

    /// `None` at the end. Safe to cancel.
    pub async fn read(&mut self) -> io::Result<Option<Bytes>> {
        let piece = self.pieces.try_next().await?;
        if let Some((capture, piece)) = self.capture.as_ref().zip(piece.as_ref()) {
            capture.add_piece(piece);
        }
        Ok(piece)
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Body")
    }
}
