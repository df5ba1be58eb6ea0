//! This process's lease on one budget of a fleet: how much it may spend without asking Postgres.
//!
//! Leases and spend together stay under the cap, and a process passes its lease by one attempt at
//! most. Far from the cap a lease has room to spare, and is renewed before that is used up. Near it
//! there is none, so each attempt waits for a renewal.

use std::time::Duration;

use tokio::time::Instant;

use crate::ledger::{FleetBalance, LeaseClaim};
use crate::money::Usd;

/// Shorter than Postgres keeps a claim.
const VALID_FOR: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(1);

/// After a renewal that brought no room.
const RETRY_AFTER: Duration = Duration::from_millis(50);

/// Room for one attempt, whatever that costs.
const ONE_ATTEMPT: Usd = Usd::SMALLEST;

/// The state of one lease. Its amounts count from the start of this process, as `taken` does: all
/// that the process has spent and reserved of the budget.
#[derive(Debug)]
pub struct Lease {
    cap: Usd,
    /// An attempt may start while less than this is taken.
    limit: Usd,
    valid_until: Instant,
    /// What the next claim asks for, beyond what is taken.
    spare: Usd,
    last_claim: LeaseClaim,
    /// The latest attempt's ceiling, and when it asked.
    last_attempt: (Usd, Instant),
    is_awaited: bool,
    renew_at: Instant,
    retry_at: Instant,
}

/// What a process has taken of a budget, and the part of that which Postgres has as spend.
#[derive(Clone, Copy, Debug, Default)]
pub struct LeaseUse {
    pub taken: Usd,
    pub shipped: Usd,
}

impl Lease {
    /// One that Postgres does not know yet. It has room only if `left` is many times `ceiling`, so
    /// that far from the cap not even the first calls wait.
    pub fn provisional(cap: Usd, left: Usd, ceiling: Usd, taken: Usd, now: Instant) -> Self {
        let spare = Some(part(left, 8)).filter(|spare| *spare > ceiling);
        let margin = Usd::from_nanos(ceiling.nanos().saturating_mul(32));
        Self {
            cap,
            limit: taken + spare.map_or(Usd::ZERO, |spare| (spare - margin) + ONE_ATTEMPT),
            valid_until: now + VALID_FOR,
            spare: spare.unwrap_or_default(),
            last_claim: LeaseClaim::default(),
            last_attempt: (ceiling, now),
            is_awaited: false,
            renew_at: now,
            retry_at: now,
        }
    }

    pub fn holds_for(&self, cap: Usd, now: Instant) -> bool {
        self.cap == cap && now < self.valid_until
    }

    /// Whether an attempt may start. If not, the next claim makes room for it.
    pub fn admits(&mut self, taken: Usd, ceiling: Usd, now: Instant) -> bool {
        self.last_attempt = (ceiling, now);
        self.is_awaited |= taken >= self.limit;
        taken < self.limit
    }

    pub fn is_due(&self, usage: LeaseUse, now: Instant) -> bool {
        let has_changed = if self.last_claim.spare > ONE_ATTEMPT {
            usage.taken + part(self.last_claim.spare, 2) > self.limit
        } else {
            // Near the cap, the others may be waiting for what a call has left over.
            usage.taken - usage.shipped != self.last_claim.used
        };
        now >= self.renew_at || (now >= self.retry_at && (self.is_awaited || has_changed))
    }

    /// Whether it can be dropped, having been given back or having run out.
    pub fn is_released(&self, now: Instant) -> bool {
        self.is_idle(now) && (self.last_claim == LeaseClaim::default() || now >= self.valid_until)
    }

    /// Starts a renewal. What the claim leaves out is given up at once.
    pub fn claim(&mut self, usage: LeaseUse, now: Instant) -> LeaseClaim {
        let least = if self.is_awaited { ONE_ATTEMPT } else { Usd::ZERO };
        let spare = if self.is_idle(now) { Usd::ZERO } else { self.spare.max(least) };
        self.is_awaited = false;
        self.limit = self.limit.min(usage.taken + spare);
        self.last_claim = LeaseClaim { used: usage.taken - usage.shipped, spare };
        self.last_claim
    }

    /// Ends the renewal that claimed at `claimed_at`, when `shipped` was in Postgres.
    pub fn renew(&mut self, shipped: Usd, fleet: FleetBalance, claimed_at: Instant) {
        let LeaseClaim { used, spare } = self.last_claim;
        let unused = self.cap - fleet.spend - fleet.others.used;
        let room = unused - fleet.others.spare;
        self.limit = shipped + room.min(used + spare);

        // Together the holders keep a quarter at most, so that each finds room to grow.
        let share = part(unused - used, 4 * (i64::from(fleet.other_holders) + 1));
        self.spare = if share > self.last_attempt.0 { share } else { Usd::ZERO };

        self.valid_until = claimed_at + VALID_FOR;
        self.renew_at = claimed_at + RENEW_EVERY;
        self.retry_at = if room < used + spare { claimed_at + RETRY_AFTER } else { claimed_at };
    }

    /// Whether the renewal that claimed at `claimed_at` brought less than that.
    pub fn has_fallen_short(&self, claimed_at: Instant) -> bool {
        self.retry_at > claimed_at
    }

    fn is_idle(&self, now: Instant) -> bool {
        now >= self.last_attempt.1 + VALID_FOR
    }
}

fn part(amount: Usd, parts: i64) -> Usd {
    Usd::from_nanos(amount.nanos() / parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A process that spends a budget with calls of one price.
    #[derive(Default)]
    struct Holder {
        lease: Option<Lease>,
        usage: LeaseUse,
        in_postgres: Usd,
        published: LeaseClaim,
        /// Its claim is written, and the others' are not read yet.
        claimed_with: Option<Usd>,
    }

    #[test]
    fn however_their_steps_interleave_holders_reach_the_cap_and_pass_it_by_one_attempt_each() {
        let price = Usd::from_nanos(1000);
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let cap = Usd::from_nanos(random.i64(1..250_000));
            let mut holders: Vec<Holder> =
                (0..random.usize(1..6)).map(|_| Holder::default()).collect();
            let now = Instant::now();

            for _ in 0..20_000 {
                let spend = holders.iter().map(|it| it.in_postgres).sum();
                let at = random.usize(..holders.len());
                let others = holders.iter().enumerate().filter(|(other, _)| *other != at);
                let fleet = others.fold(
                    FleetBalance { spend, ..FleetBalance::default() },
                    |mut sum, (_, it)| {
                        sum.others.used += it.published.used;
                        sum.others.spare += it.published.spare;
                        sum.other_holders += 1;
                        sum
                    },
                );

                let holder = &mut holders[at];
                let taken = holder.usage.taken;
                // Its view of the budget is as old as can be.
                let lease = holder
                    .lease
                    .get_or_insert_with(|| Lease::provisional(cap, cap, price, taken, now));
                match (random.u8(..8), holder.claimed_with) {
                    (0, None) => {
                        holder.published = lease.claim(holder.usage, now);
                        holder.claimed_with = Some(holder.usage.shipped);
                    }
                    (0, Some(shipped)) => {
                        lease.renew(shipped, fleet, now);
                        holder.claimed_with = None;
                    }
                    (1, _) => holder.in_postgres = taken,
                    (2, _) => holder.usage.shipped = holder.in_postgres,
                    _ if lease.admits(taken, price, now) => holder.usage.taken += price,
                    _ => {}
                }
            }

            let spent = holders.iter().map(|it| it.usage.taken).sum::<Usd>();
            let allowed = cap + holders.iter().map(|_| price).sum();
            assert!(cap <= spent && spent < allowed, "seed {seed}: {spent} of {cap}");
        }
    }
}
