//! Tells a webhook when a budget fills or a breaker moves. A call only ever queues an alert.

mod alert;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

pub use alert::{Alert, BudgetAlert};
use arc_swap::ArcSwapOption;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
pub use webhook::Webhook;
use webhook::{DeliveryFailure, WebhookUrl};

use crate::ledger::Ledger;

const MAX_WAITING: usize = 1024;

/// How long a stopping gateway goes on sending.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// How long the claim on an open breaker's alert lasts. The node that reported it may die before it
/// can report the closing.
const OPEN_BREAKER_CLAIM_TTL: SignedDuration = SignedDuration::from_hours(1);

/// The `[alerts]` table.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct AlertSettings {
    webhook: Option<WebhookUrl>,
}

impl AlertSettings {
    pub fn webhook(&self) -> reqwest::Result<Option<Webhook>> {
        self.webhook.as_ref().map(Webhook::new).transpose()
    }
}

/// The handle by which alerts are queued. Cheap to clone. The default sends nothing.
#[derive(Clone, Debug, Default)]
pub struct Alerts {
    queue: Option<mpsc::Sender<(Alert, Arc<Webhook>)>>,
    webhook: Arc<ArcSwapOption<Webhook>>,
}

/// The task that sends the queued alerts, in order.
#[derive(Debug)]
pub struct AlertSender {
    closing: CancellationToken,
    task: AbortOnDropHandle<()>,
}

impl Alerts {
    pub fn start(ledger: Ledger) -> (Self, AlertSender) {
        let (sender, queue) = mpsc::channel(MAX_WAITING);
        let closing = CancellationToken::new();
        let task = AbortOnDropHandle::new(tokio::spawn(deliver(queue, ledger, closing.clone())));
        (Self { queue: Some(sender), ..Self::default() }, AlertSender { closing, task })
    }

    pub fn send_to(&self, webhook: Option<Webhook>) {
        self.webhook.store(webhook.map(Arc::new));
    }

    pub fn send(&self, alert: Alert) {
        let Some((queue, webhook)) = self.queue.as_ref().zip(self.webhook.load_full()) else {
            return;
        };
        if queue.try_send((alert, webhook)).is_err() {
            tracing::error!("an alert was dropped: {MAX_WAITING} are waiting for the webhook");
        }
    }
}

impl AlertSender {
    pub async fn finish(self) {
        self.closing.cancel();
        if timeout(SHUTDOWN_TIMEOUT, self.task).await.is_err() {
            tracing::error!("alerts were still waiting for the webhook, and are lost");
        }
    }
}

async fn deliver(
    mut queue: mpsc::Receiver<(Alert, Arc<Webhook>)>,
    ledger: Ledger,
    closing: CancellationToken,
) {
    loop {
        let (alert, webhook) = tokio::select! {
            biased;
            Some(next) = queue.recv() => next,
            () = closing.cancelled() => return,
        };

        let id = alert.id();
        let is_ours = match alert {
            Alert::Budget(_) => ledger.alert_claims.claim(&id, None).await,
            // Each node has a breaker of its own, and the first to move speaks for the fleet.
            _ if ledger.fleet().is_none() => true,
            Alert::BreakerOpened { .. } => {
                ledger.alert_claims.claim(&id, Some(OPEN_BREAKER_CLAIM_TTL)).await
            }
            Alert::BreakerClosed { .. } => ledger.alert_claims.release(&id).await,
        };

        if is_ours
            && let Err(failure) = post_with_retries(&alert, &webhook, &ledger, &closing).await
        {
            tracing::error!(cause = %failure, "an alert did not reach the webhook");
            // The next would be claimed, and still be connecting when the shutdown gives up.
            if failure == DeliveryFailure::NoConnection && closing.is_cancelled() {
                return;
            }
        }
    }
}

/// Posts an alert that has been claimed. Once `closing`, it makes one last try.
///
/// A budget's claim is given back between tries, so that a gateway which dies meanwhile leaves the
/// alert to the next.
async fn post_with_retries(
    alert: &Alert,
    webhook: &Webhook,
    ledger: &Ledger,
    closing: &CancellationToken,
) -> Result<(), DeliveryFailure> {
    let id = alert.id();
    let body = alert.body();
    let is_budget = matches!(alert, Alert::Budget(_));
    let mut backoffs = webhook::backoffs();
    let mut is_last_try = false;

    loop {
        let Err(failure) = webhook.post(&body).await else { return Ok(()) };
        is_last_try |= failure == DeliveryFailure::NoConnection && closing.is_cancelled();
        let wait = backoffs.next().filter(|_| failure.is_retryable() && !is_last_try);
        if failure != DeliveryFailure::NoAnswer && (is_budget || wait.is_none()) {
            ledger.alert_claims.release(&id).await;
        }

        let Some(wait) = wait else { return Err(failure) };
        is_last_try = closing.run_until_cancelled(sleep(wait)).await.is_none();
        if is_budget && !ledger.alert_claims.claim(&id, None).await {
            return Ok(());
        }
    }
}
