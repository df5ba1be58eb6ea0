//! An answer whose status is an error, or a redirect.

use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use tokio::time::timeout;

use crate::upstream::failure::{Cause, Rejection};
use crate::upstream::retry::{Attempt, FailedAttempt};
use crate::upstream::transport::{Body, ResponseHead};

/// The status says nearly all, so an error's body gets little time and room.
const BODY_WAIT: Duration = Duration::from_secs(5);
const MAX_BODY_LEN: usize = 1 << 20;

/// Reads an answer whose status is an error or a redirect into a failed attempt.
pub async fn read_error(
    attempt: &Attempt<'_>,
    mut head: ResponseHead,
    body: Body,
) -> Box<FailedAttempt> {
    if let Some(location) = head.redirect() {
        // A client that followed it would go round the gateway, and round its budget.
        head.headers.clear();
        return attempt.failed(Cause::Redirected(location)).with_head(head);
    }

    head.headers.remove(CONTENT_LENGTH);
    let read = async {
        let mut body = body.decoded(&mut head.headers).ok()?;
        let mut text = Vec::new();
        while let Some(piece) = body.read().await.ok()? {
            text.extend_from_slice(&piece);
            if text.len() > MAX_BODY_LEN {
                return None;
            }
        }
        Some(Bytes::from(text))
    };
    let body = timeout(BODY_WAIT, read).await.ok().flatten();

    let rejection =
        Rejection::read(head.status, &mut head.headers, body.as_deref().unwrap_or_default());
    let is_for_client = rejection.edge_meaning().is_none() || rejection.error.is_some();
    let mut failed = attempt.failed_with_body(Cause::Status(rejection), body).with_head(head);
    failed.body.take_if(|_| !is_for_client);
    failed
}
