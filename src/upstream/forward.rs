//! Routes that the gateway does not understand, passed on as they are.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, stream};
use http::{HeaderMap, Method};
use tokio::time::{sleep, timeout};

use super::attempt::{Failed, Head, reject};
use super::body::Body;
use super::call::{GaveUp, Observer};
use super::failure::Failure;
use super::retries::Retries;
use super::{Upstream, Upstreams, client, headers};

#[derive(Debug)]
pub struct Forward<'a> {
    pub method: Method,
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Upstreams {
    /// Nothing is known of what such a call does, so it is repeated only if it is a GET or cannot
    /// have arrived. An error in the body that is given back must break the client's connection.
    pub async fn forward<O: Observer>(
        &self,
        mut request: Forward<'_>,
        observer: &O,
    ) -> Result<(Head, impl Stream<Item = io::Result<Bytes>> + use<O>), GaveUp> {
        headers::keep_end_to_end(&mut request.headers);
        let upstream = &self.upstream;
        let mut retries = Retries::new(&self.retry);
        let mut attempts = 0;
        let (head, body) = loop {
            attempts += 1;
            observer.started(upstream);
            let last = match self.forward_once(upstream, &request).await {
                Ok(answer) => break answer,
                Err(failed) => failed,
            };
            let is_safe = request.method == Method::GET || last.failure.never_arrived();
            let retry_in = retries.after(&last.failure).filter(|_| is_safe);
            observer.failed(&last, retry_in);
            match retry_in {
                Some(wait) => sleep(wait).await,
                None => return Err(GaveUp { last, upstream: Arc::clone(upstream), attempts }),
            }
        };
        let idle = self.timeouts.idle.0;
        let pieces = stream::try_unfold(body, move |mut body| async move {
            Ok(timeout(idle, body.read()).await??.map(|piece| (piece, body)))
        });
        Ok((head, pieces))
    }

    async fn forward_once(
        &self,
        upstream: &Upstream,
        request: &Forward<'_>,
    ) -> Result<(Head, Body), Box<Failed>> {
        let target = (request.method.clone(), upstream.url.of_path(request.path, request.query));
        let sent =
            client::send(&self.client, target, request.headers.clone(), vec![request.body.clone()]);
        let (head, body) = timeout(self.timeouts.first_token.0, sent)
            .await
            .unwrap_or(Err(Failure::FirstTokenTimeout))?;
        if head.status.as_u16() >= 400 { Err(reject(head, body).await) } else { Ok((head, body)) }
    }
}
