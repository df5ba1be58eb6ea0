//! Caps on what a session, or a key or a tag in a period, may spend.
//!
//! An attempt is admitted while spend plus the other attempts' reservations is under the cap, and
//! waits if only reservations are in its way. So spend ends within one attempt of the cap, and
//! nobody is refused before it is reached. Each process keeps accounts in memory, and confirms a
//! reservation in the store, where it meets those of the others. A fleet's processes also hold a
//! [`lease`] on each budget that they spend.

mod account;
mod lease;
mod lease_keeper;
mod reservation;
mod settings;
mod tag_budgets;
mod usage_history;

use std::convert::Infallible;
use std::sync::Arc;

use account::Account;
use arc_swap::ArcSwap;
use jiff::Timestamp;
use lease_keeper::LeaseKeeper;
use quick_cache::sync::Cache;
use quick_cache::{DefaultHashBuilder, Lifecycle, UnitWeighter};
pub use reservation::{AttemptCeiling, OverBudget, Reservation};
use serde_json::json;
pub use settings::BudgetSettings;
use tag_budgets::TagBudgets;
pub use usage_history::ASSUMED_OUTPUT;

use crate::alerts::Alerts;
use crate::ledger::{
    BudgetScope, Change, ChangeAction, ChangeKind, ChangeSource, Key, Ledger, PeriodicBudget,
    StoredBudget, Tags,
};
use crate::money::Usd;
use crate::pricing::Price;

/// The store knows them too, so one that is forgotten costs only a look-up.
const MAX_ACCOUNTS: usize = 16_384;

const MAX_WARNED_OF: usize = 1024;

/// The accounts of all budgets in this process.
#[derive(Debug)]
pub struct Budgets {
    settings: ArcSwap<BudgetSettings>,
    ledger: Ledger,
    alerts: Alerts,
    accounts: Cache<BudgetScope, Arc<Account>, UnitWeighter, DefaultHashBuilder, KeptWhileInUse>,
    of_tags: TagBudgets,
    leases: LeaseKeeper,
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
            of_tags: TagBudgets::default(),
            leases: LeaseKeeper::default(),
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

    /// In a fleet, renews this process's leases until it is dropped.
    pub async fn keep_leases(self: Arc<Self>) {
        if let Some(fleet) = self.ledger.fleet() {
            self.leases.run(&self.ledger, fleet).await;
        }
    }

    /// The budgets that a call with this key and these tags falls under, beside its session's.
    pub async fn periodic(&self, key: Option<&Key>, tags: &Tags) -> Vec<PeriodicBudget> {
        let of_tags = self.of_tags.of(tags, &self.ledger).await;
        key.and_then(Key::budget).into_iter().chain(of_tags).collect()
    }

    /// An empty reservation for a call that starts at `now`.
    pub fn reservation(
        self: &Arc<Self>,
        call: &str,
        session: &str,
        owner: &str,
        periodic: &[PeriodicBudget],
        now: Timestamp,
    ) -> Reservation {
        let accounts =
            periodic.iter().map(|it| self.account(&it.scope_at(now), Some(it.budget_usd)));
        Reservation::new(Arc::clone(self), call, self.session(session, owner), accounts.collect())
    }

    /// Starts a session's account from what has just been read of it, which saves it a read of its own.
    pub async fn open_session(&self, id: &str, owner: &str, stored: &StoredBudget) {
        self.session(id, owner).start_from(stored).await;
    }

    /// Sets a session's cap, higher or lower. `None` goes back to the default.
    pub async fn set_cap(&self, session: &str, owner: &str, cap: Option<Usd>, via: ChangeSource) {
        let account = self.session(session, owner);
        account.refresh(&self.ledger).await;
        self.change_cap(&account, cap, via).await;
    }

    /// For the cap that a client asks for in its header.
    pub async fn lower_cap(&self, session: &str, owner: &str, cap: Usd) {
        let account = self.session(session, owner);
        account.refresh(&self.ledger).await;
        if account.cap().effective(self.default_cap()).is_none_or(|current| cap < current) {
            self.change_cap(&account, Some(cap), ChangeSource::Header).await;
        }
    }

    async fn change_cap(&self, account: &Account, cap: Option<Usd>, via: ChangeSource) {
        let before = account.cap().usd;
        let Some(change) = account.change_cap(cap, via != ChangeSource::Header) else { return };

        let action = if cap.is_some() { ChangeAction::Set } else { ChangeAction::Removed };
        let mut logged = Change::new(via, ChangeKind::Cap, &change.session, action)
            .with_terms(&json!({"budget_usd": before}), &json!({"budget_usd": cap}));
        logged.owner = Some(change.owner.clone());
        self.ledger.change_cap(change, logged).await;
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
        let at = |time: &str| {
            budgets.reservation(time, "s", "k", key.budget().as_slice(), time.parse().unwrap())
        };
        let admits =
            async |time| at(time).reserve(AttemptCeiling::default(), Instant::now()).await.is_ok();

        let overnight = at("2026-11-30T23:58:00Z");
        at("2026-11-30T23:59:00Z").settle(dollar);
        assert!(!admits("2026-11-30T23:59:59Z").await);
        overnight.settle(dollar);

        assert!(admits("2026-12-01T00:00:01Z").await);
    }
}
