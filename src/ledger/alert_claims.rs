//! Settles which process, or which node of a fleet, sends an alert.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::fleet::Fleet;
use super::store::data_folder::DataFolder;
use super::store::sql::Sql;

/// The alerts that have been sent, as the data folder and the fleet remember them.
#[derive(Clone, Debug)]
pub struct AlertClaims {
    pub(super) folder: DataFolder,
    pub(super) fleet: Option<Arc<Fleet>>,
}

impl AlertClaims {
    /// True for the one caller that is to send this alert. A claim with a `ttl` can be made again
    /// after that time. If no store can tell, it is true: twice is better than never.
    pub async fn claim(&self, id: &str, ttl: Option<SignedDuration>) -> bool {
        let now = Timestamp::now();
        let expired_before = ttl.and_then(|ttl| now.checked_sub(ttl).ok());
        let claim = || {
            let claim = "INSERT INTO alerts AS a (id, claimed_at) VALUES ($1, $2)
                ON CONFLICT (id) DO UPDATE SET claimed_at = $2 WHERE a.claimed_at < $3";
            Sql::new(claim).bind(id).bind(now).bind(expired_before)
        };

        let in_fleet = self.in_fleet(claim()).await;
        // The folder remembers too, for the times when the fleet cannot be asked.
        let in_folder = self.in_folder(claim()).await;

        match in_fleet {
            Some(claimed) => claimed && (in_folder || ttl.is_some()),
            None if in_folder && ttl.is_none() => {
                let to_outbox =
                    "INSERT INTO outbox (source, id) SELECT 'alerts', $1 FROM membership";
                self.in_folder(Sql::new(to_outbox).bind(id)).await;
                true
            }
            None => in_folder,
        }
    }

    /// Gives a claim back. True for the one caller that found it.
    pub async fn release(&self, id: &str) -> bool {
        let release = || Sql::new("DELETE FROM alerts WHERE id = $1").bind(id);
        let in_folder = self.in_folder(release()).await;
        self.in_fleet(release()).await.unwrap_or(in_folder)
    }

    /// Whether `change` changed a row of the folder's, or may have.
    async fn in_folder(&self, change: Sql) -> bool {
        change.execute(&self.folder).await.map_or(true, |rows| rows == 1)
    }

    /// Whether `change` changed a row of the fleet's, if that can be told.
    async fn in_fleet(&self, change: Sql) -> Option<bool> {
        Some(self.fleet.as_ref()?.execute(change).await? == 1)
    }
}
