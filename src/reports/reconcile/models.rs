//! Tells that a provider's name for a model and the ledger's mean the same.

/// The same for `anthropic/claude-3-5-haiku-20241022` and `Claude Haiku 3.5`: the name without its
/// provider and date, with its words before its numbers.
pub fn comparable(model: &str) -> String {
    let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    let parts =
        name.split(|it: char| !it.is_alphanumeric()).filter(|it| !matches!(*it, "" | "latest"));
    let is_number = |part: &&str| part.bytes().all(|it| it.is_ascii_digit());
    let is_date =
        |part: &&str| is_number(part) && matches!(part.len(), 4 | 8) && part.starts_with("20");

    let (numbers, words): (Vec<_>, Vec<_>) =
        parts.take_while(|it| !is_date(it)).partition(is_number);
    [words, numbers].concat().join("-")
}
