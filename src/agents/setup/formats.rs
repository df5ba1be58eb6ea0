//! Reads the formats that agents' settings share: layered JSON, `.env` files and flat YAML.

use std::collections::HashMap;

use serde_json::Value;

/// Merges objects key by key. Anything else replaces what is under it.
pub fn merge_into(under: &mut Value, over: Value) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => {
            for (key, value) in over {
                merge_into(under.entry(key).or_insert(Value::Null), value);
            }
        }
        (under, over) => *under = over,
    }
}

/// The assignments of a `.env` file, in their order.
pub fn dotenv(text: &str) -> impl Iterator<Item = (String, String)> {
    text.lines().filter_map(|line| {
        let line = line.trim();
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
        (!name.starts_with('#')).then(|| (name.trim().to_owned(), scalar(value).to_owned()))
    })
}

/// A value in a `.env` or YAML file, without its quotes and its comment.
pub fn scalar(text: &str) -> &str {
    let text = text.trim();
    let quoted =
        ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    match quoted.or_else(|| text.split_once(" #")) {
        Some((value, _)) => value.trim(),
        None if text.starts_with('#') => "",
        None => text,
    }
}

/// The top-level keys of a YAML file, each with its value or the items of its list.
pub fn flat_yaml(text: &str) -> HashMap<String, Vec<String>> {
    let mut entries: Vec<(String, Vec<String>)> = Vec::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let is_top_level = !line.starts_with([' ', '-']);
        let value = match line.split_once(':').filter(|_| is_top_level) {
            Some((key, value)) => {
                entries.push((scalar(key).to_owned(), Vec::new()));
                value
            }
            None => line.trim_start().trim_start_matches('-'),
        };

        if let Some((_, values)) = entries.last_mut() {
            values.extend(list(value));
        }
    }
    entries.into_iter().collect()
}

/// The items of `[a, b]`, or else the one value.
pub fn list(text: &str) -> Vec<String> {
    let inner = text.trim().strip_prefix('[').and_then(|rest| Some(rest.rsplit_once(']')?.0));
    let items = inner.map_or_else(|| vec![text], |inner| inner.split(',').collect());
    items.into_iter().map(scalar).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// Replaces `$NAME`, `${NAME}` and `${NAME:-default}`. One that has no value stays as it is.
pub fn expand(text: &str, variable: impl Fn(&str) -> Option<String>) -> String {
    let mut parts = text.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let braced = part.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let name_len = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = braced.unwrap_or_else(|| part.split_at(name_len.unwrap_or(part.len())));

        let value = match name.split_once(":-") {
            Some((name, default)) => variable(name).or_else(|| Some(default.to_owned())),
            None => variable(name),
        };
        match value {
            Some(value) => expanded.extend([&value, rest]),
            None => expanded.extend(["$", part]),
        }
    }
    expanded
}
