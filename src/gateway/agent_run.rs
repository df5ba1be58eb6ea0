//! A gateway that is one agent's own: all its calls go to one session, and are watched.

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use subtle::ConstantTimeEq;

use super::request_url::RequestUrl;
use crate::ledger::{Outcome, Record, Tags};
use crate::money::Usd;
use crate::rules::RuleOptions;
use crate::wire::{ErrorReply, RetryAdvice};

#[derive(Debug)]
pub struct AgentRun {
    pub session: String,
    pub tags: Tags,
    pub rules: RuleOptions,
    pass: String,
    summary: Mutex<RunSummary>,
}

pub struct RunToken {
    pub detour: Option<usize>,
}

/// What has happened in this run, whatever its session did before.
#[derive(Clone, Debug, Default)]
pub struct RunSummary {
    pub calls: usize,
    /// Failed attempts of calls that were answered after all.
    pub absorbed: usize,
    /// What its budget was charged for calls without a price.
    pub stand_in_usd: Usd,
    /// The code of a budget's last refusal and its time, unless a later call was answered.
    pub refusal: Option<(String, Timestamp)>,
    last_failed: bool,
    /// What the gateway last said to a request that left no record.
    pub turned_away: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    Ok,
    BudgetExceeded,
    UpstreamFailed,
    NoCalls,
}

impl AgentRun {
    pub fn new(session: String, tags: Tags, rules: RuleOptions, pass: String) -> Self {
        Self { session, tags, rules, pass, summary: Mutex::default() }
    }

    /// `Some` for a call below `/s/{pass}`, and with the detour's index for one below `/s/{pass}.{index}`.
    pub(super) fn read_pass(&self, route: &RequestUrl) -> Option<RunToken> {
        let prefix = route.session.as_deref()?;
        let (pass, detour) = prefix.split_once('.').unwrap_or((prefix, ""));
        bool::from(pass.as_bytes().ct_eq(self.pass.as_bytes()))
            .then(|| RunToken { detour: detour.parse().ok() })
    }

    pub fn summary(&self) -> RunSummary {
        self.summary.lock().clone()
    }

    pub(super) fn count(&self, record: &Record) {
        let mut story = self.summary.lock();
        story.calls += 1;
        story.stand_in_usd += record.stand_in_usd;
        if record.first_token_ms.is_some() {
            story.absorbed += record.absorbed_failures();
        }
        match record.outcome {
            Outcome::Ok => {
                story.refusal.take_if(|(_, refused_at)| record.started_at > *refused_at);
                story.last_failed = false;
            }
            Outcome::Failed | Outcome::Broken | Outcome::Refused => story.last_failed = true,
            // The agent gave up on a call whose attempts were failing.
            Outcome::Abandoned | Outcome::Interrupted | Outcome::Running => {
                let has_failed = record.attempts.iter().any(|attempt| attempt.failure.is_some());
                story.last_failed |= has_failed && record.first_token_ms.is_none();
            }
        }
    }

    /// A refusal that will pass stands for a slow or silent upstream, and is not the budget's doing.
    pub(super) fn refused(&self, refusal: &ErrorReply) {
        if let Some(code) =
            refusal.code.as_str().filter(|_| matches!(refusal.advice, RetryAdvice::Stop))
        {
            self.summary.lock().refusal = Some((code.to_owned(), Timestamp::now()));
        }
    }

    pub(super) fn turned_away(&self, refusal: &ErrorReply) {
        self.summary.lock().turned_away = refusal.code.as_str().map(str::to_owned);
    }
}

impl RunSummary {
    pub fn ending(&self) -> RunOutcome {
        match self {
            Self { calls: 0, .. } => RunOutcome::NoCalls,
            Self { refusal: Some(_), .. } => RunOutcome::BudgetExceeded,
            Self { last_failed: true, .. } => RunOutcome::UpstreamFailed,
            _ => RunOutcome::Ok,
        }
    }
}
