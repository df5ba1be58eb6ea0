//! The budgets of tags, as this process last read them.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::account::{MAX_FIRST_READ_WAIT, MAX_READ_WAIT};
use crate::ledger::{Ledger, PeriodicBudget, Tags, labels};

/// A cache of all the tags' budgets.
#[derive(Debug, Default)]
pub struct TagBudgets(Mutex<CachedTagBudgets>);

/// The budgets by tag, and when they were read.
#[derive(Debug, Default)]
struct CachedTagBudgets {
    by_tag: HashMap<String, PeriodicBudget>,
    read_at: Option<Instant>,
}

impl TagBudgets {
    /// In the order of `tags`. If the store cannot be read, what was last known holds.
    pub async fn of(&self, tags: &Tags, ledger: &Ledger) -> Vec<PeriodicBudget> {
        if tags.is_empty() {
            return Vec::new();
        }

        let mut cached = self.0.lock().await;
        match cached.read_at {
            Some(at) if at.elapsed() < ledger.fresh_for() => {}
            Some(_) => cached.read(ledger, MAX_READ_WAIT).await,
            None => cached.read(ledger, MAX_FIRST_READ_WAIT).await,
        }
        labels::each(tags).filter_map(|tag| cached.by_tag.get(&tag).cloned()).collect()
    }
}

impl CachedTagBudgets {
    async fn read(&mut self, ledger: &Ledger, max_wait: Duration) {
        if let Ok(Some(budgets)) = timeout(max_wait, ledger.lookups.tag_budgets()).await {
            self.by_tag =
                budgets.into_iter().map(|it| (it.subject.name().to_owned(), it)).collect();
        }
        self.read_at = Some(Instant::now());
    }
}
