//! The HTTP client: pooled, HTTP/2 where offered, the system's roots, and the usual proxy variables.

mod connector;
mod http1;
mod http2;
mod pieces;
mod pool;

use std::sync::Arc;

use bytes::Bytes;
pub use connector::Connector;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, Method, Request, Response, Uri};
use pieces::Pieces;
pub use pool::Pool;
use tokio::time::timeout;

use super::attempt::Head;
use super::body::Body;
use super::failure::Failure;
use super::{Upstream, Upstreams, headers};

impl Upstreams {
    /// Sends `pieces` as one body of known length, and waits for the answer's headers.
    pub(super) async fn send(
        &self,
        upstream: &Upstream,
        (method, url): (Method, String),
        mut headers: HeaderMap,
        pieces: Vec<Bytes>,
    ) -> Result<(Head, Body), Failure> {
        let pieces = Pieces::new(pieces);
        let len = pieces.len();
        let expects_body = matches!(method, Method::POST | Method::PUT | Method::PATCH);
        if len > 0 || expects_body || headers.contains_key(CONTENT_LENGTH) {
            headers.insert(CONTENT_LENGTH, len.into());
        }
        let mut request = Request::new(pieces);
        *request.uri_mut() = Uri::try_from(url).map_err(|_| Failure::Connect)?;
        (*request.method_mut(), *request.headers_mut()) = (method, headers);

        let response = timeout(self.timeouts.first_token.0, self.exchange(&upstream.pool, request));
        let (head, body) = response.await.map_err(|_| Failure::FirstTokenTimeout)??.into_parts();
        let mut head = Head { status: head.status, headers: head.headers };
        headers::keep_end_to_end(&mut head.headers);
        if let Some(key) = &upstream.key {
            key.hide_in_headers(&mut head.headers);
        }
        Ok((head, body))
    }

    async fn exchange(
        &self,
        pool: &Arc<Pool>,
        request: Request<Pieces>,
    ) -> Result<Response<Body>, Failure> {
        match pool.take_idle() {
            Some(link) => http1::exchange(link, pool, request).await,
            // Boxed, so that a call does not carry the room for a handshake.
            None => Box::pin(self.share_or_connect(pool, request)).await,
        }
    }

    async fn share_or_connect(
        &self,
        pool: &Arc<Pool>,
        mut request: Request<Pieces>,
    ) -> Result<Response<Body>, Failure> {
        while let Some(shared) = pool.find_shared() {
            match shared.exchange(request).await {
                Ok(response) => return Ok(response),
                Err(unsent) => request = *unsent.ok_or(Failure::Closed)?,
            }
        }
        let link = self.connector.connect(request.uri()).await?;
        if !link.is_http2 {
            return http1::exchange(link, pool, request).await;
        }
        let shared = pool.share(http2::Shared::open(link).await?);
        shared.exchange(request).await.map_err(|_| Failure::Closed)
    }
}
