//! The state of `steadygate run`, where the gateway serves one agent and puts all its calls in one session.

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use subtle::ConstantTimeEq;

use super::request_url::RequestUrl;
use crate::ledger::{Outcome, Record, StoppingBudget, Tags};
use crate::money::Usd;
use crate::rules::RuleOptions;
use crate::wire::{ErrorReply, RetryAdvice};

/// One `steadygate run`: its session, its settings, and a summary of its calls so far.
#[derive(Debug)]
pub struct AgentRun {
    pub session: String,
    pub tags: Tags,
    pub rules: RuleOptions,
    /// The secret in the agent's base URL, which authenticates its calls.
    token: String,
    summary: Mutex<RunSummary>,
}

/// Proof that a request's URL carried the run's token.
pub struct RunToken {
    /// Which of the upstreams in its own settings the agent meant.
    pub extra_base: Option<usize>,
}

/// What has happened in this run, whatever its session did before.
#[derive(Clone, Debug, Default)]
pub struct RunSummary {
    pub calls: usize,
    /// Failed attempts of calls that were answered after all.
    pub absorbed_failures: usize,
    /// What its budget was charged for calls without a price.
    pub stand_in_usd: Usd,
    /// The code of the last refusal by a budget or a loop, and its time, unless a later call was answered.
    pub refusal: Option<(String, Timestamp)>,
    /// The budget behind the last refusal by one.
    pub stopped_by: Option<StoppingBudget>,
    last_failed: bool,
    /// What the gateway last said to a request that left no record.
    pub early_refusal: Option<String>,
}

/// How a run ended, as far as the gateway could see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    Ok,
    BudgetExceeded,
    LoopDetected,
    UpstreamFailed,
    NoCalls,
}

impl AgentRun {
    pub fn new(session: String, tags: Tags, rules: RuleOptions, token: String) -> Self {
        Self { session, tags, rules, token, summary: Mutex::default() }
    }

    /// `Some` for a call below `/s/{token}`, and with an upstream's index for one below
    /// `/s/{token}.{index}`.
    pub fn check_token(&self, url: &RequestUrl) -> Option<RunToken> {
        let prefix = url.session.as_deref()?;
        let (token, extra_base) = prefix.split_once('.').unwrap_or((prefix, ""));
        bool::from(token.as_bytes().ct_eq(self.token.as_bytes()))
            .then(|| RunToken { extra_base: extra_base.parse().ok() })
    }

    pub fn summary(&self) -> RunSummary {
        self.summary.lock().clone()
    }

    pub(super) fn add_record(&self, record: &Record) {
        self.summary.lock().add(record);
    }

    /// Notes a refusal that ends the run. A retryable one is due to a slow or silent upstream, and is
    /// ignored.
    pub(super) fn note_final_refusal(&self, refusal: &ErrorReply) {
        if let Some(code) =
            refusal.code.as_str().filter(|_| matches!(refusal.advice, RetryAdvice::Stop))
        {
            self.summary.lock().refusal = Some((code.to_owned(), Timestamp::now()));
        }
    }

    /// Notes the refusal of a request that leaves no record.
    pub fn note_early_refusal(&self, code: Option<&str>) {
        self.summary.lock().early_refusal = code.map(str::to_owned);
    }
}

impl RunSummary {
    /// Adds a call that another gateway has served, and so has told of no refusal but by its record.
    pub fn add_stored(&mut self, record: &Record) {
        self.add(record);
        if let Some(code) = record
            .refusal
            .clone()
            .filter(|code| code != Record::BUDGET_BUSY && !record.was_rejected())
        {
            self.refusal = Some((code, record.ended_at));
        }
    }

    fn add(&mut self, record: &Record) {
        self.calls += 1;
        self.stand_in_usd += record.stand_in_usd;
        if record.first_token_ms.is_some() {
            self.absorbed_failures += record.absorbed_failures();
        }

        self.stopped_by = record.stopped_by.clone().or(self.stopped_by.take());

        match record.outcome {
            Outcome::Ok => {
                self.refusal.take_if(|(_, refused_at)| record.started_at > *refused_at);
                self.last_failed = false;
            }
            Outcome::Failed | Outcome::Broken | Outcome::Refused => self.last_failed = true,
            // The agent gave up on a call whose attempts were failing.
            Outcome::Abandoned | Outcome::Interrupted | Outcome::Running => {
                let has_failed = record.attempts.iter().any(|attempt| attempt.failure.is_some());
                self.last_failed |= has_failed && record.first_token_ms.is_none();
            }
        }
    }

    pub fn outcome(&self) -> RunOutcome {
        match self {
            Self { calls: 0, .. } => RunOutcome::NoCalls,
            Self { refusal: Some((code, _)), .. } if code == Record::LOOP_DETECTED => {
                RunOutcome::LoopDetected
            }
            Self { refusal: Some(_), .. } => RunOutcome::BudgetExceeded,
            Self { last_failed: true, .. } => RunOutcome::UpstreamFailed,
            _ => RunOutcome::Ok,
        }
    }
}
