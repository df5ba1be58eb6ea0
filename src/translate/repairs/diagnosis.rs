//! Finds the tuning parameter that an upstream's error blames, and what to do about it.

use strum::VariantArray;

use super::repair::{Repair, TuningChange, TuningParameter, value_of};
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
const LIMIT_WORDS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];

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

/// An error with one of these is about the history or the tools, whatever else it names.
const OF_CONTENT: [&str; 7] =
    ["messages.", "messages[", "input[", "tools.", "tools[", "tool_choice", "signature"];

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
    let error = start_of(error, MAX_READ_LEN).to_lowercase();
    if overflow::is_overflow(&error) || OF_CONTENT.iter().any(|it| error.contains(it)) {
        return None;
    }

    let request = Json::unchecked(body);
    let limits = dialect.output_limit_keys().iter().map(|key| (*key, &LIMIT_WORDS[..]));
    let own = OWN_ADDITIONS.into_iter().filter(|_| is_translated);
    let candidates: Vec<_> = TUNING.into_iter().chain(limits).chain(own).collect();

    // In the order in which the error names them.
    let mut named = words(&error).flat_map(|word| {
        let fitting = candidates.iter().filter(move |(_, names)| names.contains(&word));
        fitting.map(|(parameter, _)| *parameter)
    });
    let mut absent = Vec::new();
    let mut is_sent = |parameter: &TuningParameter| {
        let is_sent =
            !absent.contains(parameter) && !value_of(request, parameter).is_null_or_absent();
        absent.push(*parameter);
        is_sent
    };
    let parameter = named.find(&mut is_sent)?;
    let value = value_of(request, parameter);

    if LIMIT_WORDS.contains(&parameter) {
        let change = limit_change(&error, parameter, value, dialect)?;
        return Some(Repair { parameter, change, only_value: None, only_beside: None });
    }

    let with_tools = error.contains("function tools").then_some("tools");
    let only_beside = named.find(&mut is_sent).or(with_tools);
    let (change, is_for_value) = tuning_change(&error, parameter, value);
    let only_value = is_for_value.then(|| value.raw().to_owned());
    (value.raw().len() <= MAX_VALUE_LEN).then_some(Repair {
        parameter,
        change,
        only_value,
        only_beside,
    })
}

/// Lowers a limit to the maximum that the error names, or gives it the dialect's other name.
fn limit_change(
    error: &str,
    parameter: TuningParameter,
    value: Json<'_>,
    dialect: &dyn Dialect,
) -> Option<TuningChange> {
    let asked = value.count()?;
    let numbers = error.split([' ', '=', '[']).filter_map(|word| {
        word.trim_matches(|it: char| it.is_ascii_punctuation()).replace(',', "").parse::<u32>().ok()
    });
    // A router may quote the status too.
    let maximum = numbers.filter(|it| (16..asked).contains(it) && !matches!(it, 400 | 422)).max();

    let other_name = dialect.output_limit_keys().iter().find(|key| **key != parameter);
    let renamed = other_name.filter(|other| error.contains(**other) || is_unsupported(error));
    maximum.map(TuningChange::LowerTo).or(renamed.map(|name| TuningChange::Rename(name)))
}

/// The change, and whether it holds for this value alone.
fn tuning_change(error: &str, parameter: TuningParameter, value: Json<'_>) -> (TuningChange, bool) {
    if parameter == "thinking" {
        let needs_adaptive = value.get("type").word() == "enabled" && error.contains("adaptive");
        let adaptive = || TuningChange::Set(r#"{"type":"adaptive"}"#.to_owned());
        return (if needs_adaptive { adaptive() } else { TuningChange::Remove }, true);
    }

    let Some(asked) = value.word().parse::<Effort>().ok().filter(|_| parameter.ends_with("effort"))
    else {
        return (TuningChange::Remove, !is_unsupported(error));
    };
    let is_named = |effort: &Effort| words(error).any(|word| word == effort.name());
    let listed = Effort::VARIANTS.iter().copied().filter(|it| *it != asked && is_named(it));
    // Reasoning that was asked for is never turned off.
    let nearest =
        listed.filter(|it| *it > Effort::None).min_by_key(|it| (*it as u8).abs_diff(asked as u8));
    match nearest {
        Some(effort) => (TuningChange::Set(format!("\"{}\"", effort.name())), true),
        None => (TuningChange::Remove, is_named(&asked) || !is_unsupported(error)),
    }
}

fn is_unsupported(error: &str) -> bool {
    UNSUPPORTED.iter().any(|phrase| error.contains(phrase))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
}
