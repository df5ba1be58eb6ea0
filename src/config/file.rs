//! Reads the configuration file, as any editor may have saved it.

use std::path::Path;
use std::{fs, io};

use super::{Config, ConfigError, resolve};

pub fn read(path: &Path) -> Result<Config, ConfigError> {
    let unreadable = |cause| ConfigError::Unreadable { path: path.to_owned(), cause };
    let text = fs::read(path).and_then(|bytes| decode(&bytes)).map_err(unreadable)?;
    // TOML's own report would show the line, and with it any secret that was pasted there.
    let invalid = |error: &toml::de::Error, key: Option<String>| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start).min(text.len())];
        let line = before.split(|byte| *byte == b'\n').count();
        let key = key.or_else(|| key_on_line(text.lines().nth(line - 1)?));
        let mut problem = in_plain_words(error.message());
        if error.message().starts_with("unknown field")
            && key.as_ref().is_some_and(|key| key.starts_with("prices."))
        {
            problem +=
                r#"; a model's name with a dot in it needs quotes, as in [prices."gpt-4.1"]"#;
        }
        let problem = key.map_or(problem.clone(), |key| format!("{key}: {problem}"));
        ConfigError::InFile { path: path.to_owned(), line, problem }
    };
    let document = toml::Deserializer::parse(&text).map_err(|error| invalid(&error, None))?;
    let mut config: Config = serde_path_to_error::deserialize(document)
        .map_err(|error| invalid(error.inner(), Some(error.path().to_string())))?;
    if !config.data_dir.as_os_str().is_empty() {
        config.data_dir = resolve(&config.data_dir, path.parent().unwrap_or(path));
    }
    Ok(config)
}

/// UTF-8, or the UTF-16 that PowerShell and Notepad mark with a BOM.
fn decode(bytes: &[u8]) -> io::Result<String> {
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
fn in_plain_words(message: &str) -> String {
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
        ("expected struct Rules", "expected a table"),
    ];
    plain.iter().fold(message.trim().replace('\n', "; "), |text, (from, to)| text.replace(from, to))
}
