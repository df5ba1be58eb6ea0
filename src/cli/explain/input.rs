//! Turns the argument of `explain` into a request.

use std::io::{self, Read};
use std::iter;
use std::path::Path;

use bytes::Bytes;
use serde_json::json;

use crate::cli::CliError;
use crate::text;
use crate::wire::{Endpoint, Request};

/// Returns the request's body: the input itself, or a chat request built around a human's words.
pub fn body(file: &str, after: Option<&str>) -> Result<Bytes, CliError> {
    let text = read(file, after.is_some())
        .map_err(|cause| CliError::Message(format!("cannot read {file}: {cause}")))?;

    let unusable = |problem| Err(CliError::Message(format!("cannot explain {file}: {problem}")));

    let start = text.trim_start();
    if start.is_empty() {
        return unusable("it is empty");
    }
    if start.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{')) {
        return unusable("it is a list, and a request's body is an object");
    }
    if start.starts_with('{') {
        if after.is_some() {
            return unusable("it is a request's body, and --after goes with a human's words");
        }
        return Ok(text.into());
    }
    if start.contains(r#""role":"#) && start.contains(r#""content":"#) {
        return unusable("it seems to hold a request's body, with something in front that must go");
    }

    let assistant = after.map(|text| json!({"role": "assistant", "content": text}));
    let user = json!({"role": "user", "content": text});
    let messages: Vec<_> = assistant.into_iter().chain(iter::once(user)).collect();
    Ok(json!({"messages": messages}).to_string().into())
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

/// Parses `body` in the dialect that finds the most turns and tool calls in it.
pub fn parse(body: &[u8]) -> Result<Request<'_>, CliError> {
    let requests = Endpoint::with_rules().map(|endpoint| Request::parse(endpoint, body));
    let requests: Vec<_> = requests.collect::<Result<_, _>>().map_err(|cause| {
        CliError::Message(format!("the request's body cannot be read as a JSON object: {cause}"))
    })?;

    let size = |request: &Request<'_>| request.history.turns.len() + request.history.calls.len();
    let best = requests.into_iter().filter(|request| size(request) > 0).max_by_key(size);
    best.ok_or_else(|| {
        CliError::Message("the request has no conversation under `messages` or `input`".to_owned())
    })
}
