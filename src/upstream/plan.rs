//! Where one call's next attempt goes, and when.

mod candidate;

use std::time::Duration;

pub use candidate::Candidate;
use jiff::Timestamp;
use tokio::time::Instant;

use super::Upstreams;
use super::budget::Share;
use super::failure::{Class, Failure};
use super::retries::{Retries, Stop};
use super::settings::Retry;

/// An upstream that asks for a longer wait is answered better by the client, which can show it.
const MAX_PAUSE: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub struct Plan {
    pub(super) owner: String,
    /// Never empty.
    candidates: Vec<Candidate>,
    current: usize,
    /// The owner and id of the session that will stay where this call is answered.
    session: Option<(String, String)>,
    retries: Retries,
}

impl Plan {
    pub(super) fn new(
        mut candidates: Vec<Candidate>,
        owner: &str,
        session: Option<(String, String)>,
        retry: &Retry,
    ) -> Self {
        candidates[0].share = Some(candidates[0].upstream.budget_of(owner).join(true));
        Self {
            owner: owner.to_owned(),
            candidates,
            current: 0,
            session,
            retries: Retries::new(retry),
        }
    }

    /// Whether the call's answer will decide where its session stays.
    pub fn has_choice(&self) -> bool {
        self.session.is_some()
    }

    /// Where the attempt that is due, or under way, goes.
    pub(super) fn current(&mut self) -> &mut Candidate {
        &mut self.candidates[self.current]
    }

    pub(super) fn answered(mut self, upstreams: &Upstreams) {
        self.current().answered();
        if let Some(session) = self.session.take() {
            upstreams
                .last_answered
                .insert(session, (self.current().upstream.name.clone(), Timestamp::now()));
        }
    }

    /// Moves on to the next attempt, and gives the wait before it. `may_repeat` is the caller's veto.
    pub(super) fn failed(&mut self, failure: &Failure, may_repeat: bool) -> Result<Duration, Stop> {
        self.current().failed(failure);
        // A backup that is set up wrongly must not turn the first choice's hiccup into a refusal.
        let is_local = failure.binds_one_upstream()
            || (self.current > 0 && self.current().shuts_us_out(failure));
        if !may_repeat || (failure.class() == Class::Final && !is_local) {
            return Err(Stop::Refused);
        }
        self.retries.count(failure)?;
        self.advance()
    }

    /// Leaves out the current upstream without an attempt, and gives the wait before the next.
    pub(super) fn pass_over(&mut self) -> Result<Duration, Stop> {
        self.current().is_out = true;
        self.current().probe = None;
        self.advance()
    }

    pub(super) fn deadline(&self) -> Instant {
        self.retries.deadline
    }

    fn advance(&mut self) -> Result<Duration, Stop> {
        let mut stop = Stop::Refused;
        while let Some(next) = self.next_in_line() {
            let candidate = &mut self.candidates[next];
            // The first time round, the upstream itself is the change that a backoff waits for.
            let backoff =
                if candidate.share.is_some() { self.retries.backoff() } else { Duration::ZERO };
            let wait = backoff.max(candidate.pause());
            if candidate.pause() > MAX_PAUSE {
                break;
            }
            self.retries.check_deadline(wait)?;
            if candidate.share.as_mut().is_none_or(Share::withdraw) {
                let upstream = &candidate.upstream;
                candidate.share.get_or_insert_with(|| upstream.budget_of(&self.owner).join(false));
                self.current = next;
                return Ok(wait);
            }
            candidate.is_out = true;
            stop = Stop::Spent;
        }
        Err(stop)
    }

    /// The next one round that is not paused, or else the one whose pause ends first. The last
    /// attempt is kept for one that asked for a short wait, since the others have had theirs.
    fn next_in_line(&self) -> Option<usize> {
        let round =
            (1..=self.candidates.len()).map(|step| (self.current + step) % self.candidates.len());
        round.filter(|at| !self.candidates[*at].is_out).min_by_key(|at| {
            let (pause, was_tried) =
                (self.candidates[*at].pause(), self.candidates[*at].share.is_some());
            let is_owed_a_turn = if pause.is_zero() { !was_tried } else { pause <= MAX_PAUSE };
            (self.retries.is_last_attempt() && !is_owed_a_turn, pause)
        })
    }
}
