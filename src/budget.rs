//! Caps on what a session, or a key in a period, may spend.
//!
//! An attempt is admitted while spend plus the other attempts' reservations is under the cap, and
//! waits if only reservations are in its way. So spend ends within one attempt of the cap, and
//! nobody is refused before it is reached. Each process keeps accounts in memory, and confirms a
//! reservation in the store, where it meets those of the others.

mod account;
mod reservation;
mod settings;
mod usage_history;

use std::convert::Infallible;
use std::sync::Arc;

use account::Account;
use arc_swap::ArcSwap;
use jiff::Timestamp;
use quick_cache::sync::Cache;
use quick_cache::{DefaultHashBuilder, Lifecycle, UnitWeighter};
pub use reservation::{AttemptCeiling, OverBudget, Reservation};
pub use settings::BudgetSettings;
pub use usage_history::ASSUMED_OUTPUT;

use crate::alerts::Alerts;
use crate::ledger::{BudgetScope, Key, Ledger};
use crate::money::Usd;
use crate::pricing::Price;

/// The store knows them too, so one that is forgotten costs only a look-up.
const MAX_ACCOUNTS: usize = 16_384;

const MAX_WARNED_OF: usize = 1024;

/// The accounts of all session and key budgets in this process.
#[derive(Debug)]
pub struct Budgets {
    settings: ArcSwap<BudgetSettings>,
    ledger: Ledger,
    alerts: Alerts,
    accounts: Cache<BudgetScope, Arc<Account>, UnitWeighter, DefaultHashBuilder, KeptWhileInUse>,
    /// Models that the log has called unpriced.
    warned_of: Cache<String, ()>,
}

impl Budgets {
    pub fn new(settings: BudgetSettings, ledger: Ledger, alerts: Alerts) -> Arc<Self> {
        let hasher = DefaultHashBuilder::default();
        let accounts =
            Cache::with(MAX_ACCOUNTS, MAX_ACCOUNTS as u64, UnitWeighter, hasher, KeptWhileInUse);
        Arc::new(Self {
            settings: ArcSwap::from_pointee(settings),
            ledger,
            alerts,
            accounts,
            warned_of: Cache::new(MAX_WARNED_OF),
        })
    }

    pub fn configure(&self, settings: BudgetSettings) {
        self.settings.store(Arc::new(settings));
    }

    pub fn default_cap(&self) -> Option<Usd> {
        self.settings.load().default_cap()
    }

    /// The price at which a cap is charged for a model that has none. `None`: such a call is refused.
    pub fn stand_in_price(&self) -> Option<Arc<Price>> {
        self.settings.load().stand_in_price()
    }

    pub fn warn_once_of_unpriced(&self, model: &str) {
        let Ok(()) = self.warned_of.get_or_insert_with(model, || {
            tracing::warn!(
                model,
                "this model has no price, so budgets are charged at a stand-in rate; run `steadygate prices update`, or give it one under [prices]"
            );
            Ok::<_, Infallible>(())
        });
    }

    /// An empty reservation for a call that starts at `now`.
    pub fn reservation(
        self: &Arc<Self>,
        call: &str,
        id: &str,
        owner: &str,
        key: Option<&Key>,
        now: Timestamp,
    ) -> Reservation {
        let key = key.and_then(|key| {
            let cap = key.budget_usd?;
            let scope = BudgetScope::Key {
                name: key.name.clone(),
                period: key.period,
                bounds: key.period.around(now),
            };
            Some(self.account(&scope, Some(cap)))
        });
        Reservation::new(Arc::clone(self), call, self.session(id, owner), key)
    }

    /// Sets a session's cap, higher or lower. `None` goes back to the default.
    pub async fn set_cap(&self, id: &str, owner: &str, cap: Option<Usd>) {
        let account = self.session(id, owner);
        account.refresh(&self.ledger).await;
        if let Some(change) = account.change_cap(cap, true) {
            self.ledger.change_cap(change).await;
        }
    }

    pub async fn lower_cap(&self, id: &str, owner: &str, cap: Usd) {
        let account = self.session(id, owner);
        account.refresh(&self.ledger).await;
        let is_lower =
            account.cap().effective(self.default_cap()).is_none_or(|current| cap < current);
        if is_lower && let Some(change) = account.change_cap(Some(cap), false) {
            self.ledger.change_cap(change).await;
        }
    }

    fn session(&self, id: &str, owner: &str) -> Arc<Account> {
        self.account(&BudgetScope::Session { id: id.to_owned(), owner: owner.to_owned() }, None)
    }

    fn account(&self, scope: &BudgetScope, cap: Option<Usd>) -> Arc<Account> {
        let open = || Ok::<_, Infallible>(Arc::new(Account::new(scope.clone(), cap)));
        let Ok(account) = self.accounts.get_or_insert_with(scope, open);
        account
    }
}

/// The cache policy that never evicts an account in use. A second account for the same scope would
/// not know the first one's reservations.
#[derive(Clone, Debug)]
struct KeptWhileInUse;

impl Lifecycle<BudgetScope, Arc<Account>> for KeptWhileInUse {
    type RequestState = ();

    fn is_pinned(&self, _: &BudgetScope, account: &Arc<Account>) -> bool {
        Arc::strong_count(account) > 1
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;
    use crate::ledger::{Period, StoreLocation};

    #[tokio::test]
    async fn a_key_that_is_spent_at_midnight_starts_the_next_day_at_zero() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::open(
            StoreLocation { data_dir: folder.path(), database: None },
            ([127, 0, 0, 1], 0).into(),
        )
        .await
        .unwrap();
        let budgets = Budgets::new(BudgetSettings::default(), ledger, Alerts::default());
        let dollar = Usd::from_nanos(1_000_000_000);
        let key = Key {
            name: "k".into(),
            budget_usd: Some(dollar),
            period: Period::Day,
            ..Key::default()
        };
        let at =
            |time: &str| budgets.reservation(time, "s", "k", Some(&key), time.parse().unwrap());
        let admits =
            async |time| at(time).reserve(AttemptCeiling::default(), Instant::now()).await.is_ok();

        let overnight = at("2026-11-30T23:58:00Z");
        at("2026-11-30T23:59:00Z").settle(dollar);
        assert!(!admits("2026-11-30T23:59:59Z").await);
        overnight.settle(dollar);

        assert!(admits("2026-12-01T00:00:01Z").await);
    }
}
