//! `[[retry.rules]]`, by which an operator classes a failure.

use serde::{Deserialize, Deserializer, Serialize};

use super::cause::Cause;
use super::class::FailureClass;
use crate::units::{read_scalar, read_word};

/// An operator's rule that sets the class of the failures which meet all its conditions.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `class`")]
pub struct FailureRule {
    #[serde(default, deserialize_with = "read_status")]
    status: Option<u16>,
    /// Text in the upstream's error, in any case of letters.
    #[serde(default, deserialize_with = "read_text")]
    contains: Option<String>,
    upstream: Option<String>,
    #[serde(deserialize_with = "read_word")]
    pub class: FailureClass,
}

impl FailureRule {
    /// What is wrong with it, in a file whose upstreams have these `names`.
    pub fn problem(&self, names: impl Iterator<Item = String>) -> Option<String> {
        let names: Vec<String> = names.collect();
        match &self.upstream {
            // With none in the file, the upstream is named elsewhere.
            Some(name) if !names.is_empty() && !names.contains(name) => {
                Some(format!("no upstream is named `{name}`, expected one of {names:?}"))
            }
            None if self.status.is_none() && self.contains.is_none() => {
                Some("expected `status`, `contains` or `upstream` beside `class`".to_owned())
            }
            _ => None,
        }
    }

    /// `body` is that of an error status.
    pub fn fits(&self, upstream: &str, cause: &Cause, body: Option<&[u8]>) -> bool {
        let is_our_limit = matches!(
            cause,
            Cause::EventTooLarge(_) | Cause::AnswerTooLarge(_) | Cause::BuffersFull(_)
        );
        let has_status = |status: u16| match cause {
            Cause::InBand(error) => status == 200 || error.status().is_some_and(|it| it == status),
            _ => cause.status() == Some(status),
        };
        let has_text = |wanted: &String| {
            let wanted = wanted.to_lowercase();
            let holds = |text: &str| text.to_lowercase().contains(&wanted);
            let error = cause.reported();
            holds(&cause.to_string())
                || error.is_some_and(|error| holds(&error.message) || error.names().any(holds))
                || body.is_some_and(|body| holds(&String::from_utf8_lossy(body)))
        };

        !is_our_limit
            && self.upstream.as_ref().is_none_or(|name| name == upstream)
            && self.status.is_none_or(has_status)
            && self.contains.as_ref().is_none_or(has_text)
    }
}

/// A no-break space comes from a copied page, and from no upstream.
fn read_text<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    read_scalar(from, "some text", |text| {
        (!text.is_empty()).then(|| Some(text.replace('\u{a0}', " ")))
    })
}

fn read_status<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u16>, D::Error> {
    read_scalar(from, "a status from 400 to 599, or 200 for an error inside a 200", |text| {
        text.parse().ok().filter(|status| matches!(status, 200 | 400..=599)).map(Some)
    })
}
