//! A request's bytes, in pieces that share the memory of what the client sent.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use hyper::body::{Body, Frame};
use hyper::rt::Write;

const MAX_PIECES_A_WRITE: usize = 16;

/// A request's bytes, as pieces that are written one after another. None of them is empty.
#[derive(Clone, Debug)]
pub struct RequestChunks(VecDeque<Bytes>);

impl RequestChunks {
    pub fn new(mut pieces: Vec<Bytes>) -> Self {
        pieces.retain(|piece| !piece.is_empty());
        Self(pieces.into())
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }

    pub fn after(mut self, head: Bytes) -> Self {
        self.0.push_front(head);
        self
    }

    /// Writes them all, and lets go of each as it leaves.
    pub fn poll_write(
        &mut self,
        socket: &mut (impl Write + Unpin),
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        while !self.0.is_empty() {
            let mut slices = [IoSlice::new(&[]); MAX_PIECES_A_WRITE];
            slices.iter_mut().zip(&self.0).for_each(|(slice, piece)| *slice = IoSlice::new(piece));
            let slices = &slices[..self.0.len().min(MAX_PIECES_A_WRITE)];
            match ready!(Pin::new(&mut *socket).poll_write_vectored(context, slices))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.advance(written),
            }
        }
        Pin::new(socket).poll_flush(context)
    }

    fn advance(&mut self, mut len: usize) {
        while let Some(piece) = self.0.pop_front_if(|piece| piece.len() <= len) {
            len -= piece.len();
        }
        self.0.front_mut().into_iter().for_each(|piece| piece.advance(len));
    }
}

impl Body for RequestChunks {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.pop_front().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_empty()
    }
}
