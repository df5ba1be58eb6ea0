//! Routes that the gateway does not understand, passed on as they are.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, stream};
use http::{HeaderMap, Method};
use tokio::time::{sleep, timeout};

use super::attempt::{Failed, Head};
use super::body::Body;
use super::call::{GaveUp, Observer};
use super::plan::{Candidate, Plan};
use super::{Upstreams, rejection};
use crate::wire::{Dialect, Payload, Variant};

#[derive(Debug)]
pub struct Forward<'a> {
    pub method: Method,
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub headers: HeaderMap,
    pub dialect: &'a dyn Dialect,
    pub body: Bytes,
    /// The body again, if its model is to get each upstream's name for it.
    pub renamable: Option<Payload>,
}

impl Upstreams {
    /// Nothing is known of what such a call does, so it is repeated only if it is a GET or cannot
    /// have arrived.
    pub async fn forward(
        &self,
        request: &Forward<'_>,
        mut plan: Plan,
        observer: &dyn Observer,
    ) -> Result<(Head, Body), GaveUp> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let upstream = Arc::clone(&plan.current().upstream);
            observer.started(&upstream);
            let last = match self.forward_once(plan.current(), request).await {
                Ok(answer) => {
                    plan.answered(self);
                    return Ok(answer);
                }
                Err(failed) => failed,
            };
            let is_safe = request.method == Method::GET || last.failure.never_arrived();
            let next = plan.failed(&last.failure, is_safe);
            observer.failed(&last, next.ok());
            match next {
                Ok(wait) => sleep(wait).await,
                Err(stop) => return Err(GaveUp::new(last, upstream, attempts, stop)),
            }
        }
    }

    async fn forward_once(
        &self,
        candidate: &Candidate,
        request: &Forward<'_>,
    ) -> Result<(Head, Body), Box<Failed>> {
        let upstream = &candidate.upstream;
        let target =
            (request.method.clone(), upstream.settings.url.of_path(request.path, request.query));
        let pieces = match &request.renamable {
            Some(payload) => {
                let model = upstream.name_for(&payload.model);
                payload.pieces(Variant { model, ..Variant::default() })
            }
            None => vec![request.body.clone()],
        };
        let headers = candidate.headers(&request.headers, request.dialect);
        let (head, body) = self.send(upstream, target, headers, pieces).await?;
        if head.status.as_u16() >= 400 {
            Err(rejection::reject(upstream, head, body).await)
        } else {
            Ok((head, body))
        }
    }

    /// A forwarded body, whose errors must break the client's connection so that it cannot look whole.
    pub fn pass_on(&self, body: Body) -> impl Stream<Item = io::Result<Bytes>> + use<> {
        let idle = self.timeouts.idle.0;
        stream::try_unfold(body, move |mut body| async move {
            Ok(timeout(idle, body.read()).await??.map(|piece| (piece, body)))
        })
    }
}
