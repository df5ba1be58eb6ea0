//! Renews this process's leases in the background, all that are due in one round.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::account::Account;
use crate::ledger::{BudgetScope, Fleet, Ledger};

/// How often the leases are looked over, unless a call asks sooner.
const TICK: Duration = Duration::from_millis(50);

/// The pause after a round that Postgres did not answer, and between looks for dead holders.
const RETRY_EVERY: Duration = Duration::from_millis(500);

const CLEAN_EVERY: Duration = Duration::from_mins(1);

/// The accounts that hold a lease, and the state of the task that renews them.
#[derive(Debug, Default)]
pub struct LeaseKeeper {
    /// Only accounts with a call in the last seconds, so its size follows the traffic.
    accounts: Mutex<HashMap<BudgetScope, Arc<Account>>>,
    wake: Notify,
    /// A renewal has brought less than it claimed.
    fell_short: Notify,
    has_failed: AtomicBool,
}

impl LeaseKeeper {
    /// Otherwise each process goes by what it last knew, so that no call waits for Postgres.
    pub fn is_working(&self, fleet: &Fleet) -> bool {
        fleet.is_reachable() && !self.has_failed.load(Ordering::Relaxed)
    }

    /// Keeps the account's lease renewed. Call it after each attempt that has asked the lease.
    pub fn keep(&self, account: &Arc<Account>) {
        let mut accounts = self.accounts.lock();
        if !accounts.contains_key(&account.scope) {
            accounts.insert(account.scope.clone(), Arc::clone(account));
        }
        if account.balance().is_lease_due(Instant::now()) {
            self.wake.notify_one();
        }
    }

    /// Runs until it is dropped.
    pub async fn run(&self, ledger: &Ledger, fleet: &Fleet) {
        let renewing = async {
            loop {
                self.renew_due(fleet).await;
            }
        };
        let following = async {
            loop {
                self.follow_shipping(ledger, fleet).await;
            }
        };
        let cleaning = async {
            loop {
                sleep(CLEAN_EVERY).await;
                fleet.delete_expired_leases().await;
            }
        };
        let releasing = async {
            loop {
                self.fell_short.notified().await;
                ledger.release_dead_leases().await;
                sleep(RETRY_EVERY).await;
            }
        };
        tokio::join!(renewing, following, cleaning, releasing);
    }

    async fn renew_due(&self, fleet: &Fleet) {
        let now = Instant::now();
        let mut due = Vec::new();
        let mut claims = Vec::new();
        self.accounts.lock().retain(|scope, account| {
            let mut balance = account.balance();
            balance.lease.take_if(|lease| lease.is_released(now));
            let usage = balance.lease_use();
            if let Some(lease) = balance.lease.as_mut().filter(|lease| lease.is_due(usage, now)) {
                claims.push((scope.clone(), lease.claim(usage, now)));
                due.push((Arc::clone(account), usage.shipped));
            }
            balance.lease.is_some()
        });
        if due.is_empty() {
            let pause = if self.accounts.lock().is_empty() { CLEAN_EVERY } else { TICK };
            let _ = timeout(pause, self.wake.notified()).await;
            return;
        }

        let balances = fleet.claim(&claims).await;
        self.has_failed.store(balances.is_none(), Ordering::Relaxed);
        let Some(balances) = balances else { return sleep(RETRY_EVERY).await };
        for ((account, shipped), in_fleet) in due.into_iter().zip(balances) {
            tracing::debug!(scope = ?account.scope, ?in_fleet, "renewed a lease");
            if let Some(lease) = &mut account.balance().lease {
                lease.renew(shipped, in_fleet, now);
                if lease.has_fallen_short(now) {
                    self.fell_short.notify_one();
                }
            }
            account.changed.notify_waiters();
        }
    }

    /// Tells the accounts what of their spend has reached Postgres, and so needs no claim any more.
    async fn follow_shipping(&self, ledger: &Ledger, fleet: &Fleet) {
        let unshipped = |account: &Arc<Account>| {
            let balance = account.balance();
            (balance.settled > balance.shipped).then(|| (Arc::clone(account), balance.settled))
        };
        let settled: Vec<_> = self.accounts.lock().values().filter_map(unshipped).collect();
        // A call's record follows its settling by a moment.
        sleep(2 * TICK).await;
        if !settled.is_empty() {
            ledger.wait_for_store().await;
            fleet.wait_until_shipped().await;
            for (account, settled) in settled {
                account.balance().shipped = settled;
            }
        }
    }
}
