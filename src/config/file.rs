//! Reads the configuration file, as any editor may have saved it.

use std::path::Path;
use std::{fs, io};

use toml::de::DeTable;

use super::{Config, ConfigError, resolve};
use crate::upstream::UpstreamSettings;

pub fn read(path: &Path) -> Result<Config, ConfigError> {
    let unreadable = |cause| ConfigError::Unreadable { path: path.to_owned(), cause };
    let text = fs::read(path).and_then(|bytes| decode(&bytes)).map_err(unreadable)?;
    let problem_at = |offset: usize, key: Option<String>, problem: String| {
        let line = text.as_bytes()[..offset.min(text.len())].split(|byte| *byte == b'\n').count();
        let key = key.or_else(|| key_on_line(text.lines().nth(line - 1)?));
        let problem = key.map_or(problem.clone(), |key| format!("{key}: {problem}"));
        ConfigError::InFile { path: path.to_owned(), line, problem }
    };
    // TOML's own report would show the line, and with it any secret that was pasted there.
    let invalid = |error: &toml::de::Error, key: Option<String>| {
        let problem = in_plain_words(error.message(), key.as_deref().unwrap_or_default());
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
    for named in key_files
        .chain(tls_files)
        .chain([&mut config.data_dir])
        .filter(|it| !it.as_os_str().is_empty())
    {
        *named = resolve(named, path.parent().unwrap_or(path));
    }
    Ok(config)
}

/// UTF-8, or the UTF-16 that PowerShell and Notepad mark with a BOM.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let utf16 = |units: &[u8], read: fn([u8; 2]) -> u16| {
        String::from_utf16(&units.as_chunks().0.iter().copied().map(read).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xFF, 0xFE, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xFE, 0xFF, units @ ..] => utf16(units, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, text @ ..] | text => String::from_utf8(text.to_vec()).ok(),
    };
    text.ok_or_else(|| io::Error::other("it is not UTF-8; save it again in that encoding"))
}

fn key_on_line(line: &str) -> Option<String> {
    Some(line.split_once('=')?.0.trim().to_owned())
}

/// Serde speaks of Rust's types, and people of TOML's.
fn in_plain_words(message: &str, key: &str) -> String {
    let plain = [
        ("unknown field", "unknown key"),
        ("missing field", "missing key"),
        ("unknown variant", "unknown value"),
        (
            "invalid type: map, expected a sequence",
            "expected a list of tables, written [[like_this]]",
        ),
        ("invalid type: map", "found a table"),
        ("invalid type: sequence", "found a list"),
        ("invalid type: ", "found "),
        ("expected a map", "expected a table"),
        ("expected a sequence", "expected a list"),
    ];
    let problem = plain
        .iter()
        .fold(message.trim().replace('\n', "; "), |text, (from, to)| text.replace(from, to));
    let may_be_split_name = (key.starts_with("prices.") && problem.starts_with("unknown key"))
        || (key.contains(".models.") && problem.starts_with("found a table"));
    let hint = r#"; a model's name with a dot in it needs quotes, as in "gpt-4.1""#;
    problem + if may_be_split_name { hint } else { "" }
}
