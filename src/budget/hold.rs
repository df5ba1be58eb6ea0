//! One call's part in the budgets of its session and its key.

use std::iter;
use std::sync::Arc;

use futures_util::future::select_all;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::Budgets;
use super::account::{Account, Balance, Subject};
use crate::money::Usd;

/// Dropping it frees its reservation.
#[derive(Debug)]
pub struct Hold {
    budgets: Arc<Budgets>,
    session: Arc<Account>,
    /// If the key has a budget.
    key: Option<Arc<Account>>,
    part: Mutex<Part>,
}

/// What the call has in each of its accounts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Part {
    charged: Usd,
    reserved: Usd,
}

/// Why an attempt may not start.
#[derive(Debug)]
pub struct Shortage {
    pub subject: Subject,
    pub cap: Usd,
    /// Under the cap if only reservations were in the way.
    pub spend: Usd,
}

impl Shortage {
    pub fn is_final(&self) -> bool {
        self.spend >= self.cap
    }
}

impl Hold {
    pub(super) fn new(
        budgets: Arc<Budgets>,
        session: Arc<Account>,
        key: Option<Arc<Account>>,
    ) -> Self {
        Self { budgets, session, key, part: Mutex::default() }
    }

    pub fn is_capped(&self) -> bool {
        self.accounts().any(|(_, cap)| cap.is_some())
    }

    /// What the session's latest answer cost, or nothing if this process has seen none.
    pub fn last_answer(&self) -> Usd {
        self.session.balance().last_answer
    }

    /// Reserves `amount` in place of any earlier reservation. A call that waits holds none, so no
    /// two wait for each other.
    pub async fn reserve(&self, amount: Usd, deadline: Instant) -> Result<(), Shortage> {
        loop {
            let wakers = self.accounts().map(|(account, _)| Box::pin(account.changed.notified()));
            let changed = select_all(wakers);
            let Err(shortage) = self.try_reserve(amount, false) else { return Ok(()) };
            self.release();
            if shortage.is_final() || Instant::now() >= deadline {
                self.alert();
                return Err(shortage);
            }
            let _ =
                timeout_at(deadline.min(Instant::now() + self.budgets.ledger.fresh_for()), changed)
                    .await;
            self.refresh().await;
        }
    }

    /// Reserves `amount` for an attempt beside those that are running, if there is room for it now.
    pub fn reserve_more(&self, amount: Usd) -> Result<(), Shortage> {
        self.try_reserve(amount, true)
    }

    pub fn release(&self) {
        self.update(|part| part.reserved = Usd::ZERO);
    }

    /// `spend` is all that the call has spent so far.
    pub fn charge(&self, spend: Usd) {
        self.update(|part| part.charged = spend);
        self.alert();
    }

    /// Turns the reservation into `spend`, of which `answer` is for the attempt that answered.
    pub fn settle(&self, spend: Usd, answer: Option<Usd>) {
        if let Some(answer) = answer {
            self.session.balance().last_answer = answer;
        }
        self.update(|part| *part = Part { charged: spend, reserved: Usd::ZERO });
        self.alert();
    }

    /// In both accounts or in neither.
    fn try_reserve(&self, amount: Usd, keeps_earlier: bool) -> Result<(), Shortage> {
        let mut part = self.part.lock();
        let kept = if keeps_earlier { part.reserved } else { Usd::ZERO };
        let accounts: Vec<_> = self.accounts().collect();
        let mut balances: Vec<_> = accounts.iter().map(|(account, _)| account.balance()).collect();
        let shortages = accounts.iter().zip(&balances).filter_map(|((account, cap), balance)| {
            let (cap, spend) = ((*cap)?, balance.spend());
            let is_short = spend + (balance.reserved - part.reserved) + kept >= cap;
            is_short.then(|| Shortage { subject: account.subject.clone(), cap, spend })
        });
        if let Some(shortage) = shortages.max_by_key(Shortage::is_final) {
            return Err(shortage);
        }
        // A request does not show a stored conversation or a search's results, but its cost does.
        let last_answers = balances.iter().map(|balance| balance.last_answer);
        let new = Part { reserved: kept + last_answers.fold(amount, Usd::max), ..*part };
        for balance in &mut balances {
            replace(balance, *part, new);
        }
        *part = new;
        Ok(())
    }

    fn update(&self, change: impl FnOnce(&mut Part)) {
        let mut part = self.part.lock();
        let old = *part;
        change(&mut part);
        for (account, _) in self.accounts().filter(|_| *part != old) {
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

impl Drop for Hold {
    fn drop(&mut self) {
        self.release();
    }
}

fn replace(balance: &mut Balance, old: Part, new: Part) {
    balance.own = balance.own - old.charged + new.charged;
    balance.reserved = balance.reserved - old.reserved + new.reserved;
}
