//! The errors with which a budget or a loop stops a call.

use http::StatusCode;

use crate::budget::OverBudget;
use crate::ledger::{BudgetKind, BudgetScope, BudgetSubject, Record, StoppingBudget};
use crate::money::Usd;
use crate::text::in_url;
use crate::upstream::PriceListError;
use crate::wire::{ErrorReply, RetryAdvice};

/// The error for a call that does not fit under a cap. `asked_cap` is the one in the request's own
/// header, which would undo a raise.
pub fn over_budget(over: &OverBudget, asked_cap: Option<Usd>, is_run: bool) -> ErrorReply {
    let OverBudget { scope, cap, spend, further_answers } = over;
    let (name, remedy) = match scope {
        BudgetScope::Periodic { subject, period, bounds } => (
            format!("{subject}, in {} (UTC),", period.name(bounds.0)),
            format!("wait until {}, or run `{}`", bounds.1, subject.raise_command()),
        ),
        BudgetScope::Session { id, .. } if is_run => (
            format!("session {id}"),
            format!(
                "start again with `steadygate run --session {} --budget USD`",
                shell_words::quote(id)
            ),
        ),
        BudgetScope::Session { id, owner } => {
            let [path, owner] = [id, owner].map(|text| in_url(text));
            let is_header_spent = asked_cap.is_some_and(|asked| asked <= *cap.max(spend));
            let header =
                if is_header_spent { ", and raise x-steadygate-budget-usd too" } else { "" };
            let put = format!("PUT /admin/api/sessions/{path}/budget?owner={owner}");
            (
                format!("session {id}"),
                format!(r#"raise the cap by {put} with {{"usd": "USD"}}{header}"#),
            )
        }
    };

    if !over.is_final() {
        let message = format!(
            "{name} has spent ${spend} of ${cap}, and calls in flight have reserved the rest for longer \
            than retry.deadline. Try again, or {remedy}."
        );
        return ErrorReply::transient(StatusCode::TOO_MANY_REQUESTS, Record::BUDGET_BUSY, message);
    }

    // Some agents decide by words whether to retry, and stop at "out of budget".
    let spent = format!("out of budget: {name} has spent ${spend} of ${cap}");
    let message = if spend < cap {
        format!(
            "{spent}, and this call asks for several answers, which may cost ${further_answers} more \
            than one. Ask for fewer or shorter ones, or {remedy}."
        )
    } else {
        format!("{spent}. To go on, {remedy}.")
    };
    final_refusal(Record::BUDGET_EXCEEDED, &message)
}

/// What the record keeps of the budget behind [`over_budget`].
pub fn stopping_budget(over: &OverBudget, asked_cap: Option<Usd>, is_run: bool) -> StoppingBudget {
    let of_kind = |budget| StoppingBudget { budget, tag: None, cap_usd: over.cap, until: None };
    match &over.scope {
        BudgetScope::Periodic { subject: BudgetSubject::Key(_), bounds, .. } => {
            StoppingBudget { until: Some(bounds.1), ..of_kind(BudgetKind::Key) }
        }
        BudgetScope::Periodic { subject: BudgetSubject::Tag(tag), bounds, .. } => StoppingBudget {
            tag: Some(tag.clone()),
            until: Some(bounds.1),
            ..of_kind(BudgetKind::Tag)
        },
        BudgetScope::Session { .. } if asked_cap == Some(over.cap) => of_kind(BudgetKind::Header),
        BudgetScope::Session { .. } if is_run => of_kind(BudgetKind::Run),
        BudgetScope::Session { .. } => of_kind(BudgetKind::Session),
    }
}

/// The error for a call whose last tool call has been made `times` running.
pub fn looping(times: usize) -> ErrorReply {
    // Without the count if it is long, since agents retry on what looks like a status.
    let times = if times < 100 { times.to_string() } else { "many".to_owned() };
    let message = format!(
        "loop detected: the same tool call has given the same result {times} times running, so the \
        agent is out of budget for repeats (rules.loop.stop_after). To go on, send it a message."
    );
    final_refusal(Record::LOOP_DETECTED, &message)
}

pub fn not_metered() -> ErrorReply {
    let message = "a budget applies, and what this route costs cannot be metered, so it would be \
        out of budget unseen. Send the call in a session, and with a key and tags, that have no cap.";
    final_refusal(Record::ROUTE_NOT_METERED, message)
}

pub fn unpriced(model: &str, last_error: Option<PriceListError>) -> ErrorReply {
    let cause = format!("a budget applies, and the model {model:?} has no price");
    let remedy = format!("give it one under [prices.{model:?}] in the configuration file");
    match last_error {
        Some(PriceListError::Unreachable) => {
            let message =
                format!("{cause} until the upstream's price list arrives. Try again, or {remedy}.");
            ErrorReply::transient(StatusCode::SERVICE_UNAVAILABLE, Record::MODEL_UNPRICED, message)
        }
        Some(PriceListError::Denied) => final_refusal(
            Record::MODEL_UNPRICED,
            &format!(
                "{cause}, since the upstream refused this key its price list. Check the key, or {remedy}."
            ),
        ),
        Some(PriceListError::Absent) | None => {
            final_refusal(Record::MODEL_UNPRICED, &format!("{cause}. To go on, {remedy}."))
        }
    }
}

fn final_refusal(code: &str, message: &str) -> ErrorReply {
    ErrorReply::new(StatusCode::PAYMENT_REQUIRED, code, message).with_advice(RetryAdvice::Stop)
}
