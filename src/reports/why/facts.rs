//! What a session's sums and records say of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::time::TimeSpent;
use crate::ledger::{
    AttemptRecord, CacheMissCause, Ending, FailureRecord, Record, SessionSummary, SpendReport,
    Totals, sum_if_known,
};
use crate::money::Usd;

/// All that a session's story is told from.
#[derive(Debug, Serialize)]
pub struct SessionFacts {
    #[serde(flatten)]
    pub session: SessionSummary,
    pub running_requests: u64,
    /// The dearest first.
    pub models: Vec<ModelSpend>,
    /// What follows is from this many of its latest calls.
    pub records_read: u64,
    /// The call that it ended on.
    pub last_call: Option<Record>,
    pub error: Option<LastError>,
    pub time: Option<TimeSpent>,
    pub rescued_requests: u64,
    pub largest_prompt_tokens: u64,
    /// The dearest first.
    pub cache_miss_causes: Vec<MissSummary>,
    /// By rule.
    pub notes: BTreeMap<String, NoteCounts>,
}

/// One model's part in a session's totals.
#[derive(Debug, Serialize)]
pub struct ModelSpend {
    pub model: String,
    #[serde(flatten)]
    pub totals: Totals,
}

/// The last failure of the call that a session ended on, if that call had no whole answer.
#[derive(Debug, Serialize)]
pub struct LastError {
    pub upstream: String,
    pub status: Option<u16>,
    #[serde(flatten)]
    pub failure: FailureRecord,
    #[serde(skip)]
    pub attempt: AttemptRecord,
}

/// A session's cache misses of one cause.
#[derive(Debug, Serialize)]
pub struct MissSummary {
    pub cause: CacheMissCause,
    pub requests: u64,
    /// Of those whose models have known rates. `None` if none has.
    pub extra_usd: Option<Usd>,
}

/// In how many calls a rule fired, by what became of its note.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct NoteCounts {
    pub injected: u64,
    pub observed: u64,
    pub withheld: u64,
}

impl SessionFacts {
    /// `records` has the newest first.
    pub fn gather(
        session: SessionSummary,
        records: &[Record],
        running: usize,
        by_model: SpendReport,
    ) -> Self {
        let model =
            |(labels, totals): (Vec<String>, Totals)| ModelSpend { model: labels.concat(), totals };
        let mut models: Vec<ModelSpend> = by_model.rows.into_iter().map(model).collect();
        models.sort_by_key(|it| Reverse(it.totals.cost()));

        let last_call = records.iter().find(|it| Some(it.ending()) == session.ending);
        let failed = last_call.filter(|it| it.ending() != Ending::Answered);
        Self {
            running_requests: running as u64,
            models,
            records_read: records.len() as u64,
            last_call: last_call.cloned(),
            error: failed.and_then(LastError::of),
            time: TimeSpent::of(records),
            rescued_requests: records.iter().filter(|it| it.was_rescued()).count() as u64,
            largest_prompt_tokens: records.iter().map(|it| it.tokens.prompt()).max().unwrap_or(0),
            cache_miss_causes: sum_misses(records),
            notes: count_notes(records),
            session,
        }
    }

    /// Whether some of its calls were pruned, or are too far back.
    pub fn is_partial(&self) -> bool {
        self.records_read < self.session.totals.requests
    }
}

impl LastError {
    fn of(record: &Record) -> Option<Self> {
        let attempt = record.attempts.iter().rfind(|it| it.failure.is_some())?;
        Some(Self {
            upstream: attempt.upstream.clone(),
            status: attempt.status,
            failure: attempt.failure.clone()?,
            attempt: attempt.clone(),
        })
    }
}

fn sum_misses(records: &[Record]) -> Vec<MissSummary> {
    let mut extras = BTreeMap::<CacheMissCause, Vec<Option<Usd>>>::new();
    for miss in records.iter().filter_map(|record| record.cache_miss) {
        extras.entry(miss.cause).or_default().push(miss.extra_usd);
    }

    let summary = |(cause, extras): (_, Vec<Option<Usd>>)| {
        let unpriced = extras.iter().filter(|extra| extra.is_none()).count() as u64;
        let extra_usd = sum_if_known(extras.iter().flatten().copied().sum(), unpriced);
        MissSummary { cause, requests: extras.len() as u64, extra_usd }
    };
    let mut summaries: Vec<MissSummary> = extras.into_iter().map(summary).collect();
    summaries.sort_by_key(|it| Reverse((it.extra_usd, it.requests)));
    summaries
}

fn count_notes(records: &[Record]) -> BTreeMap<String, NoteCounts> {
    let mut notes = BTreeMap::<String, NoteCounts>::new();
    for record in records.iter().filter(|it| it.refusal.is_none()) {
        for rule in &record.rules {
            notes.entry(rule.clone()).or_default().injected += 1;
        }
        for rule in &record.observed_rules {
            notes.entry(rule.clone()).or_default().observed += 1;
        }
        for rule in &record.withheld_rules {
            notes.entry(rule.clone()).or_default().withheld += 1;
        }
    }
    notes
}
