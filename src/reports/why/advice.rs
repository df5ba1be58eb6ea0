//! What to do about a session's trouble.

use super::facts::{LastError, SessionFacts};
use crate::ledger::{BudgetKind, CacheMissCause, Ending, Record, Trouble};
use crate::text::in_url;

/// For a rejection that only its message explains.
pub const CAPTURE_ADVICE: &str = "The upstream's message is not kept. It is often about too long a \
    prompt, or too little credit. To read it, run again with `--capture failed` or [capture].";

/// One sentence or two for each thing that needs doing, the most pressing first.
pub fn next_steps(facts: &SessionFacts) -> Vec<String> {
    let session = &facts.session;
    let step = |trouble: &Trouble| {
        match trouble {
        Trouble::StoppedByBudget => Some(past_budget(facts)),
        Trouble::LastCallRejected => Some(past_rejection(facts)),
        Trouble::LastCallFailed => Some(past_failure(facts).to_owned()),
        Trouble::Looped if session.ending == Some(Ending::Loop) => {
            Some("See why the tool call gets nowhere, and send the agent a message: that lifts the stop.".to_owned())
        }
        Trouble::Looped => Some(
            "See why the tool call got nowhere. `stop_after` under [rules.loop] ends such a run early.".to_owned(),
        ),
        Trouble::LostCalls => (session.ending != Some(Ending::Failed)).then(|| {
            "If lost calls broke off in mid-answer, `retry.commit = \"complete\"` lets them be retried.".to_owned()
        }),
        Trouble::AbandonedCalls => Some(
            "Unless somebody interrupted the agent, it gave up waiting: check the upstream, or raise the agent's timeout.".to_owned(),
        ),
        Trouble::Finding => Some("Check the agent's work before you rely on what it says.".to_owned()),
        Trouble::PoorCache => facts.cache_miss_causes.first().map(|it| for_cache(it.cause).to_owned()),
    }
    };

    let mut steps: Vec<String> = session.trouble.iter().filter_map(step).collect();
    if session.totals.unpriced_requests > 0 {
        steps.push(
            "To know what its calls cost, give their model a price under [prices], and run `steadygate reprice`.".to_owned(),
        );
    }
    steps
}

fn past_budget(facts: &SessionFacts) -> String {
    let session = &facts.session;
    let call = facts.last_call.as_ref();
    match call.and_then(|call| call.refusal.as_deref()) {
        Some(Record::MODEL_UNPRICED) => return "Give the model a price under [prices].".to_owned(),
        Some(Record::ROUTE_NOT_METERED) => {
            return "Call that route in a session, and with a key, that has no cap.".to_owned();
        }
        _ => {}
    }

    let raise_cap = format!(
        "raise the cap on the session's page, or by PUT /admin/api/sessions/{}/budget?owner={}",
        in_url(&session.id),
        in_url(&session.owner)
    );
    let Some(stopped_by) = call.and_then(|call| call.stopped_by.as_ref()) else {
        return format!(
            "To go on, {raise_cap}. A key's budget is raised with `steadygate keys update`."
        );
    };

    let is_raised = session.budget_usd.is_none_or(|cap| cap > stopped_by.cap_usd);
    if let Some((subject, until)) = stopped_by.subject(&session.owner).zip(stopped_by.until) {
        return format!("To go on, wait until {until}, or run `{}`.", subject.raise_command());
    }
    match stopped_by.budget {
        BudgetKind::Header if is_raised => {
            "The cap has since been raised. Raise the header too, or the next call will lower the cap again.".to_owned()
        }
        BudgetKind::Header => format!("To go on, raise the header, and also {raise_cap}."),
        _ if is_raised => {
            "The cap has since been raised, so the agent can go on.".to_owned()
        }
        BudgetKind::Run => format!(
            "To go on, start again with `steadygate run --session {} --budget USD`.",
            shell_words::quote(&session.id)
        ),
        _ => format!("To go on, {raise_cap}."),
    }
}

fn past_rejection(facts: &SessionFacts) -> String {
    let Some(LastError { status, failure, .. }) = &facts.error else {
        return "Read the error that the agent was given: it names what must change.".to_owned();
    };

    let code = failure.code.as_deref().unwrap_or_default();
    let is_about = |words: &[&str]| words.iter().any(|word| code.contains(word));
    let step = match (status, &failure.param) {
        _ if is_about(&["context_length", "too_large", "too_long"]) => {
            "The prompt is too long for the model: have the agent compact sooner, or use a model with more room."
        }
        _ if *status == Some(402) || is_about(&["quota", "billing", "credit", "budget"]) => {
            "The account at the upstream is out of credit or quota: add to it."
        }
        (Some(401 | 403), _) => "Check the key that the upstream is sent, and what it may use.",
        (Some(404), _) => "Check the model's name, and the upstream's URL.",
        (_, Some(param)) => return format!("Correct `{param}` in the agent's request."),
        _ => CAPTURE_ADVICE,
    };
    step.to_owned()
}

fn past_failure(facts: &SessionFacts) -> &'static str {
    let has_begun = facts.last_call.as_ref().is_some_and(|call| call.first_token_ms.is_some());
    if facts.session.ending == Some(Ending::Interrupted) {
        "Run the agent again. `timeouts.shutdown` says how long a stopping gateway waits for calls."
    } else if has_begun {
        "Run the agent again. With `retry.commit = \"complete\"`, an answer that breaks off is retried unseen."
    } else {
        "Run the agent again once the upstream is back. A second upstream, or a longer `retry.deadline`, would outlast such a failure."
    }
}

fn for_cache(cause: CacheMissCause) -> &'static str {
    match cause {
        CacheMissCause::System => {
            "Keep the system prompt the same from call to call: move times and counters into the last message."
        }
        CacheMissCause::Tools => "Offer the same tools, in the same order, on every call.",
        CacheMissCause::History => "Only add to the history, or trim it seldom and in large steps.",
        CacheMissCause::Model => {
            "Keep a conversation on one model, since each has a cache of its own."
        }
        CacheMissCause::Upstream => {
            "See why calls moved between upstreams, since each has a cache of its own."
        }
        CacheMissCause::Expired => {
            "Pauses outlasted the cache: ask the provider for a longer one, or shorten the slow tools."
        }
        CacheMissCause::Unknown => {
            "Check that the agent asks for caching, and that the upstream keeps a conversation on one provider."
        }
    }
}
