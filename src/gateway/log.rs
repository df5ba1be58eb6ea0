//! The lines that calls leave in the log. Like records, they hold no prompt, answer or credential.

use std::time::Duration;

use crate::ledger::Record;
use crate::money::Usd;
use crate::upstream::Failure;

pub fn call(record: &Record) {
    let cost = record.cost_usd.map_or_else(|| "unpriced".to_owned(), |cost| format!("${cost}"));
    let failure = record.attempts.last().and_then(|attempt| attempt.failure.as_ref());
    let possibly_billed = match record.possibly_billed_usd {
        Some(Usd::ZERO) => None,
        Some(amount) => Some(format!("${amount}")),
        None => Some("unpriced".to_owned()),
    };
    tracing::info!(
        id = %record.id,
        status = record.status,
        failure = failure.map(|failure| display(&failure.kind)),
        refusal = record.refusal.as_ref().map(display),
        route = %record.endpoint,
        model = record.model,
        session = record.session.id,
        key = record.key,
        upstream = Some(&record.upstream).filter(|name| !name.is_empty()),
        attempts = record.attempts.len(),
        rules = (!record.rules.is_empty()).then(|| display(record.rules.join(","))),
        input = record.tokens.prompt(),
        output = record.tokens.output,
        %cost,
        estimated = record.estimated.then_some(true),
        possibly_billed = possibly_billed.map(display),
        ms = record.duration_ms(),
        "{}",
        <&str>::from(record.outcome),
    );
}

pub fn retry(
    id: &str,
    upstream: &str,
    attempt: usize,
    failure: &Failure,
    retry_in: Option<Duration>,
) {
    if let Some(wait) = retry_in {
        let wait_ms = u64::try_from(wait.as_millis()).unwrap_or(u64::MAX);
        tracing::warn!(%id, upstream, attempt, wait_ms, "retrying: {failure}");
    }
}
