//! Finds the tuning parameter that an upstream's error blames, and what to do about it.

use strum::VariantArray;

use super::repair::{
    Repair, RepairScope, TuningChange, TuningParameter, has_reasoning_off, value_of,
};
use crate::text::start_of;
use crate::translate::neutral::Effort;
use crate::translate::overflow;
use crate::wire::{Dialect, Json};

/// Each parameter that may be mended, with the words by which errors name it.
const TUNING: [(TuningParameter, &[&str]); 10] = [
    ("temperature", &["temperature"]),
    ("top_p", &["top_p"]),
    ("top_k", &["top_k"]),
    ("frequency_penalty", &["frequency_penalty", "frequencypenalty"]),
    ("presence_penalty", &["presence_penalty", "presencepenalty"]),
    ("reasoning_effort", &["reasoning_effort", "reasoningeffort", "effort"]),
    ("reasoning.summary", &["summary", "summaries"]),
    ("reasoning.effort", &["reasoning_effort", "effort"]),
    ("output_config.effort", &["effort"]),
    ("thinking", &["thinking"]),
];

/// What a translation adds unasked, and may take back.
const OWN_ADDITIONS: [(TuningParameter, &[&str]); 3] = [
    ("cache_control", &["cache_control"]),
    ("include", &["include", "encrypted"]),
    ("prompt_cache_key", &["prompt_cache_key"]),
];

/// Errors name the limit by any of these, whichever was sent.
const LIMIT_WORDS: [&str; 4] =
    ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"];

/// Words that rule out the parameter itself, and not only one value of it.
const UNSUPPORTED: [&str; 9] = [
    "unsupported",
    "not support",
    "unknown",
    "unrecognized",
    "deprecated",
    "not permitted",
    "not allowed",
    "extra_forbidden",
    "must be verified",
];

/// An error with one of these is about the history, the tools or the answer, whatever else it names.
const OF_CONTENT: [&str; 11] = [
    "messages.",
    "messages[",
    "input[",
    "content[",
    "tools.",
    "tools[",
    "tool_choice",
    "tool call",
    "failed_generation",
    "passed back",
    "signature",
];

/// What leads up to the highest limit that a model takes.
const BEFORE_MAXIMUM: [&str; 11] = [
    "maximum",
    "at most",
    "up to",
    "limit",
    "less than",
    "<",
    ">",
    "range",
    "between",
    "exceed",
    "greater than",
];

/// An error says what is wrong at its start, and may go on to quote the whole request.
const MAX_READ_LEN: usize = 1000;

/// Longer values are not remembered, since they could hold anything.
const MAX_VALUE_LEN: usize = 128;

/// The repair for `body`, which an upstream has rejected with `error`, if a mere tuning
/// parameter is to blame.
pub fn repair_for(
    error: &str,
    body: &str,
    dialect: &dyn Dialect,
    is_translated: bool,
) -> Option<Repair> {
    let error =
        start_of(error, MAX_READ_LEN).to_lowercase().replace("maximum tokens", "max_tokens");
    if overflow::is_overflow(&error) || OF_CONTENT.iter().any(|it| error.contains(it)) {
        return None;
    }

    let request = Json::unchecked(body);
    let mut named = named_parameters(&error, dialect, is_translated);
    named.retain(|parameter| !value_of(request, parameter).is_null_or_absent());
    let parameter = *named.first()?;
    let value = value_of(request, parameter);
    if value.raw().len() > MAX_VALUE_LEN {
        return None;
    }

    if LIMIT_WORDS.contains(&parameter) {
        let change = limit_change(&error, parameter, value, dialect)?;
        return Some(Repair { parameter, change, scope: RepairScope::default() });
    }

    let (change, only_value) = tuning_change(&error, parameter, value);
    let with_tools = error.contains("function tools").then_some("tools");
    let scope = RepairScope {
        only_value,
        only_beside: named.get(1).copied().or(with_tools),
        spares_reasoning_off: !has_reasoning_off(request),
    };
    Some(Repair { parameter, change, scope })
}

/// The parameters that `error` may mean, in the order in which it names them.
fn named_parameters(
    error: &str,
    dialect: &dyn Dialect,
    is_translated: bool,
) -> Vec<TuningParameter> {
    let limits = dialect.output_limit_keys().iter().map(|key| (*key, &LIMIT_WORDS[..]));
    let own = OWN_ADDITIONS.into_iter().filter(|_| is_translated);
    let place_of = |(parameter, names): (TuningParameter, &[&str])| {
        Some((words(error).position(|word| names.contains(&word))?, parameter))
    };

    let mut named: Vec<_> =
        TUNING.into_iter().chain(limits).chain(own).filter_map(place_of).collect();
    named.sort_by_key(|(place, _)| *place);
    named.into_iter().map(|(_, parameter)| parameter).collect()
}

/// Lowers a limit to the maximum that the error names, or gives it the dialect's other name.
fn limit_change(
    error: &str,
    parameter: TuningParameter,
    value: Json<'_>,
    dialect: &dyn Dialect,
) -> Option<TuningChange> {
    if let Some(maximum) = stated_maximum(error, value.count()?) {
        return Some(TuningChange::LowerTo(maximum));
    }
    let other_name = dialect.output_limit_keys().iter().find(|key| **key != parameter)?;
    (is_unsupported(error) || error.contains("instead")).then_some(TuningChange::Rename(other_name))
}

/// The model's maximum, if `error` gives one below the `asked` limit that holds for any request.
fn stated_maximum(error: &str, asked: u32) -> Option<u32> {
    if words(error).any(|word| matches!(word, "input" | "inputs" | "prompt" | "stream" | "afford"))
    {
        return None;
    }

    let start = BEFORE_MAXIMUM.iter().filter_map(|mark| error.find(mark)).min()?;
    // A range's comma is no separator of thousands.
    let rest = error[start..].replace("[1,", " ").replace("[0,", " ");
    let mut numbers = rest.split([' ', '=']).filter_map(|word| {
        word.trim_matches(|it: char| it.is_ascii_punctuation()).replace(',', "").parse().ok()
    });
    let maximum: u32 = numbers.find(|number| (16..asked).contains(number))?;
    Some(maximum - u32::from(error.contains("(exclusive)")))
}

/// The change, and the one value for which it holds, unless it holds for all.
fn tuning_change(
    error: &str,
    parameter: TuningParameter,
    value: Json<'_>,
) -> (TuningChange, Option<String>) {
    let this_value = Some(value.raw().to_owned());
    if parameter == "thinking" {
        let needs_adaptive = value.get("type").word() == "enabled" && error.contains("adaptive");
        let adaptive = || TuningChange::Set(r#"{"type":"adaptive"}"#.to_owned());
        return (if needs_adaptive { adaptive() } else { TuningChange::Remove }, this_value);
    }

    let asked = value.word().parse::<Effort>().ok().filter(|_| parameter.ends_with("effort"));
    let Some(asked) = asked else {
        return (TuningChange::Remove, this_value.filter(|_| !is_unsupported(error)));
    };

    // Reasoning that was asked for is never turned off.
    let is_named = |effort: &Effort| words(error).any(|word| word == effort.name());
    let others = Effort::VARIANTS.iter().copied().filter(|it| *it != asked && *it > Effort::None);
    match others.filter(is_named).min_by_key(|it| (*it as u8).abs_diff(asked as u8)) {
        Some(nearest) => (TuningChange::Set(format!("\"{}\"", nearest.name())), this_value),
        None => (
            TuningChange::Remove,
            this_value.filter(|_| is_named(&asked) || !is_unsupported(error)),
        ),
    }
}

fn is_unsupported(error: &str) -> bool {
    UNSUPPORTED.iter().any(|phrase| error.contains(phrase))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
}
