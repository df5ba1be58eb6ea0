//! What a client asks of the gateway itself, in `x-steadygate-*` headers and the URL's prefix.

use http::{HeaderMap, StatusCode};
use percent_encoding::percent_decode_str;

use super::route::Route;
use crate::ledger::{SessionSource, Tags};
use crate::rules::Mode;
use crate::upstream::Commit;
use crate::wire::ErrorReply;

const MAX_LABEL_LEN: usize = 256;
const MAX_TAGS: usize = 32;

#[derive(Debug)]
pub struct Options {
    pub session: Option<(String, SessionSource)>,
    pub tags: Tags,
    /// The most that any rule may do to this request.
    pub rules: Mode,
    pub commit: Option<Commit>,
}

impl Options {
    /// A value that cannot be read is refused: guessing would put spend in the wrong place.
    pub fn read(headers: &HeaderMap, route: &Route) -> Result<Self, ErrorReply> {
        let session = match (text(headers, "x-steadygate-session")?, &route.session) {
            (Some(id), _) => Some((session_id(id)?, SessionSource::Header)),
            (None, Some(encoded)) => {
                let id = percent_decode_str(encoded).decode_utf8().unwrap_or_default();
                Some((session_id(id.trim())?, SessionSource::Prefix))
            }
            (None, None) => None,
        };
        let rules = match text(headers, "x-steadygate-rules")?.map(str::to_lowercase).as_deref() {
            None => Mode::Inject,
            Some("observe") => Mode::Observe,
            Some("off") => Mode::Off,
            Some(_) => {
                return Err(invalid(
                    "x-steadygate-rules must be `off` or `observe`, or be left out.",
                ));
            }
        };
        let commit = match text(headers, "x-steadygate-commit")?.map(str::to_lowercase).as_deref() {
            None => None,
            Some("first-token") => Some(Commit::FirstToken),
            Some("complete") => Some(Commit::Complete),
            Some(_) => {
                return Err(invalid(
                    "x-steadygate-commit must be `first-token` or `complete`, or be left out.",
                ));
            }
        };
        Ok(Self { session, tags: tags(headers)?, rules, commit })
    }
}

/// An empty header, which is what an unset shell variable makes, counts as absent.
fn text<'h>(headers: &'h HeaderMap, name: &str) -> Result<Option<&'h str>, ErrorReply> {
    let Some(value) = headers.get(name) else { return Ok(None) };
    let text =
        str::from_utf8(value.as_bytes()).map_err(|_| invalid(&format!("{name} must be UTF-8.")))?;
    Ok(Some(text.trim()).filter(|text| !text.is_empty()))
}

fn session_id(id: &str) -> Result<String, ErrorReply> {
    if is_label(id) && !matches!(id, "" | "." | "..") {
        return Ok(id.to_owned());
    }
    let message = format!(
        "a session's id must be 1 to {MAX_LABEL_LEN} bytes of printable UTF-8, and not `.` or `..`."
    );
    Err(ErrorReply::new(StatusCode::BAD_REQUEST, "invalid_session", message))
}

fn tags(headers: &HeaderMap) -> Result<Tags, ErrorReply> {
    let malformed = || {
        invalid(&format!(
            "x-steadygate-tags must look like `team=infra,task=42`, with at most {MAX_TAGS} tags of \
            {MAX_LABEL_LEN} printable bytes each."
        ))
    };
    let mut tags = Tags::new();
    for list in headers.get_all("x-steadygate-tags") {
        let list = str::from_utf8(list.as_bytes()).map_err(|_| malformed())?;
        for tag in list.split(',').map(str::trim).filter(|tag| !tag.is_empty()) {
            let (name, value) = tag.split_once('=').ok_or_else(malformed)?;
            tags.insert(name.trim().to_owned(), value.trim().to_owned());
            if name.is_empty() || !is_label(tag) || tags.len() > MAX_TAGS {
                return Err(malformed());
            }
        }
    }
    Ok(tags)
}

/// Labels reach logs and terminals, where a control character could pass for something else.
fn is_label(text: &str) -> bool {
    text.len() <= MAX_LABEL_LEN && !text.contains(char::is_control)
}

/// Makes a label of text that cannot be refused.
pub fn to_label(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_LABEL_LEN)].replace(char::is_control, "\u{fffd}")
}

fn invalid(message: &str) -> ErrorReply {
    ErrorReply::new(StatusCode::BAD_REQUEST, "invalid_header", message)
}
