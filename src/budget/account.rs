//! What this process knows of one budget.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::usage_history::UsageHistory;
use crate::alerts::{Alert, Alerts, BudgetAlert};
use crate::ledger::{self, BudgetScope, CapChange, Ledger, StoredBudget, StoredCap};
use crate::money::Usd;

/// A store that is slower than this does not hold up a call. An account's first read may take
/// longer.
const MAX_READ_WAIT: Duration = Duration::from_millis(250);
const MAX_FIRST_READ_WAIT: Duration = Duration::from_secs(5);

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
    /// What this process has charged, always before the store hears of it.
    pub own: Usd,
    /// The rest of what the store has. Never too high, and exact once `own` is all written.
    elsewhere: Usd,
    pub reserved: Usd,
    pub cost: SessionCost,
    pub usage_history: UsageHistory,
    cap: StoredCap,
    /// The cap that was last alerted on, and at which percentage.
    alerted: (Usd, u8),
}

/// The part of a session's spend that reports show as its cost. Like the spend, it is split into
/// this process's and the rest.
#[derive(Debug, Default)]
pub struct SessionCost {
    own: Usd,
    /// `None` until the store has been read.
    elsewhere: Option<Usd>,
    has_unpriced: bool,
}

impl SessionCost {
    pub fn add(&mut self, cost: Option<Usd>) {
        self.own += cost.unwrap_or_default();
        self.has_unpriced |= cost.is_none();
    }

    pub fn known(&self) -> Option<Usd> {
        ledger::sum_if_known(self.own + self.elsewhere?, self.has_unpriced.into())
    }

    fn catch_up(&mut self, stored: &StoredBudget) {
        self.elsewhere = self.elsewhere.max(Some(stored.cost - self.own));
        self.has_unpriced |= stored.has_unpriced;
    }
}

impl Balance {
    pub fn spend(&self) -> Usd {
        self.own + self.elsewhere
    }

    pub fn catch_up(&mut self, stored: Usd) {
        self.elsewhere = self.elsewhere.max(stored - self.own);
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
            let mut balance = self.balance();
            balance.catch_up(stored.spend);
            balance.cost.catch_up(&stored);
            if stored.cap.set_at >= balance.cap.set_at {
                balance.cap = stored.cap;
            }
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
        let spend = balance.spend();

        for percent in ALERT_PERCENTS {
            let is_reached =
                i128::from(spend.nanos()) * 100 >= i128::from(cap.nanos()) * i128::from(percent);
            let (alerted_cap, alerted_percent) = balance.alerted;
            let is_new = alerted_cap != cap || alerted_percent < percent;
            if is_reached && is_new {
                balance.alerted = (cap, percent);
                let (owner, session, period) = match &self.scope {
                    BudgetScope::Session { id, owner } => (owner.clone(), Some(id.clone()), None),
                    BudgetScope::Key { name, period, bounds } => {
                        (name.clone(), None, Some(period.name(bounds.0)))
                    }
                };
                alerts.send(Alert::Budget(BudgetAlert {
                    owner,
                    session,
                    period,
                    percent,
                    spend_usd: spend,
                    budget_usd: cap,
                }));
            }
        }
    }
}
