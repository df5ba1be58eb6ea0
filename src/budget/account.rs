//! What this process knows of one budget.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::lease::{Lease, LeaseUse};
use super::usage_history::UsageHistory;
use crate::alerts::{Alert, Alerts, BudgetAlert};
use crate::ledger::{self, BudgetScope, BudgetSubject, CapChange, Ledger, StoredBudget, StoredCap};
use crate::money::Usd;

/// A store that is slower than this does not hold up a call. An account's first read may take
/// longer.
pub const MAX_READ_WAIT: Duration = Duration::from_millis(250);
pub const MAX_FIRST_READ_WAIT: Duration = Duration::from_secs(5);

const ALERT_PERCENTS: [u8; 2] = [80, 100];

/// The in-memory state of one budget, which its calls share.
#[derive(Debug)]
pub struct Account {
    pub scope: BudgetScope,
    /// Told when a reservation ends or the cap moves.
    pub changed: Notify,
    balance: Mutex<Balance>,
    /// Locked during a read, which calls at the same time share.
    read_at: tokio::sync::Mutex<Option<Instant>>,
}

/// What a budget has spent and reserved, and its cap.
#[derive(Debug, Default)]
pub struct Balance {
    /// What counts against the cap.
    pub spend: SharedSum,
    /// The part of a session's spend that reports show as its cost.
    cost: SharedSum,
    has_unpriced: bool,
    /// The revision of the store's sums, which a correction raises. `None` until the store has been read.
    revision: Option<i64>,
    pub reserved: Usd,
    /// The part of this process's spend whose calls have ended.
    pub settled: Usd,
    /// The part of `settled` that the fleet's database has.
    pub shipped: Usd,
    pub lease: Option<Lease>,
    pub usage_history: UsageHistory,
    cap: StoredCap,
    /// The cap that was last alerted on, and at which percentage.
    alerted: (Usd, u8),
}

/// An amount that this process and others add to.
#[derive(Debug, Default)]
pub struct SharedSum {
    /// What this process has added, always before the store hears of it.
    pub own: Usd,
    /// The rest of what the store has, in nanodollars. Never too high, and exact once `own` is all
    /// written. Below zero if this process's calls have been priced down.
    elsewhere: i64,
}

impl SharedSum {
    pub fn total(&self) -> Usd {
        Usd::from_nanos(self.own.nanos().saturating_add(self.elsewhere))
    }

    pub fn catch_up(&mut self, stored: Usd) {
        self.elsewhere = self.elsewhere.max(stored.nanos() - self.own.nanos());
    }
}

impl Balance {
    /// Counts a settled call's cost, which is `None` if it is unpriced.
    pub fn add_cost(&mut self, cost: Option<Usd>) {
        self.cost.own += cost.unwrap_or_default();
        self.has_unpriced |= cost.is_none();
    }

    pub fn known_cost(&self) -> Option<Usd> {
        self.revision.and(ledger::sum_if_known(self.cost.total(), self.has_unpriced.into()))
    }

    pub fn lease_use(&self) -> LeaseUse {
        LeaseUse { taken: self.spend.own + self.reserved, shipped: self.shipped }
    }

    pub fn is_lease_due(&self, now: Instant) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.is_due(self.lease_use(), now))
    }

    /// Whether the lease has room for an attempt, beside the `reserved` of others.
    pub fn lease_admits(&mut self, cap: Usd, reserved: Usd, ceiling: Usd) -> bool {
        let now = Instant::now();
        let taken = self.spend.own + reserved;
        let left = cap - self.spend.total() - reserved;
        self.lease.take_if(|lease| !lease.holds_for(cap, now));
        let lease =
            self.lease.get_or_insert_with(|| Lease::provisional(cap, left, ceiling, taken, now));
        lease.admits(taken, ceiling, now)
    }

    fn catch_up(&mut self, stored: &StoredBudget) {
        if self.revision.replace(stored.revision).is_some_and(|known| known != stored.revision) {
            // The sums may have fallen, so nothing that was known of them holds.
            self.spend.elsewhere = i64::MIN;
            self.cost.elsewhere = i64::MIN;
            self.has_unpriced = false;
        }
        self.spend.catch_up(stored.spend);
        self.cost.catch_up(stored.cost);
        self.has_unpriced |= stored.has_unpriced;
        if stored.cap.set_at >= self.cap.set_at {
            self.cap = stored.cap;
        }
    }
}

impl Account {
    /// `cap` holds until the store has been read.
    pub fn new(scope: BudgetScope, cap: Option<Usd>) -> Self {
        let balance =
            Balance { cap: StoredCap { usd: cap, ..StoredCap::default() }, ..Balance::default() };
        Self { scope, changed: Notify::new(), balance: Mutex::new(balance), read_at: None.into() }
    }

    pub fn balance(&self) -> MutexGuard<'_, Balance> {
        self.balance.lock()
    }

    pub fn cap(&self) -> StoredCap {
        self.balance().cap
    }

    /// Takes `stored` as its first read of the store, unless it has had one.
    pub async fn start_from(&self, stored: &StoredBudget) {
        self.read_at.lock().await.get_or_insert_with(|| {
            self.balance().catch_up(stored);
            Instant::now()
        });
    }

    /// Catches up with the store, if that is due. Without the store it goes on from memory.
    pub async fn refresh(&self, ledger: &Ledger) {
        self.refresh_unless(ledger, |read_at| read_at.elapsed() < ledger.fresh_for()).await;
    }

    /// Catches up with the store, unless the time of the last read `is_fresh`.
    pub async fn refresh_unless(&self, ledger: &Ledger, is_fresh: impl Fn(Instant) -> bool) {
        let mut read_at = self.read_at.lock().await;
        let max_wait = match *read_at {
            Some(at) if is_fresh(at) => return,
            Some(_) => MAX_READ_WAIT,
            None => MAX_FIRST_READ_WAIT,
        };

        if let Ok(Some(stored)) = timeout(max_wait, self.read(ledger, read_at.is_none())).await {
            self.balance().catch_up(&stored);
        }
        *read_at = Some(Instant::now());
    }

    async fn read(&self, ledger: &Ledger, is_first: bool) -> Option<StoredBudget> {
        if let BudgetScope::Session { id, owner } = &self.scope
            && let Some(fleet) = ledger.fleet().filter(|_| is_first)
        {
            fleet.fetch_session(id, owner).await;
        }
        ledger.lookups.budget(&self.scope).await
    }

    /// Changes a session's cap. Gives what the store must be told, unless nothing changed.
    pub fn change_cap(&self, usd: Option<Usd>, may_raise: bool) -> Option<CapChange> {
        let BudgetScope::Session { id, owner } = &self.scope else { return None };
        let cap = &mut self.balance().cap;
        if !may_raise && cap.usd.is_some() && cap.usd <= usd {
            return None;
        }

        *cap = StoredCap {
            usd,
            is_granted: usd.is_some() && (may_raise || cap.is_granted),
            set_at: Timestamp::now().as_millisecond().max(cap.set_at + 1),
        };
        self.changed.notify_waiters();
        Some(CapChange { session: id.clone(), owner: owner.clone(), cap: *cap, may_raise })
    }

    /// Sends the alerts that spend has come to since the last look.
    pub fn alert(&self, cap: Usd, alerts: &Alerts) {
        let mut balance = self.balance();
        let spend = balance.spend.total();

        for percent in ALERT_PERCENTS {
            let is_reached =
                i128::from(spend.nanos()) * 100 >= i128::from(cap.nanos()) * i128::from(percent);
            let (alerted_cap, alerted_percent) = balance.alerted;
            let is_new = alerted_cap != cap || alerted_percent < percent;
            if is_reached && is_new {
                balance.alerted = (cap, percent);
                alerts.send(Alert::Budget(self.describe(percent, spend, cap)));
            }
        }
    }

    fn describe(&self, percent: u8, spend_usd: Usd, budget_usd: Usd) -> BudgetAlert {
        let mut alert = BudgetAlert { percent, spend_usd, budget_usd, ..BudgetAlert::default() };
        match self.scope.clone() {
            BudgetScope::Session { id, owner } => {
                alert.owner = Some(owner);
                alert.session = Some(id);
            }
            BudgetScope::Periodic { subject, period, bounds } => {
                alert.period = Some(period.name(bounds.0));
                match subject {
                    BudgetSubject::Key(name) => alert.owner = Some(name),
                    BudgetSubject::Tag(tag) => alert.tag = Some(tag),
                }
            }
        }
        alert
    }
}
