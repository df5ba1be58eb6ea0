//! What `explain` is given, as a request.

use std::io::{self, Read};
use std::iter;
use std::path::Path;

use bytes::Bytes;
use serde_json::json;

use crate::cli::CliError;
use crate::text;
use crate::wire::{Endpoint, Request};

pub fn body(file: &str, after: Option<&str>) -> Result<Bytes, CliError> {
    let text = read(file, after.is_some())
        .map_err(|cause| CliError::Usage(format!("cannot read {file}: {cause}")))?;
    let problem = match (text.trim_start(), after) {
        ("", _) => "it is empty",
        (text, _)
            if text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{')) =>
        {
            "it is a list, and a request's body is an object"
        }
        (text, Some(_)) if text.starts_with('{') => {
            "it is a request's body, and --after goes with a human's words"
        }
        (start, None) if start.starts_with('{') => return Ok(text.into()),
        (text, _) if text.contains(r#""role":"#) && text.contains(r#""content":"#) => {
            "it seems to hold a request's body, with something in front that must go"
        }
        _ => {
            let said = after.map(|text| json!({"role": "assistant", "content": text}));
            let messages: Vec<_> = said
                .into_iter()
                .chain(iter::once(json!({"role": "user", "content": text})))
                .collect();
            return Ok(json!({"messages": messages}).to_string().into());
        }
    };
    Err(CliError::Usage(format!("cannot explain {file}: {problem}")))
}

fn read(file: &str, is_reply: bool) -> io::Result<String> {
    if file == "-" {
        let mut bytes = Vec::new();
        return io::stdin().read_to_end(&mut bytes).and_then(|_| text::decode(&bytes));
    }
    // A mistyped name must not be explained as if it were a sentence, but a reply may be one word.
    let is_word = is_reply && file.trim_end_matches(['.', '!']).chars().all(char::is_alphabetic);
    let is_sentence = (is_word || file.contains(' ')) && !Path::new(file).exists();
    if is_sentence { Ok(file.to_owned()) } else { text::read(Path::new(file)) }
}

/// In the dialect that makes the most of it.
pub fn parse(body: &[u8]) -> Result<Request<'_>, CliError> {
    let readings = Endpoint::with_rules().map(|endpoint| Request::parse(endpoint, body));
    let readings: Vec<_> = readings.collect::<Result<_, _>>().map_err(|cause| {
        CliError::Usage(format!("the request's body cannot be read as a JSON object: {cause}"))
    })?;
    let size = |request: &Request<'_>| request.history.turns.len() + request.history.calls.len();
    let best = readings.into_iter().filter(|request| size(request) > 0).max_by_key(size);
    best.ok_or_else(|| {
        CliError::Usage("the request has no conversation under `messages` or `input`".to_owned())
    })
}
