//! One call's part in the budgets of its session, its key and its tags.

use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::select_all;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Budgets;
use super::account::{Account, Balance};
use super::usage_history::UsageHistory;
use crate::ledger::{BudgetScope, Fleet, ReservationRefusal, SharedReservation};
use crate::money::Usd;

/// How often the store is asked again, since nothing signals that another process has freed a
/// reservation.
const STORE_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What one call has reserved and spent in the budgets of its session, its key and its tags.
///
/// Dropping it frees what is reserved.
#[derive(Debug)]
pub struct Reservation {
    budgets: Arc<Budgets>,
    call: String,
    session: Arc<Account>,
    /// Those of its key and its tags that have a budget.
    periodic: Vec<Arc<Account>>,
    amounts: Mutex<ReservedAmounts>,
    /// Whether the store has a copy, and must hear of each change.
    is_shared: AtomicBool,
}

/// The amounts that a call has been charged and has reserved, the same in each of its accounts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct ReservedAmounts {
    charged: Usd,
    reserved: Usd,
}

/// An attempt that does not fit now.
struct Shortage {
    refusal: OverBudget,
    obstacle: Obstacle,
}

/// Whose reservations are in an attempt's way.
#[derive(Debug, PartialEq, Eq)]
enum Obstacle {
    OwnCalls,
    /// Those on this data folder.
    OtherProcesses,
    /// The lease has no room, until it is renewed.
    OtherNodes,
}

/// The amount that an attempt asks to reserve.
#[derive(Clone, Copy, Debug, Default)]
pub struct AttemptCeiling {
    /// The most that it should cost.
    pub ceiling: Usd,
    /// The part of that which is for further answers. Only one answer may pass the cap.
    pub further_answers: Usd,
}

/// The refusal of an attempt that does not fit under a cap.
#[derive(Debug)]
pub struct OverBudget {
    pub scope: BudgetScope,
    pub cap: Usd,
    pub spend: Usd,
    pub further_answers: Usd,
}

impl OverBudget {
    /// Whether waiting cannot help. Otherwise only reservations are in the way.
    pub fn is_final(&self) -> bool {
        self.spend + self.further_answers >= self.cap
    }
}

impl Reservation {
    pub(super) fn new(
        budgets: Arc<Budgets>,
        call: &str,
        session: Arc<Account>,
        periodic: Vec<Arc<Account>>,
    ) -> Self {
        Self {
            budgets,
            call: call.to_owned(),
            session,
            periodic,
            amounts: Mutex::default(),
            is_shared: AtomicBool::new(false),
        }
    }

    /// An empty one for the same call, in another session.
    pub fn in_session(&self, id: &str, owner: &str) -> Self {
        let session = self.budgets.session(id, owner);
        Self::new(Arc::clone(&self.budgets), &self.call, session, self.periodic.clone())
    }

    pub fn is_capped(&self) -> bool {
        self.accounts().any(|(_, cap)| cap.is_some())
    }

    /// Reads or changes what this process has seen of the session's answers.
    pub fn usage_history<T>(&self, act: impl FnOnce(&mut UsageHistory) -> T) -> T {
        act(&mut self.session.balance().usage_history)
    }

    /// Reserves in place of any earlier reservation. A call that waits holds none, so no two wait
    /// for each other.
    pub async fn reserve(
        &self,
        attempt: AttemptCeiling,
        deadline: Instant,
    ) -> Result<(), OverBudget> {
        let mut has_reread = false;
        // Postgres gets its time to answer, however late the call is.
        let lease_deadline = deadline.max(Instant::now() + Fleet::MAX_LEASE_WAIT);
        loop {
            let wakers = self.accounts().map(|(account, _)| Box::pin(account.changed.notified()));
            let changed = select_all(wakers);
            let Shortage { refusal, obstacle } = match self.reserve_in_memory(attempt, Usd::ZERO) {
                Err(shortage) => shortage,
                Ok(()) => match self.reserve_in_store(attempt, Usd::ZERO).await {
                    Ok(()) => return Ok(()),
                    Err(refusal) => Shortage { refusal, obstacle: Obstacle::OtherProcesses },
                },
            };

            self.release();
            if refusal.is_final() && !has_reread {
                has_reread = true;
                self.reread().await;
                continue;
            }
            let deadline = if obstacle == Obstacle::OtherNodes { lease_deadline } else { deadline };
            if refusal.is_final() || Instant::now() >= deadline {
                self.alert();
                return Err(refusal);
            }

            tracing::debug!(call = self.call, ?obstacle, %refusal.spend, %refusal.cap, "waits for room in a budget");
            let after = |pause| deadline.min(Instant::now() + pause);
            match obstacle {
                Obstacle::OwnCalls => {
                    drop(timeout_at(after(self.budgets.ledger.fresh_for()), changed).await);
                }
                Obstacle::OtherProcesses => sleep_until(after(STORE_POLL_INTERVAL)).await,
                Obstacle::OtherNodes => drop(timeout_at(after(STORE_POLL_INTERVAL), changed).await),
            }
            self.refresh().await;
        }
    }

    /// Reserves for an attempt beside those that are running, if there is room for it now.
    pub async fn reserve_more(&self, attempt: AttemptCeiling) -> Result<(), OverBudget> {
        let kept = self.amounts.lock().reserved;
        self.reserve_in_memory(attempt, kept).map_err(|shortage| shortage.refusal)?;
        let reserved = self.reserve_in_store(attempt, kept).await;
        reserved.inspect_err(|_| self.update(|amounts| amounts.reserved = kept))
    }

    pub fn release(&self) {
        self.update(|amounts| amounts.reserved = Usd::ZERO);
    }

    /// Sets all that the call has spent so far.
    pub fn charge(&self, spend: Usd) {
        self.update(|amounts| amounts.charged = spend);
        self.alert();
    }

    /// Turns the reservation into `spend`. The store learns of that from the call's record.
    pub fn settle(&self, spend: Usd) {
        self.is_shared.store(false, Ordering::Relaxed);
        self.update(|amounts| *amounts = ReservedAmounts { charged: spend, reserved: Usd::ZERO });
        for (account, _) in self.accounts() {
            account.balance().settled += spend;
        }
        self.alert();
    }

    /// Counts a settled call's cost, which is `None` if it is unpriced.
    pub fn add_cost(&self, cost: Option<Usd>) {
        self.session.balance().add_cost(cost);
    }

    /// What the session's priced calls have cost, if that is known.
    pub fn session_cost(&self) -> Option<Usd> {
        self.session.balance().known_cost()
    }

    /// Reserves in all accounts or in none, on top of what is `kept` of an earlier reservation.
    fn reserve_in_memory(&self, attempt: AttemptCeiling, kept: Usd) -> Result<(), Shortage> {
        let accounts: Vec<_> = self.accounts().collect();
        let reserved = self.reserve_in_accounts(&accounts, attempt, kept);
        if self.budgets.ledger.fleet().is_some() {
            let capped = accounts.iter().filter(|(_, cap)| cap.is_some());
            capped.for_each(|(account, _)| self.budgets.leases.keep(account));
        }
        reserved
    }

    fn reserve_in_accounts(
        &self,
        accounts: &[(&Arc<Account>, Option<Usd>)],
        AttemptCeiling { ceiling, further_answers }: AttemptCeiling,
        kept: Usd,
    ) -> Result<(), Shortage> {
        let fleet = self.budgets.ledger.fleet();
        let needs_lease = fleet.is_some_and(|fleet| self.budgets.leases.is_working(fleet));
        let mut amounts = self.amounts.lock();
        let mut balances: Vec<_> = accounts.iter().map(|(account, _)| account.balance()).collect();

        // A request does not show a stored conversation or a search's results, but its cost does.
        let last_answers = balances.iter().map(|balance| balance.usage_history.cost);
        let ceiling = last_answers.fold(ceiling, Usd::max);

        let shortages =
            accounts.iter().zip(&mut balances).filter_map(|((account, cap), balance)| {
                let cap = (*cap)?;
                let spend = balance.spend.total();
                let reserved = balance.reserved - amounts.reserved + kept;
                let obstacle = if spend + reserved + further_answers >= cap {
                    Obstacle::OwnCalls
                } else if fleet.is_some()
                    && !balance.lease_admits(cap, reserved, ceiling)
                    && needs_lease
                {
                    Obstacle::OtherNodes
                } else {
                    return None;
                };
                let refusal =
                    OverBudget { scope: account.scope.clone(), cap, spend, further_answers };
                Some(Shortage { refusal, obstacle })
            });
        if let Some(shortage) = shortages.max_by_key(|it| it.refusal.is_final()) {
            return Err(shortage);
        }

        let new = ReservedAmounts { reserved: kept + ceiling, ..*amounts };
        for balance in &mut balances {
            replace_amounts(balance, *amounts, new);
        }
        *amounts = new;
        Ok(())
    }

    /// Confirms the reservation in the store, against those of other processes. If the store cannot
    /// answer, the reservation stands.
    async fn reserve_in_store(&self, attempt: AttemptCeiling, kept: Usd) -> Result<(), OverBudget> {
        if !self.is_capped() {
            return Ok(());
        }

        let amounts = *self.amounts.lock();
        let further_answers = attempt.further_answers;
        let reservation = self.to_shared(amounts, Some(amounts.charged + kept + further_answers));
        let was_shared = self.is_shared.swap(true, Ordering::Relaxed);
        let Some(ReservationRefusal { scope, cap, spend }) =
            self.budgets.ledger.reserve(reservation).await
        else {
            return Ok(());
        };

        self.is_shared.store(was_shared, Ordering::Relaxed);
        for (account, _) in self.accounts().filter(|(account, _)| account.scope == scope) {
            account.balance().spend.catch_up(spend);
        }
        Err(OverBudget { scope, cap, spend: spend + amounts.charged, further_answers })
    }

    fn to_shared(&self, amounts: ReservedAmounts, must_fit: Option<Usd>) -> SharedReservation {
        let capped =
            |(account, cap): (&Arc<Account>, Option<Usd>)| Some((account.scope.clone(), cap?));
        SharedReservation {
            call: self.call.clone(),
            amount: amounts.charged + amounts.reserved,
            budgets: self.accounts().filter_map(capped).collect(),
            must_fit,
        }
    }

    fn update(&self, change: impl FnOnce(&mut ReservedAmounts)) {
        let mut amounts = self.amounts.lock();
        let old = *amounts;
        change(&mut amounts);
        if *amounts == old {
            return;
        }

        if self.is_shared.load(Ordering::Relaxed) {
            self.budgets.ledger.update_reservation(self.to_shared(*amounts, None));
        }
        for (account, _) in self.accounts() {
            replace_amounts(&mut account.balance(), old, *amounts);
            account.changed.notify_waiters();
        }
    }

    pub async fn refresh(&self) {
        for (account, _) in self.accounts() {
            account.refresh(&self.budgets.ledger).await;
        }
    }

    /// A refusal ends an agent's run, so it must not rest on a cap that has just been raised elsewhere.
    async fn reread(&self) {
        let ledger = &self.budgets.ledger;
        if let Some(fleet) = ledger.fleet() {
            fleet.wait_for_pull().await;
        }
        let now = Instant::now();
        for (account, _) in self.accounts() {
            account.refresh_unless(ledger, |read_at| read_at > now).await;
        }
    }

    fn alert(&self) {
        for (account, cap) in self.accounts().filter_map(|(account, cap)| Some((account, cap?))) {
            account.alert(cap, &self.budgets.alerts);
        }
    }

    /// The call's accounts with their caps, in the order in which they are locked.
    fn accounts(&self) -> impl Iterator<Item = (&Arc<Account>, Option<Usd>)> + Send {
        let session = (&self.session, self.session.cap().effective(self.budgets.default_cap()));
        iter::once(session).chain(self.periodic.iter().map(|account| (account, account.cap().usd)))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release();
    }
}

fn replace_amounts(balance: &mut Balance, old: ReservedAmounts, new: ReservedAmounts) {
    balance.spend.own = balance.spend.own - old.charged + new.charged;
    balance.reserved = balance.reserved - old.reserved + new.reserved;
}
