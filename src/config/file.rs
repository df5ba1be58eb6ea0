//! Reads the configuration file.

use std::path::Path;

use toml::de::DeTable;

use super::{Config, ConfigError, resolve};
use crate::text;
use crate::upstream::UpstreamSettings;

pub fn read(path: &Path) -> Result<Config, ConfigError> {
    let unreadable = |cause| ConfigError::Unreadable { path: path.to_owned(), cause };
    let text = text::read(path).map_err(unreadable)?;

    let problem_at = |offset: usize, key: Option<String>, problem: String| {
        let line = text.as_bytes()[..offset.min(text.len())].split(|byte| *byte == b'\n').count();
        let key = key.or_else(|| key_on_line(text.lines().nth(line - 1)?));
        let problem = key.map_or(problem.clone(), |key| format!("{key}: {problem}"));
        ConfigError::InFile { path: path.to_owned(), line, problem }
    };
    // TOML's own report would show the line, and with it any secret that was pasted there.
    let invalid = |error: &toml::de::Error, key: Option<String>| {
        let mut message = error.message().trim();
        // serde quotes a value of the wrong type, and a header's may be a secret.
        if key.as_deref().is_some_and(|key| key.ends_with("headers"))
            && message.starts_with("invalid type")
        {
            message = "expected a table of names and values";
        }
        let problem = message.to_owned() + hint(key.as_deref().unwrap_or_default(), message);
        problem_at(error.span().map_or(0, |span| span.start), key, problem)
    };

    let table = DeTable::parse(&text).map_err(|error| invalid(&error, None))?;
    let mut config: Config =
        serde_path_to_error::deserialize(toml::Deserializer::from(table.clone()))
            .map_err(|error| invalid(error.inner(), Some(error.path().to_string())))?;

    for (index, upstream) in config.upstreams.iter().enumerate() {
        if let Some((key, problem)) = upstream.conflict(&config.upstreams[..index]) {
            let value =
                || table.get_ref().get("upstreams")?.get_ref().get(index)?.get_ref().get(key);
            let offset = value().map_or(0, |value| value.span().start);
            return Err(problem_at(offset, Some(format!("upstreams[{index}].{key}")), problem));
        }
    }

    for (index, rule) in config.retry.rules.iter().enumerate() {
        if let Some(problem) = rule.problem(config.upstreams.iter().map(UpstreamSettings::name)) {
            let rule =
                || table.get_ref().get("retry")?.get_ref().get("rules")?.get_ref().get(index);
            let offset = rule().map_or(0, |rule| rule.span().start);
            return Err(problem_at(offset, Some(format!("retry.rules[{index}]")), problem));
        }
    }

    if config.tls.cert.is_some() != config.tls.key.is_some() {
        let offset = table.get_ref().get("tls").map_or(0, |table| table.span().start);
        return Err(problem_at(
            offset,
            Some("tls".to_owned()),
            "it needs both `cert` and `key`".to_owned(),
        ));
    }

    let key_files = config.upstreams.iter_mut().flat_map(|it| &mut it.api_key_file);
    let tls_files = config.tls.cert.iter_mut().chain(&mut config.tls.key);
    let paths = key_files.chain(tls_files).chain([&mut config.data_dir]);
    for named in paths.filter(|it| !it.as_os_str().is_empty()) {
        *named = resolve(named, path.parent().unwrap_or(path));
    }
    Ok(config)
}

/// `None` unless the line has the form of a setting, since anything else may be a pasted secret.
fn key_on_line(line: &str) -> Option<String> {
    let (key, value) = line.split_once('=')?;
    let is_key = key.chars().all(|it| it.is_alphanumeric() || " \t._-\"'".contains(it));
    let has_value = !value.trim().trim_matches('=').is_empty();
    (is_key && has_value).then(|| key.trim().to_owned())
}

/// TOML splits `prices.gpt-4.1` at the last dot, which shows only as an error further in.
fn hint(key: &str, message: &str) -> &'static str {
    let is_split_price = key.starts_with("prices.") && message.starts_with("unknown field");
    let is_split_alias = key.contains(".models.") && message.starts_with("invalid type: map");
    if is_split_price || is_split_alias {
        r#"; a model's name with a dot in it needs quotes, as in "gpt-4.1""#
    } else {
        ""
    }
}
