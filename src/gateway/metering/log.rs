//! The line that a call leaves in the log. Like its record, it holds no prompt, answer or credential.

use crate::ledger::Record;
use crate::money::Usd;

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
        requested_model = record.requested_model,
        session = record.session.id,
        key = record.key,
        upstream = Some(&record.upstream).filter(|name| !name.is_empty()),
        repairs = (!record.repairs.is_empty()).then(|| display(record.repairs.join(","))),
        attempts = record.attempts.len(),
        rules = (!record.rules.is_empty()).then(|| display(record.rules.join(","))),
        input = record.tokens.prompt(),
        output = record.tokens.output,
        %cost,
        estimated = record.estimated.then_some(true),
        because = record.estimated_because.map(|reason| display(<&str>::from(reason))),
        possibly_billed = possibly_billed.map(display),
        cache_miss = record.cache_miss.map(|miss| display(<&str>::from(miss.cause))),
        queued_ms = Some(record.queued_ms).filter(|ms| *ms > 0),
        ms = record.duration_ms(),
        "{}",
        <&str>::from(record.outcome),
    );
}
