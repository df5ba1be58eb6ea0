//! A session's facts as plain sentences.

use super::facts::{MissSummary, SessionFacts};
use crate::ledger::{BudgetKind, Ending, Record};
use crate::money::Usd;
use crate::reports::describe;
use crate::reports::words::{brief, cached_share, counted, duration, list, number};

const MAX_MODELS_NAMED: usize = 3;

/// The paragraphs of its story.
pub fn tell(facts: &SessionFacts) -> Vec<String> {
    let paragraphs = [ending(facts), time(facts), money(facts), cache(facts)];
    paragraphs.into_iter().filter(|it| !it.is_empty()).map(|it| it.join(" ")).collect()
}

fn ending(facts: &SessionFacts) -> Vec<String> {
    let session = &facts.session;
    let mut sentences = Vec::new();
    if facts.running_requests > 0 {
        sentences.push(format!(
            "It is still running, with {} in flight.",
            counted(facts.running_requests, "call")
        ));
    }
    sentences.push(last_call(facts));

    let is_last = |ending| u64::from(session.ending == Some(ending));
    let others = [
        (session.lost_requests.saturating_sub(is_last(Ending::Failed)), "lost in spite of retries"),
        (
            session.abandoned_requests.saturating_sub(is_last(Ending::Abandoned)),
            "abandoned by the client",
        ),
        (facts.rescued_requests, "rescued by a retry"),
    ];
    let others = others.into_iter().filter(|(count, _)| *count > 0);
    let others: Vec<String> =
        others.map(|(count, fate)| format!("{} {fate}", counted(count, "call"))).collect();
    if !others.is_empty() {
        sentences.push(format!("On the way it had {}.", list(&others)));
    }

    sentences.extend(describe::findings(session));
    sentences.extend(session.score.map(|score| format!("Its score is {}.", score.value())));
    sentences
}

fn last_call(facts: &SessionFacts) -> String {
    let error = facts.error.as_ref().map(|error| {
        format!(
            "{} at upstream {}",
            describe::failure(&error.attempt, &error.failure),
            error.upstream
        )
    });
    let with_error =
        |lead: &str| error.as_ref().map(|it| format!("{lead}{it}")).unwrap_or_default();
    let call = facts.last_call.as_ref();

    match facts.session.ending {
        None if facts.session.totals.requests == 0 => "No call has ended yet.".to_owned(),
        None => "How it ended is no longer known.".to_owned(),
        Some(Ending::Answered) => "Its last call was answered.".to_owned(),
        Some(Ending::Budget) => stopped_by_budget(call),
        Some(Ending::Loop) => "It was stopped in a loop (loop_detected): the same tool call kept giving the same result.".to_owned(),
        Some(Ending::Rejected) if call.is_some_and(|it| it.refusal.is_some()) => {
            "It ended on a call that could not be translated for the upstream (cannot_translate).".to_owned()
        }
        Some(Ending::Rejected) => format!("It ended on a rejected call{}.", with_error(": ")),
        Some(Ending::Failed) => {
            let how = match call {
                None => "failed".to_owned(),
                Some(call) if call.first_token_ms.is_some() => "broke off in mid-answer".to_owned(),
                Some(call) if call.attempts.is_empty() => "failed while it waited for an upstream".to_owned(),
                Some(call) => format!("failed after {}", counted(call.attempts.len() as u64, "attempt")),
            };
            format!("It ended on a call that {how}{}.", with_error(": "))
        }
        Some(Ending::Abandoned) => {
            let when = call.map(|call| {
                let state = if call.first_token_ms.is_some() { "in mid-answer" } else { "with no answer yet" };
                format!(" after {}, {state}", duration(call.duration_ms()))
            });
            format!("The client abandoned its last call{}{}.", when.unwrap_or_default(), with_error("; an attempt had failed: "))
        }
        Some(Ending::Interrupted) => "The gateway stopped during its last call.".to_owned(),
    }
}

fn stopped_by_budget(call: Option<&Record>) -> String {
    let Some(call) = call else { return "It was stopped by a budget.".to_owned() };
    let budget = call.stopped_by.as_ref().map_or("a budget".to_owned(), |it| {
        let cap = it.cap_usd.brief();
        match it.subject(&call.session.owner) {
            Some(subject) => format!("the budget of {subject}, {cap}"),
            None if it.budget == BudgetKind::Header => format!(
                "the budget of {cap} that its client sets in the header x-steadygate-budget-usd"
            ),
            None => format!("its own budget, a cap of {cap}"),
        }
    });

    match call.refusal.as_deref() {
        Some(Record::BUDGET_BUSY) => {
            format!("Its last call waited too long for {budget}, which other calls had reserved.")
        }
        Some(Record::MODEL_UNPRICED) => {
            format!("It was stopped by a budget, which needs a price for the model {}.", call.model)
        }
        Some(Record::ROUTE_NOT_METERED) => {
            "It was stopped by a budget, which cannot meter the route that it called.".to_owned()
        }
        _ => format!("It was stopped by {budget}."),
    }
}

fn time(facts: &SessionFacts) -> Vec<String> {
    let Some(time) = facts.time else {
        let pruned = "Its records have been pruned, so where its time went is no longer known.";
        return Vec::from_iter(facts.is_partial().then(|| pruned.to_owned()));
    };

    let mut parts = [
        (time.model_ms, "on the model"),
        (time.retries_ms, "on failed attempts and retries"),
        (time.queue_ms, "in the gateway and its queue"),
        (time.agent_ms, "on the agent's own tools or its user"),
    ];
    parts.sort_by_key(|(ms, _)| std::cmp::Reverse(*ms));
    let parts = parts.into_iter().filter(|(ms, _)| *ms > time.total_ms / 200);
    let parts: Vec<String> = parts.map(|(ms, on)| format!("{} {on}", duration(ms))).collect();

    let subject = if facts.is_partial() {
        format!("Its last {}", counted(facts.records_read, "call"))
    } else {
        "It".to_owned()
    };
    let colon = if parts.is_empty() { "" } else { ": " };
    vec![format!("{subject} took {}{colon}{}.", duration(time.total_ms), list(&parts))]
}

fn money(facts: &SessionFacts) -> Vec<String> {
    let totals = &facts.session.totals;
    if totals.requests == 0 {
        return Vec::new();
    }

    let calls = counted(totals.requests, "call");
    let cost = totals.cost().map_or("an unknown amount".to_owned(), Usd::brief);
    let named = facts.models.iter().take(MAX_MODELS_NAMED);
    let mut sentences = vec![match &facts.models[..] {
        [only] => format!("Its {calls} to {} cost {cost}.", only.model),
        models => {
            let mut shares: Vec<String> =
                named.map(|it| format!("{} for {}", brief(it.totals.cost()), it.model)).collect();
            shares.extend(
                (models.len() > MAX_MODELS_NAMED).then(|| "the rest for others".to_owned()),
            );
            format!("Its {calls} cost {cost}: {}.", list(&shares))
        }
    }];

    let tokens = totals.tokens;
    if tokens.prompt() > 0 {
        sentences.push(format!(
            "It sent {} tokens ({} from the cache) and got back {}.",
            number(tokens.prompt()),
            cached_share(totals),
            number(tokens.output)
        ));
    }
    if facts.largest_prompt_tokens > 0 && totals.requests > 1 {
        sentences.push(format!(
            "Its longest prompt had {}.",
            counted(facts.largest_prompt_tokens, "token")
        ));
    }

    if totals.unpriced_requests > 0 {
        sentences.push(format!(
            "The cost leaves out {}.",
            counted(totals.unpriced_requests, "unpriced call")
        ));
    }
    if totals.estimated_requests > 0 {
        sentences
            .push(format!("It is an estimate for {}.", counted(totals.estimated_requests, "call")));
    }
    match totals.possibly_billed() {
        Some(Usd::ZERO) => {}
        Some(amount) => {
            sentences
                .push(format!("Failed attempts may have been billed {} more.", amount.brief()));
        }
        None => sentences.push("Failed attempts may have been billed too.".to_owned()),
    }
    sentences
}

fn cache(facts: &SessionFacts) -> Vec<String> {
    let calls = counted(facts.records_read, "call");
    let calls = if facts.is_partial() { format!("its last {calls}") } else { calls };
    let clause = |MissSummary { cause, requests, extra_usd }: &MissSummary| {
        let extra = extra_usd.map_or("an unknown amount".to_owned(), Usd::brief);
        format!(
            "{} on {} of {calls}, which cost {extra} more",
            describe::cache_miss(*cause),
            number(requests)
        )
    };

    let clauses: Vec<String> = facts.cache_miss_causes.iter().map(clause).collect();
    Vec::from_iter(
        (!clauses.is_empty()).then(|| format!("The prompt cache missed: {}.", clauses.join("; "))),
    )
}
