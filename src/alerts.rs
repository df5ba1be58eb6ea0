//! Tells a webhook when a budget fills or a breaker moves. A call only ever queues an alert.

mod alert;
mod webhook;

use std::time::Duration;

pub use alert::{Alert, BudgetAlert};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use webhook::{Webhook, WebhookUrl};

use crate::ledger::Store;

const MAX_WAITING: usize = 1024;

/// How long a stopping gateway goes on sending.
const LAST_CALL: Duration = Duration::from_secs(5);

/// The `[alerts]` table.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct AlertSettings {
    webhook: Option<WebhookUrl>,
}

/// Cheap to clone. The default sends nothing.
#[derive(Clone, Debug, Default)]
pub struct Alerts(Option<mpsc::Sender<Alert>>);

/// Sends the alerts, in order.
#[derive(Debug)]
pub struct Courier {
    closing: CancellationToken,
    task: AbortOnDropHandle<()>,
}

impl Alerts {
    pub fn start(
        settings: &AlertSettings,
        store: &Store,
    ) -> reqwest::Result<(Self, Option<Courier>)> {
        let Some(url) = &settings.webhook else { return Ok((Self(None), None)) };
        let ((sender, queue), closing) = (mpsc::channel(MAX_WAITING), CancellationToken::new());
        let task = tokio::spawn(deliver(queue, Webhook::new(url)?, store.clone(), closing.clone()));
        Ok((Self(Some(sender)), Some(Courier { closing, task: AbortOnDropHandle::new(task) })))
    }

    pub fn send(&self, alert: Alert) {
        if self.0.as_ref().is_some_and(|queue| queue.try_send(alert).is_err()) {
            tracing::error!("an alert was dropped: {MAX_WAITING} are waiting for the webhook");
        }
    }
}

impl Courier {
    pub async fn finish(self) {
        self.closing.cancel();
        if timeout(LAST_CALL, self.task).await.is_err() {
            tracing::error!("alerts were still waiting for the webhook, and are lost");
        }
    }
}

async fn deliver(
    mut queue: mpsc::Receiver<Alert>,
    webhook: Webhook,
    store: Store,
    closing: CancellationToken,
) {
    loop {
        let alert = tokio::select! {
            biased;
            Some(alert) = queue.recv() => alert,
            () = closing.cancelled() => return,
        };
        let id = alert.id();
        // Where the store cannot tell, twice is better than never.
        if let Some(id) = &id
            && !store.claim_alert(id).await.unwrap_or(true)
        {
            continue;
        }
        if let Err(missed) = webhook.post(&alert.body(), &closing).await {
            tracing::error!(cause = missed.cause, "an alert did not reach the webhook");
            if let Some(id) = id.filter(|_| missed.is_certain) {
                // Failing this, it is only not sent again.
                let _ = store.release_alert(&id).await;
            }
        }
    }
}
