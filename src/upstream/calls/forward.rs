//! Routes that the gateway does not understand, passed on as they are.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, stream};
use http::{HeaderMap, Method};
use tokio::time::{Instant, timeout};

use crate::upstream::answer::read_error;
use crate::upstream::client::Client;
use crate::upstream::retry::{
    self, Attempt, AttemptObserver, Attempter, FailedAttempt, Repeatable, RetryContext, Unanswered,
};
use crate::upstream::routing::{RoutingPlan, Target};
use crate::upstream::settings::RetrySettings;
use crate::upstream::transport::{Body, OutgoingRequest, ResponseHead};
use crate::wire::{Dialect, Payload, PayloadVariant};

/// A request that is passed on as it is, and not metered.
#[derive(Debug)]
pub struct ForwardedRequest<'a> {
    pub id: &'a str,
    pub method: Method,
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub headers: HeaderMap,
    pub dialect: &'static dyn Dialect,
    pub body: Bytes,
    /// The body again, if it only counts tokens, and its model is to get each upstream's name for it.
    pub renamable: Option<Payload>,
}

/// The [`Attempter`] for a [`ForwardedRequest`].
struct ForwardAttempter<'a> {
    client: &'a Client,
    request: &'a ForwardedRequest<'a>,
}

pub async fn run(
    client: &Client,
    retry: &RetrySettings,
    request: &ForwardedRequest<'_>,
    plan: &RoutingPlan,
    observer: &impl AttemptObserver,
) -> Result<(ResponseHead, Body), Unanswered> {
    let context = RetryContext {
        id: request.id,
        plan,
        retry,
        max_queued: client.limits.queued.as_usize(),
        clients_headers: &request.headers,
        attempter: &ForwardAttempter { client, request },
        observer,
        started: Instant::now(),
    };
    Ok(retry::run(&context, None).await?.answer)
}

/// Streams a forwarded body. Its errors must break the client's connection so that it cannot
/// look whole.
pub fn pass_on(body: Body, idle: Duration) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold(body, move |mut body| async move {
        Ok(timeout(idle, body.read()).await??.map(|piece| (piece, body)))
    })
}

impl Attempter for ForwardAttempter<'_> {
    type Answer = (ResponseHead, Body);

    async fn attempt(&self, attempt: &Attempt<'_>) -> Result<Self::Answer, Box<FailedAttempt>> {
        let sent = self.client.send(attempt.target, self.request.to(attempt.target)).await;
        let (head, body) = sent.map_err(|cause| attempt.failed(cause))?;
        if !head.is_web_page() {
            self.client.note_answer(&attempt.target.upstream);
        }

        // A path alone leads the client back to the gateway.
        let is_path =
            |location: &str| location.starts_with('/') && !location[1..].starts_with(['/', '\\']);
        if head.status.as_u16() >= 400
            || head.redirect().is_some_and(|location| !is_path(&location))
        {
            return Err(read_error(attempt, head, body).await);
        }
        Ok((head, body))
    }

    fn repeatable(&self) -> Repeatable {
        if self.request.method == Method::GET {
            Repeatable::Always
        } else {
            Repeatable::UnlessArrived
        }
    }
}

impl ForwardedRequest<'_> {
    pub fn lists_models(&self) -> bool {
        self.method == Method::GET && self.path.trim_end_matches('/') == "/v1/models"
    }

    /// Every dialect has a list of models, so an upstream is asked for that in one that it speaks.
    fn headers_for(&self, target: &Target) -> HeaderMap {
        let spoken = target.upstream.dialects_for(self.dialect).next().filter(|spoken| {
            self.lists_models()
                && spoken.provider() != self.dialect.provider()
                && target.misdirected_key(&self.headers, self.dialect, *spoken).is_none()
        });
        match spoken {
            Some(spoken) => target.translated_headers(&self.headers, spoken),
            None => target.headers(&self.headers, self.dialect),
        }
    }

    fn to(&self, target: &Target) -> OutgoingRequest {
        let upstream = &target.upstream;
        let pieces = match &self.renamable {
            Some(payload) => {
                let model = Some(target.sent_model()).filter(|sent| *sent != payload.model);
                payload.pieces(PayloadVariant { model, ..PayloadVariant::default() })
            }
            None => vec![self.body.clone()],
        };
        OutgoingRequest {
            method: self.method.clone(),
            url: upstream.settings.url.of_path(self.path, self.query),
            headers: self.headers_for(target),
            pieces,
        }
    }
}
