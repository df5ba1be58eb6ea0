//! Finds how fast one credential may call one model, from the 429s that it gets.
//!
//! A 429 does not say whether calls were too many at once or too many in some time, so both are
//! tried. A number of calls in flight at which 429s keep coming becomes a ceiling. And after a
//! pause one call probes, and the rest follow at a pace that quickens with each of them.

use std::time::Duration;

use tokio::time::Instant;

use super::wait_queue::next_start;

/// A quota that is spent for days may be topped up before then.
const MAX_STATED_PAUSE: Duration = Duration::from_hours(1);

/// For the pauses of the gateway's own choosing, from the second 429 in a row on.
const MIN_PAUSE: Duration = Duration::from_millis(200);
const MAX_PAUSE: Duration = Duration::from_secs(5);

/// The spacing shrinks by the first with each call, and grows by at least the second with each run
/// of 429s. So 429s that come at random do not bring calls to a halt.
const SPACING_SHRINKS: f64 = 0.8;
const SPACING_GROWS: f64 = 1.6;
const MAX_SPACING: Duration = Duration::from_secs(30);

/// The same for the window. It bounds the 429s that a limit brings when it is next reached.
const WINDOW_GROWS_BY: f64 = 0.25;
const WINDOW_SHRINKS: f64 = 0.5;

/// How long a ceiling holds once a second 429 has confirmed it, before it starts to double every
/// second. Each further one makes that four times as long.
const FIRST_HOLD: Duration = Duration::from_millis(250);
const MIN_SHORT_HOLD: Duration = Duration::from_secs(1);
const MAX_HOLD: Duration = Duration::from_secs(30);

const FORGOTTEN_AFTER: Duration = Duration::from_mins(2);

/// The adaptive rate limiter of one credential and model.
#[derive(Debug, Default)]
pub struct RateLimit {
    in_flight: u32,
    starts: u64,
    /// Until when the upstream has asked to be left alone.
    pub paused_until: Option<Instant>,
    throttle: Option<Throttle>,
}

/// The limiter's state when an attempt started, against which its outcome is read.
#[derive(Clone, Copy, Debug)]
pub struct AttemptStart {
    number: u64,
    others_in_flight: u32,
    is_during_pause: bool,
}

/// The pacing that has been learnt from a run of 429s with no call accepted between them.
#[derive(Debug)]
struct Throttle {
    first_rejection: Instant,
    last_rejection: Instant,
    /// How many calls were accepted between the run before and this one.
    accepted_before: u32,
    /// How long the run before went on.
    earlier_run: Duration,
    earlier_spacing: Duration,
    /// The number of the first attempt after the last 429.
    probe: u64,
    /// The same for the first 429.
    first_probe: u64,
    /// How many attempts may start before a 429 to the first of them could be back.
    window: f64,
    next_start: Instant,
    spacing: Duration,
    /// How soon a 429 comes, if one does.
    rejection_latency: Duration,
    ceiling: Option<ConcurrencyCeiling>,
}

/// A limit on calls in flight, inferred from the number at which 429s came.
#[derive(Clone, Copy, Debug, Default)]
struct ConcurrencyCeiling {
    calls: u32,
    /// Zero until it is confirmed, since one 429 may be chance.
    hold: Duration,
    /// Where the ceiling has let many calls through, it need hold only this long.
    short_hold: Duration,
}

impl RateLimit {
    /// When the next attempt may start.
    pub fn opens_at(&mut self, now: Instant) -> Instant {
        let pause_ends = self.paused_until.unwrap_or(now);
        self.throttle.take_if(|it| now >= it.next_start.max(it.last_rejection + FORGOTTEN_AFTER));

        let Some(throttle) = &self.throttle else { return pause_ends };
        let has_room_at = throttle.has_room_at(self.in_flight, self.starts);
        pause_ends.max(throttle.next_start).max(has_room_at)
    }

    pub fn started(&mut self, now: Instant) -> AttemptStart {
        let start = AttemptStart {
            number: self.starts,
            others_in_flight: self.in_flight,
            is_during_pause: self.paused_until > Some(now),
        };
        if let Some(throttle) = self.throttle.as_mut().filter(|_| !start.is_during_pause) {
            throttle.next_start = next_start(throttle.next_start, now, throttle.gap_after(start));
        }

        self.starts += 1;
        self.in_flight += 1;
        start
    }

    pub fn ended(&mut self) {
        self.in_flight -= 1;
    }

    /// An answer to an attempt that went during a pause shows that the limit was lifted early.
    pub fn answered(&mut self, start: AttemptStart) {
        if start.is_during_pause {
            self.paused_until = None;
            self.throttle = None;
        }
    }

    /// Records a 429 for an attempt that is still in flight. It may name a `stated_wait`.
    pub fn rejected(
        &mut self,
        start: AttemptStart,
        took: Duration,
        stated_wait: Option<Duration>,
        now: Instant,
    ) {
        let stated_wait = stated_wait.map(|wait| wait.min(MAX_STATED_PAUSE));
        self.paused_until = self.paused_until.max(stated_wait.map(|wait| now + wait));

        let rejection_latency =
            (took * 3 / 2 + Duration::from_millis(5)).min(Duration::from_secs(1));
        let others = self.in_flight - 1;
        let mut throttle = match self.throttle.take() {
            // It had left before the gateway slowed down, and only shows how many were too many.
            Some(mut throttle) if start.number < throttle.probe => {
                throttle.rejection_latency = throttle.rejection_latency.min(rejection_latency);
                if start.number < throttle.first_probe {
                    throttle.ceiling = throttle.ceiling.and_then(ConcurrencyCeiling::less_one);
                }
                self.throttle = Some(throttle);
                return;
            }
            Some(mut throttle) if start.number == throttle.probe => {
                let was_full = |it: &ConcurrencyCeiling| start.others_in_flight >= it.calls;
                throttle.ceiling =
                    throttle.ceiling.filter(was_full).map(|it| it.confirmed(stated_wait));
                throttle
            }
            earlier => Throttle {
                first_probe: self.starts,
                ..Throttle::after(earlier.as_ref(), start, others, stated_wait, now)
            },
        };

        throttle.rejection_latency = rejection_latency;
        throttle.slow_down(self.starts, stated_wait, now);
        self.throttle = Some(throttle);
    }
}

impl Throttle {
    /// Starts a new run, at the first 429 since a call was accepted.
    fn after(
        earlier: Option<&Self>,
        start: AttemptStart,
        others_in_flight: u32,
        stated_wait: Option<Duration>,
        now: Instant,
    ) -> Self {
        let accepted = saturating_u32(start.number - earlier.map_or(0, |it| it.probe));
        let is_same = |earlier: &ConcurrencyCeiling| start.others_in_flight == earlier.calls;
        let ceiling = match earlier.and_then(|it| it.ceiling).filter(is_same) {
            Some(earlier) => {
                ConcurrencyCeiling { calls: others_in_flight, ..earlier.confirmed(stated_wait) }
            }
            None => ConcurrencyCeiling { calls: others_in_flight, ..ConcurrencyCeiling::default() },
        };

        Self {
            first_rejection: now,
            last_rejection: now,
            accepted_before: accepted,
            earlier_run: earlier
                .map_or(Duration::ZERO, |it| it.last_rejection - it.first_rejection),
            earlier_spacing: earlier.map_or(Duration::ZERO, |it| it.spacing_after(accepted)),
            probe: start.number,
            first_probe: start.number,
            window: match earlier {
                Some(earlier) => earlier.window_after(accepted) * WINDOW_SHRINKS,
                None => f64::from(accepted.min(200)) / 8.0,
            },
            next_start: now,
            spacing: Duration::ZERO,
            rejection_latency: Duration::ZERO,
            ceiling: Some(ceiling).filter(|it| it.calls > 0),
        }
    }

    /// Pauses, and makes the attempt with the number `probe` the next to go.
    fn slow_down(&mut self, probe: u64, stated_wait: Option<Duration>, now: Instant) {
        let age = now - self.first_rejection;
        // What the limit seems to allow. One long run must not make the pace a crawl, though.
        let measured = age / self.accepted_before.max(1);
        let most = self.earlier_spacing * 4 + Duration::from_millis(50);
        let least = self.earlier_spacing.mul_f64(SPACING_GROWS);
        self.spacing = measured.clamp(least, most).min(MAX_SPACING);

        let mut pause = self.spacing / 2;
        if !age.is_zero() {
            // A limit that counts in windows of time stays shut about as long as it did before.
            let expected = self.earlier_run.mul_f64(0.9).saturating_sub(age);
            pause = pause
                .max(self.rejection_latency)
                .max((age / 3).max(expected).clamp(MIN_PAUSE, MAX_PAUSE));
        }
        // A stated wait of a second or more is no guess.
        let pause = stated_wait.filter(|wait| wait.as_secs() > 0).unwrap_or(pause);

        self.probe = probe;
        self.last_rejection = now;
        self.next_start = now + pause;
    }

    fn spacing_after(&self, accepted: u32) -> Duration {
        self.spacing.mul_f64(SPACING_SHRINKS.powf(accepted.into()))
    }

    fn window_after(&self, accepted: u32) -> f64 {
        self.window.max(1.0) + f64::from(accepted) * WINDOW_GROWS_BY
    }

    /// The time from this `start` to the next. After a second 429 in a row, the probe goes alone.
    fn gap_after(&self, start: AttemptStart) -> Duration {
        let accepted = saturating_u32(start.number - self.probe);
        let is_alone = accepted == 0 && self.probe != self.first_probe;
        let window = if is_alone { 1.0 } else { self.window_after(accepted) };
        self.spacing_after(accepted).max(self.rejection_latency.div_f64(window))
    }

    /// When the ceiling will have risen above the calls `in_flight`.
    fn has_room_at(&self, in_flight: u32, starts: u64) -> Instant {
        let Some(ceiling) = self.ceiling.filter(|it| in_flight >= it.calls && !it.hold.is_zero())
        else {
            return self.last_rejection;
        };

        let has_turned_over = starts - self.probe >= 2 * u64::from(ceiling.calls) + 4;
        let hold =
            if has_turned_over { ceiling.short_hold.min(ceiling.hold) } else { ceiling.hold };
        let doublings = (f64::from(in_flight + 1) / f64::from(ceiling.calls)).log2();
        self.last_rejection + hold + Duration::from_secs_f64(doublings)
    }
}

impl ConcurrencyCeiling {
    fn less_one(self) -> Option<Self> {
        (self.calls > 1).then_some(Self { calls: self.calls - 1, ..self })
    }

    /// Lengthens the hold after a further 429, since each try above the ceiling costs the `stated`
    /// pause again.
    fn confirmed(self, stated_wait: Option<Duration>) -> Self {
        let for_pause = (stated_wait.unwrap_or_default() * 5).min(MAX_HOLD);
        let hold = (self.hold * 4).clamp(for_pause.max(FIRST_HOLD), MAX_HOLD);

        Self { hold, short_hold: for_pause.max(MIN_SHORT_HOLD), ..self }
    }
}

fn saturating_u32(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
