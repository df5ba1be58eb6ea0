//! One call's part in the budgets of its session and its key.

use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::select_all;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Budgets;
use super::account::{Account, Balance};
use super::precedent::UsageHistory;
use crate::ledger::{BudgetScope, ReservationRefusal, SharedReservation};
use crate::money::Usd;

/// No word comes when another process frees a reservation.
const STORE_POLL: Duration = Duration::from_millis(50);

/// Dropping it frees its reservation.
#[derive(Debug)]
pub struct Reservation {
    budgets: Arc<Budgets>,
    call: String,
    session: Arc<Account>,
    /// If the key has a budget.
    key: Option<Arc<Account>>,
    part: Mutex<ReservedAmounts>,
    /// Whether the store has its part, and must hear of each change.
    is_shared: AtomicBool,
}

/// What the call has in each of its accounts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct ReservedAmounts {
    charged: Usd,
    reserved: Usd,
}

/// What an attempt asks of a budget.
#[derive(Clone, Copy, Debug, Default)]
pub struct AttemptCeiling {
    /// The most that it should cost.
    pub ceiling: Usd,
    /// The part of that which is for further answers. Only one answer may pass the cap.
    pub further_answers: Usd,
}

/// Why an attempt may not start.
#[derive(Debug)]
pub struct OverBudget {
    pub scope: BudgetScope,
    pub cap: Usd,
    pub spend: Usd,
    pub further_answers: Usd,
}

impl OverBudget {
    /// Otherwise only reservations are in the way.
    pub fn is_final(&self) -> bool {
        self.spend + self.further_answers >= self.cap
    }
}

impl Reservation {
    pub(super) fn new(
        budgets: Arc<Budgets>,
        call: &str,
        session: Arc<Account>,
        key: Option<Arc<Account>>,
    ) -> Self {
        let (part, is_shared) = Default::default();
        Self { budgets, call: call.to_owned(), session, key, part, is_shared }
    }

    /// An empty one for the same call and key, in another session.
    pub fn in_session(&self, id: &str, owner: &str) -> Self {
        let session = self.budgets.session(id, owner);
        Self::new(Arc::clone(&self.budgets), &self.call, session, self.key.clone())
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
    pub async fn reserve(&self, need: AttemptCeiling, deadline: Instant) -> Result<(), OverBudget> {
        loop {
            let wakers = self.accounts().map(|(account, _)| Box::pin(account.changed.notified()));
            let changed = select_all(wakers);
            let (shortage, is_in_store) = match self.reserve_here(need, Usd::ZERO) {
                Err(shortage) => (shortage, false),
                Ok(()) => match self.reserve_in_store(need, Usd::ZERO).await {
                    Err(shortage) => (shortage, true),
                    Ok(()) => return Ok(()),
                },
            };
            self.release();
            if shortage.is_final() || Instant::now() >= deadline {
                self.alert();
                return Err(shortage);
            }
            let after = |pause| deadline.min(Instant::now() + pause);
            if is_in_store {
                sleep_until(after(STORE_POLL)).await;
            } else {
                let _ = timeout_at(after(self.budgets.ledger.fresh_for()), changed).await;
            }
            self.refresh().await;
        }
    }

    /// Reserves for an attempt beside those that are running, if there is room for it now.
    pub async fn reserve_more(&self, need: AttemptCeiling) -> Result<(), OverBudget> {
        let kept = self.part.lock().reserved;
        self.reserve_here(need, kept)?;
        let reserved = self.reserve_in_store(need, kept).await;
        reserved.inspect_err(|_| self.update(|part| part.reserved = kept))
    }

    pub fn release(&self) {
        self.update(|part| part.reserved = Usd::ZERO);
    }

    /// `spend` is all that the call has spent so far.
    pub fn charge(&self, spend: Usd) {
        self.update(|part| part.charged = spend);
        self.alert();
    }

    /// Turns the reservation into `spend`. The store learns of that from the call's record.
    pub fn settle(&self, spend: Usd) {
        self.is_shared.store(false, Ordering::Relaxed);
        self.update(|part| *part = ReservedAmounts { charged: spend, reserved: Usd::ZERO });
        self.alert();
    }

    /// Counts a settled call's cost, which is `None` if it is unpriced.
    pub fn add_cost(&self, cost: Option<Usd>) {
        self.session.balance().cost.add(cost);
    }

    /// What the session's priced calls have cost, if that is known.
    pub fn session_cost(&self) -> Option<Usd> {
        self.session.balance().cost.known()
    }

    /// In both accounts or in neither, on top of what is `kept` of an earlier reservation.
    fn reserve_here(&self, need: AttemptCeiling, kept: Usd) -> Result<(), OverBudget> {
        let AttemptCeiling { ceiling, further_answers } = need;
        let mut part = self.part.lock();
        let accounts: Vec<_> = self.accounts().collect();
        let mut balances: Vec<_> = accounts.iter().map(|(account, _)| account.balance()).collect();
        let shortages = accounts.iter().zip(&balances).filter_map(|((account, cap), balance)| {
            let (cap, spend) = ((*cap)?, balance.spend());
            let others = balance.reserved - part.reserved;
            let is_short = spend + others + kept + further_answers >= cap;
            is_short.then(|| OverBudget {
                scope: account.scope.clone(),
                cap,
                spend,
                further_answers,
            })
        });
        if let Some(shortage) = shortages.max_by_key(OverBudget::is_final) {
            return Err(shortage);
        }
        // A request does not show a stored conversation or a search's results, but its cost does.
        let last_answers = balances.iter().map(|balance| balance.usage_history.cost);
        let new =
            ReservedAmounts { reserved: kept + last_answers.fold(ceiling, Usd::max), ..*part };
        for balance in &mut balances {
            replace(balance, *part, new);
        }
        *part = new;
        Ok(())
    }

    /// Where the other processes have their say. A store that cannot answer has none.
    async fn reserve_in_store(&self, need: AttemptCeiling, kept: Usd) -> Result<(), OverBudget> {
        if !self.is_capped() {
            return Ok(());
        }
        let (part, further_answers) = (*self.part.lock(), need.further_answers);
        let reservation = self.reservation(part, Some(part.charged + kept + further_answers));
        let was_shared = self.is_shared.swap(true, Ordering::Relaxed);
        let Some(ReservationRefusal { scope: subject, cap, spend }) =
            self.budgets.ledger.reserve(reservation).await
        else {
            return Ok(());
        };
        self.is_shared.store(was_shared, Ordering::Relaxed);
        for (account, _) in self.accounts().filter(|(account, _)| account.scope == subject) {
            account.balance().catch_up(spend);
        }
        Err(OverBudget { scope: subject, cap, spend: spend + part.charged, further_answers })
    }

    fn reservation(&self, part: ReservedAmounts, must_fit: Option<Usd>) -> SharedReservation {
        let capped = |(account, cap): (&Account, Option<Usd>)| Some((account.scope.clone(), cap?));
        SharedReservation {
            call: self.call.clone(),
            amount: part.charged + part.reserved,
            budgets: self.accounts().filter_map(capped).collect(),
            must_fit,
        }
    }

    fn update(&self, change: impl FnOnce(&mut ReservedAmounts)) {
        let mut part = self.part.lock();
        let old = *part;
        change(&mut part);
        if *part == old {
            return;
        }
        if self.is_shared.load(Ordering::Relaxed) {
            self.budgets.ledger.update_reservation(self.reservation(*part, None));
        }
        for (account, _) in self.accounts() {
            replace(&mut account.balance(), old, *part);
            account.changed.notify_waiters();
        }
    }

    pub async fn refresh(&self) {
        for (account, _) in self.accounts() {
            account.refresh(&self.budgets.ledger).await;
        }
    }

    fn alert(&self) {
        for (account, cap) in self.accounts().filter_map(|(account, cap)| Some((account, cap?))) {
            account.alert(cap, &self.budgets.alerts);
        }
    }

    /// With their caps, in the order in which they are locked.
    fn accounts(&self) -> impl Iterator<Item = (&Account, Option<Usd>)> + Send {
        let session = (&*self.session, self.session.cap().under(self.budgets.default_cap()));
        iter::once(session).chain(self.key.as_ref().map(|account| (&**account, account.cap().usd)))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release();
    }
}

fn replace(balance: &mut Balance, old: ReservedAmounts, new: ReservedAmounts) {
    balance.own = balance.own - old.charged + new.charged;
    balance.reserved = balance.reserved - old.reserved + new.reserved;
}
