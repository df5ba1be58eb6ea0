//! Sends one request, on a pooled connection if there is one.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::uri::InvalidUri;
use http::{HeaderMap, Method, Request, Response, Uri};

use super::body::Body;
use super::connector::Connector;
use super::head::ResponseHead;
use super::pool::Pool;
use super::request_chunks::RequestChunks;
use super::{headers, http1, http2};
use crate::upstream::failure::Cause;

/// A request whose body is `pieces`, one after another.
#[derive(Debug)]
pub struct OutgoingRequest {
    pub method: Method,
    pub url: String,
    pub headers: HeaderMap,
    pub pieces: Vec<Bytes>,
}

/// Waits for the answer's headers. A request that a pooled connection provably did not deliver is
/// sent again on a new one; nothing else is ever repeated here.
pub async fn send(
    connector: &Connector,
    pool: &Arc<Pool>,
    outgoing: OutgoingRequest,
) -> Result<(ResponseHead, Body), Cause> {
    let request = outgoing.into_request().map_err(|url| Cause::Connect(url.to_string()))?;

    // Boxed, so that a call on a pooled connection does not carry the room for the other ways.
    let pooled = match pool.take_idle() {
        Some(connection) => Some(http1::exchange(connection, pool, &request).await),
        None => match pool.find_shared() {
            Some(shared) => Some(Box::pin(shared.exchange(&request)).await),
            None => None,
        },
    };
    let response = match pooled {
        None | Some(Err(Cause::Unsent(_))) => {
            Box::pin(send_afresh(connector, pool, &request)).await
        }
        Some(response) => response,
    };

    let (head, body) = response?.into_parts();
    let mut head = ResponseHead { status: head.status, headers: head.headers };
    headers::keep_end_to_end(&mut head.headers);
    Ok((head, body))
}

async fn send_afresh(
    connector: &Connector,
    pool: &Arc<Pool>,
    request: &Request<RequestChunks>,
) -> Result<Response<Body>, Cause> {
    let connection = connector.connect(&pool.route).await?;
    if connection.is_http2 {
        pool.share(http2::SharedConnection::open(connection).await?).exchange(request).await
    } else {
        http1::exchange(connection, pool, request).await
    }
}

impl OutgoingRequest {
    fn into_request(self) -> Result<Request<RequestChunks>, InvalidUri> {
        let Self { method, url, mut headers, pieces } = self;
        let pieces = RequestChunks::new(pieces);
        let expects_body = matches!(method, Method::POST | Method::PUT | Method::PATCH);
        if pieces.len() > 0 || expects_body || headers.contains_key(CONTENT_LENGTH) {
            headers.insert(CONTENT_LENGTH, pieces.len().into());
        }

        let mut request = Request::new(pieces);
        *request.uri_mut() = Uri::try_from(url)?;
        *request.method_mut() = method;
        *request.headers_mut() = headers;
        Ok(request)
    }
}
