//! Agents that never retry, the real loop and health, and an upstream that is a function of time.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use crate::alerts::Alerts;
use crate::upstream::failure::{Cause, Rejection};
use crate::upstream::retry::{
    self, Attempt, AttemptObserver, Attempter, FailedAttempt, Repeatable, RetryContext,
};
use crate::upstream::routing::{Router, RoutingNeeds, Target, Upstream};
use crate::upstream::settings::{RetrySettings, UpstreamSettings};
use crate::wire::Endpoint;

/// What the simulated upstream does with an attempt.
pub enum SimulatedReply {
    /// Its first token comes after a tenth of this time, and its end after all of it.
    Answer(Duration),
    Fail(Cause),
    FailAfter(Duration, Cause),
    Stall,
}

/// What the simulated upstream can see when an attempt arrives.
pub struct Arrival<'w> {
    pub now: Duration,
    pub agent: usize,
    /// Answers that are under way.
    pub in_flight: usize,
    /// The arrival time of each attempt that it has accepted.
    pub accepted: &'w [Duration],
}

/// The record of a simulation's attempts and calls.
#[derive(Debug, Default)]
pub struct SimulationLog {
    /// Each attempt's time and agent.
    pub attempts: Vec<(Duration, usize)>,
    pub accepted: Vec<Duration>,
    pub most_in_flight: usize,
    /// Each call's start and end, and whether it was answered.
    pub calls: Vec<(Duration, Duration, bool)>,
    in_flight: usize,
}

/// A simulated upstream, and the agents that call it through the real retry loop.
pub struct Simulator {
    router: Router,
    retry: RetrySettings,
    started: Instant,
    round_trip: Duration,
    upstream: Box<dyn Fn(&Arrival<'_>) -> SimulatedReply + Send + Sync>,
    log: Mutex<SimulationLog>,
}

pub fn status(status: u16, retry_after: Option<Duration>) -> SimulatedReply {
    let mut rejection =
        Rejection::read(StatusCode::from_u16(status).unwrap(), &mut HeaderMap::new(), b"");
    rejection.wait = retry_after;
    SimulatedReply::Fail(Cause::Status(rejection))
}

impl Simulator {
    /// `settings` are further keys of the upstream's table.
    pub fn new(
        settings: &str,
        round_trip: Duration,
        upstream: impl Fn(&Arrival<'_>) -> SimulatedReply + Send + Sync + 'static,
    ) -> Arc<Self> {
        fastrand::seed(1);
        let settings: UpstreamSettings =
            toml::from_str(&format!("url = 'http://localhost'\n{settings}")).unwrap();
        let known = Upstream::new(&settings, &Alerts::default()).unwrap();
        known.health.note_answer();

        Arc::new(Self {
            router: Router::new(vec![known.into()]),
            retry: RetrySettings::default(),
            started: Instant::now(),
            round_trip,
            upstream: Box::new(upstream),
            log: Mutex::default(),
        })
    }

    /// All the agents start at once, and each makes its calls in turn until one fails.
    pub async fn run(self: &Arc<Self>, agents: usize, calls: usize) -> SimulationLog {
        let run = |agent| {
            let simulator = Arc::clone(self);
            tokio::spawn(async move {
                for _ in 0..calls {
                    if !simulator.call(agent).await {
                        break;
                    }
                }
            })
        };
        join_all((0..agents).map(run)).await.into_iter().for_each(Result::unwrap);
        std::mem::take(&mut self.log.lock())
    }

    async fn call(&self, agent: usize) -> bool {
        let session = agent.to_string();
        let started = Instant::now();
        let needs = RoutingNeeds {
            fallbacks: &[],
            can_be_translated: false,
            owner: "local",
            credential_hash: [0; 32],
            model: Some("m"),
            runs_model: true,
            dialect: Endpoint::UNKNOWN.dialect,
            dialect_is_guess: false,
            session: Some(&session),
            last_upstream_in_fleet: None,
            continues_at: None,
            extra_base: None,
            unfit_for_own_key: None,
        };

        let call = SimulatedCall { simulator: self, agent };
        let context = RetryContext {
            id: "",
            plan: &self.router.plan(needs).unwrap(),
            retry: &self.retry,
            max_queued: usize::MAX,
            clients_headers: &HeaderMap::new(),
            attempter: &call,
            observer: &call,
            started,
        };

        let answered = retry::run(&context, None).await;
        if let Ok(answered) = &answered {
            sleep(answered.answer.rest).await;
        }

        let ended = (started - self.started, self.started.elapsed(), answered.is_ok());
        drop(answered);
        self.log.lock().calls.push(ended);
        ended.2
    }
}

/// One call of one agent, as both attempter and observer.
struct SimulatedCall<'w> {
    simulator: &'w Simulator,
    agent: usize,
}

/// An answer that counts as in flight until it is dropped.
struct SimulatedAnswer<'w> {
    simulator: &'w Simulator,
    rest: Duration,
}

impl Drop for SimulatedAnswer<'_> {
    fn drop(&mut self) {
        self.simulator.log.lock().in_flight -= 1;
    }
}

impl<'w> Attempter for SimulatedCall<'w> {
    type Answer = SimulatedAnswer<'w>;

    async fn attempt(
        &self,
        attempt: &Attempt<'_>,
    ) -> Result<SimulatedAnswer<'w>, Box<FailedAttempt>> {
        let simulator = self.simulator;
        let reply = {
            let mut log = simulator.log.lock();
            let now = simulator.started.elapsed();
            let arrival = Arrival {
                now,
                agent: self.agent,
                in_flight: log.in_flight,
                accepted: &log.accepted,
            };
            let reply = (simulator.upstream)(&arrival);
            log.attempts.push((now, self.agent));
            if let SimulatedReply::Answer(_) = reply {
                log.accepted.push(now);
                log.in_flight += 1;
                log.most_in_flight = log.most_in_flight.max(log.in_flight);
            }
            reply
        };

        let (delay, cause) = match reply {
            SimulatedReply::Answer(time) => {
                let first_token = simulator.round_trip.max(time / 10);
                let answer = SimulatedAnswer { simulator, rest: time.saturating_sub(first_token) };
                sleep(first_token).await;
                attempt.note_first_byte();
                return Ok(answer);
            }
            SimulatedReply::Fail(cause) => (simulator.round_trip, cause),
            SimulatedReply::FailAfter(delay, cause) => (delay, cause),
            SimulatedReply::Stall => (Duration::from_mins(30), Cause::FirstTokenTimeout),
        };
        sleep(delay).await;
        Err(attempt.failed(cause))
    }

    fn repeatable(&self) -> Repeatable {
        Repeatable::Always
    }

    fn is_streamed(&self) -> bool {
        true
    }
}

impl AttemptObserver for SimulatedCall<'_> {
    fn started(&self, _: &Target) {}
}

impl SimulationLog {
    pub fn failed_calls(&self) -> usize {
        self.calls.iter().filter(|(_, _, was_answered)| !was_answered).count()
    }

    pub fn took(&self) -> Duration {
        self.calls.iter().map(|(_, ended, _)| *ended).max().unwrap()
    }

    pub fn failed_attempts(&self) -> usize {
        self.attempts.len() - self.accepted.len()
    }

    pub fn attempts_of(&self, agent: usize) -> usize {
        self.attempts.iter().filter(|(_, by)| *by == agent).count()
    }
}
