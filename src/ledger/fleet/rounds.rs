//! The task that ships and pulls, whatever happens to Postgres.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use sqlx::PgConnection;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use super::pull::Puller;
use super::ship::Shipper;
use super::url::DatabaseUrl;
use super::{join, outbox, postgres};
use crate::ledger::local::Local;

pub const SHIP_EVERY: Duration = Duration::from_millis(200);
const PULL_EVERY: Duration = Duration::from_millis(400);
const RECONNECT_EVERY: Duration = Duration::from_secs(1);
const RETRY_REFUSED_EVERY: Duration = Duration::from_secs(5);

/// Clients can cause nudges, with a wrong key for one.
const LEAST_PAUSE: Duration = Duration::from_millis(20);

/// Each time is the start of the last round that did so.
#[derive(Debug, Default)]
pub struct Standing {
    pub has_ever_pulled: bool,
    pub pulled: Option<Instant>,
    /// It left the outbox empty.
    pub shipped: Option<Instant>,
    pub failed: Option<Instant>,
    /// Why, until a round succeeds again.
    pub trouble: Option<Arc<sqlx::Error>>,
    /// Calls do not ask Postgres before this.
    pub slow_until: Option<Instant>,
}

impl Standing {
    pub fn is_reachable(&self) -> bool {
        self.pulled.is_some() && self.trouble.is_none()
    }
}

pub struct Rounds {
    pub url: DatabaseUrl,
    pub local: Local,
    pub salt: Arc<ArcSwap<Vec<u8>>>,
    pub standing: watch::Sender<Standing>,
    pub nudge: Arc<Notify>,
}

impl Rounds {
    pub async fn run(self) {
        loop {
            let start = Instant::now();
            let Err(cause) = self.run_on_one_connection().await;
            let standing = self.standing.borrow().trouble.as_deref().map(postgres::describe);
            if standing.is_none() {
                let cause = postgres::describe(&cause);
                tracing::warn!(
                    cause,
                    "Postgres is out of reach: calls go on, and their records wait in the data folder"
                );
            }
            self.standing
                .send_modify(|it| (it.failed, it.trouble) = (Some(start), Some(Arc::new(cause))));
            // A connection that had worked may only have met a restart.
            self.pause(if standing.is_none() { LEAST_PAUSE } else { RECONNECT_EVERY }).await;
        }
    }

    async fn run_on_one_connection(&self) -> sqlx::Result<Infallible> {
        let mut start = Instant::now();
        let postgres = &mut postgres::connect(&self.url).await?;
        let (membership, salt) = join::greet(&self.local, postgres).await?;
        self.salt.store(Arc::new(salt));
        let mut puller =
            Puller::new(self.local.clone(), membership.node.clone(), membership.cursor, postgres)
                .await?;
        let mut shipper = Shipper::new(self.local.clone(), membership.node, membership.shipped);
        let (mut pull_at, mut retry_at) = (start, start);
        loop {
            let has_more = if start >= retry_at {
                self.ship_with_refused(&mut shipper, &mut retry_at, postgres).await?
            } else {
                shipper.ship_batch(postgres).await?
            };
            let is_pull_due = start >= pull_at;
            if is_pull_due {
                puller.pull(postgres).await?;
                pull_at = start + PULL_EVERY;
            }
            self.standing.send_modify(|standing| {
                if standing.trouble.take().is_some() {
                    tracing::info!("Postgres is within reach again");
                }
                standing.has_ever_pulled = true;
                standing.shipped = standing.shipped.max(Some(start).filter(|_| !has_more));
                standing.pulled = standing.pulled.max(Some(start).filter(|_| is_pull_due));
            });
            if !has_more && self.pause(SHIP_EVERY).await {
                pull_at = start;
            }
            start = Instant::now();
        }
    }

    /// Gives some of the refused entries another try, and goes on at once while that helps.
    async fn ship_with_refused(
        &self,
        shipper: &mut Shipper,
        retry_at: &mut Instant,
        postgres: &mut PgConnection,
    ) -> sqlx::Result<bool> {
        let (_, before) = outbox::len(&self.local).await?;
        if before > 0 {
            outbox::retry_refused(&self.local).await?;
        }
        let has_more = shipper.ship_batch(postgres).await?;
        let (_, refused) = outbox::len(&self.local).await?;
        if refused >= before {
            *retry_at = Instant::now() + RETRY_REFUSED_EVERY;
        }
        if let Some(cause) = shipper.refusal.take() {
            tracing::error!(
                refused,
                cause,
                "Postgres refuses some records: they stay in the data folder, and the rest go on"
            );
        }
        Ok(has_more)
    }

    /// True if a nudge ended it.
    async fn pause(&self, pause: Duration) -> bool {
        sleep(LEAST_PAUSE).await;
        timeout(pause.saturating_sub(LEAST_PAUSE), self.nudge.notified()).await.is_ok()
    }
}
