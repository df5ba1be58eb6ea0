//! One request and its answer over HTTP/1.1. `ureq_proto` knows the protocol, and this moves the bytes.
//!
//! hyper's client has a task for each connection, hands each chunk over on its own, and keeps its
//! buffers for the minutes that a stream lives. Here the call reads its own socket, all that one
//! read brings is one piece, and between reads nothing is held.

use std::future::poll_fn;
use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::stream;
use http::header::{CONTENT_LENGTH, PROXY_AUTHORIZATION, TRANSFER_ENCODING};
use http::{Request, Response};
use hyper::rt::{Read, ReadBuf};
use ureq_proto::client::state::{RecvBody, RecvResponse};
use ureq_proto::client::{Call, RecvBodyResult, RecvResponseResult, SendRequestResult};
use ureq_proto::{BodyMode, Error};

use super::connector::Link;
use super::pieces::Pieces;
use super::pool::Pool;
use crate::upstream::body::Body;
use crate::upstream::failure::Failure;

const READ_LEN: usize = 32 << 10;

/// Of an answer's head, or a line between its chunks.
const MAX_UNREAD_LEN: usize = 256 << 10;

struct Exchange {
    link: Link,
    pool: Arc<Pool>,
    /// An upstream may answer before it has read the request, so sending goes on beside reading.
    sending: Sending,
    unread: Vec<u8>,
}

enum Sending {
    Unsent(Pieces),
    Done,
    /// The answer may still say why.
    Failed,
}

pub async fn exchange(
    link: Link,
    pool: &Arc<Pool>,
    request: Request<Pieces>,
) -> Result<Response<Body>, Failure> {
    let (call, pieces) = encode(request, &link).ok().flatten().ok_or(Failure::Connect)?;
    let exchange = Exchange {
        link,
        pool: Arc::clone(pool),
        sending: Sending::Unsent(pieces),
        unread: Vec::new(),
    };
    exchange.read_head(call).await.ok_or(Failure::Closed)
}

/// Gives all that is to be written, and the call as it stands once that is done.
fn encode(
    request: Request<Pieces>,
    link: &Link,
) -> Result<Option<(Call<RecvResponse>, Pieces)>, Error> {
    let (mut head, pieces) = request.into_parts();
    if let Some(credential) = link.proxy.as_ref().and_then(|proxy| proxy.basic_auth()) {
        head.headers.insert(PROXY_AUTHORIZATION, credential.clone());
    }
    let has_body = head.headers.contains_key(CONTENT_LENGTH);
    let lines = head.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 4);
    let target = head.uri.path_and_query().map_or(0, |it| it.as_str().len());
    // The rest of the first line, and `Host`: twice a host's name, which has 255 bytes at most.
    let mut encoded = vec![0; lines.sum::<usize>() + head.method.as_str().len() + target + 600];

    let mut call = Call::new(Request::from_parts(head, ()))?;
    call.allow_non_standard_methods(true);
    call.absolute_form(link.proxy.is_some());
    if has_body {
        call.force_send_body();
    }
    let mut call = call.proceed();
    let len = call.write(&mut encoded)?;
    encoded.truncate(len);
    let call = match call.proceed()? {
        Some(SendRequestResult::RecvResponse(call)) => Some(call),
        Some(SendRequestResult::SendBody(mut call)) => {
            call.consume_direct_write(pieces.len())?;
            call.proceed()
        }
        Some(SendRequestResult::Await100(_)) | None => None,
    };
    Ok(call.map(|call| (call, pieces.after(encoded.into()))))
}

impl Exchange {
    async fn read_head(mut self, mut call: Call<RecvResponse>) -> Option<Response<Body>> {
        let mut used = 0;
        let mut response = loop {
            // An interim answer may have the real one right behind it.
            if used == 0 && !self.read().await.ok()? {
                return None;
            }
            let response;
            (used, response) = call.try_response(&self.unread, false).ok()?;
            self.consume(used);
            if let Some(response) = response {
                break response;
            }
        };
        if response.headers().contains_key(TRANSFER_ENCODING) {
            response.headers_mut().remove(CONTENT_LENGTH);
        }
        let rest = match call.proceed()? {
            RecvResponseResult::RecvBody(call) => Some((self, call)),
            RecvResponseResult::Redirect(call) => self.end(call.must_close_connection()),
            RecvResponseResult::Cleanup(call) => self.end(call.must_close_connection()),
        };
        Some(response.map(|()| Body::new(stream::try_unfold(rest, Self::read_piece))))
    }

    async fn read_piece(rest: Rest) -> io::Result<Option<(Bytes, Rest)>> {
        let Some((mut exchange, mut call)) = rest else { return Ok(None) };
        let ends_at_close = call.body_mode() == BodyMode::CloseDelimited;
        loop {
            let mut piece = vec![0; exchange.unread.len()];
            let (used, len) = call.read(&exchange.unread, &mut piece).map_err(io::Error::other)?;
            piece.truncate(len);
            exchange.consume(used);
            if call.can_proceed() && !ends_at_close {
                let rest = exchange.end(match call.proceed() {
                    Some(RecvBodyResult::Redirect(call)) => call.must_close_connection(),
                    Some(RecvBodyResult::Cleanup(call)) => call.must_close_connection(),
                    None => true,
                });
                return Ok((len > 0).then(|| (piece.into(), rest)));
            } else if len > 0 {
                return Ok(Some((piece.into(), Some((exchange, call)))));
            } else if !exchange.read().await? {
                return if ends_at_close {
                    Ok(None)
                } else {
                    Err(io::ErrorKind::UnexpectedEof.into())
                };
            }
        }
    }

    fn end(self, must_close: bool) -> Rest {
        if !must_close && matches!(self.sending, Sending::Done) && self.unread.is_empty() {
            self.pool.put_idle(self.link);
        }
        None
    }

    /// Frees the buffer, unless some of it is left.
    fn consume(&mut self, len: usize) {
        if len > 0 {
            self.unread = self.unread[len..].to_vec();
        }
    }

    /// False once the upstream has closed.
    async fn read(&mut self) -> io::Result<bool> {
        if self.unread.len() > MAX_UNREAD_LEN {
            return Err(io::ErrorKind::InvalidData.into());
        }
        poll_fn(|context| self.poll_read(context)).await
    }

    #[expect(clippy::large_stack_arrays, reason = "no call keeps it, and it is never cleared")]
    fn poll_read(&mut self, context: &mut Context<'_>) -> Poll<io::Result<bool>> {
        if let Sending::Unsent(pieces) = &mut self.sending
            && let Poll::Ready(sent) = pieces.poll_write(&mut self.link.socket, context)
        {
            self.sending = sent.map_or(Sending::Failed, |()| Sending::Done);
        }
        let mut room = [MaybeUninit::uninit(); READ_LEN];
        let mut read = ReadBuf::uninit(&mut room);
        ready!(Pin::new(&mut self.link.socket).poll_read(context, read.unfilled()))?;
        self.unread.extend_from_slice(read.filled());
        Poll::Ready(Ok(!read.filled().is_empty()))
    }
}

/// An answer whose body has not ended.
type Rest = Option<(Exchange, Call<RecvBody>)>;
