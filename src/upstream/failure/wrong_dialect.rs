//! The errors by which an upstream shows that it does not speak a dialect.

use crate::wire::UpstreamError;

/// Words of a 404 that is about something in the request. A router says `endpoints` of a model.
const RESOURCE_WORDS: [&str; 9] = [
    "model",
    "deployment",
    "deploymentnotfound",
    "endpoints",
    "previous",
    "item",
    "conversation",
    "container",
    "prompt",
];
const RESOURCE_PHRASES: [&str; 3] = ["with id", "file_", "file-"];

/// How servers that look for a key before they look at the route ask for a Bearer token.
const BEARER_DEMANDS: [&str; 3] =
    ["bearer", "authorization header", "authentication fails (governor)"];

/// How servers that know only a part of a dialect reject what agents send in it.
const UNKNOWN_SHAPES: [&str; 5] = [
    "cannot determine type of 'item'",
    "'type' of tool must be 'function'",
    "unknown input item type",
    "system message must be at the beginning",
    "input should be 'user' or 'assistant'",
];

/// What an error says of the dialect of its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WrongDialect {
    /// A 404 or 405 that is about nothing but the route.
    MissingRoute,
    /// A 401 that asks for the key as a Bearer token.
    NeedsBearer,
    /// The route is there, but does not know an item, a tool or a role that the dialect has.
    KnownInPart,
}

impl WrongDialect {
    /// `model` is the name that the request had, if any.
    pub fn shown_by(
        status: u16,
        error: Option<&UpstreamError>,
        model: Option<&str>,
    ) -> Option<Self> {
        let texts = error.into_iter().flat_map(|it| it.names().chain([&*it.message]));
        let text = texts.collect::<Vec<_>>().join(" ").to_lowercase();
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));

        match status {
            404 | 405 => {
                let mut words = text.split(|it: char| !it.is_ascii_alphanumeric());
                // A short name could be any word.
                let names_model =
                    model.is_some_and(|it| it.len() > 4 && text.contains(&it.to_lowercase()));
                let names_resource =
                    has_any(&RESOURCE_PHRASES) || words.any(|it| RESOURCE_WORDS.contains(&it));
                (!names_model && !names_resource).then_some(Self::MissingRoute)
            }
            // The bare word is vLLM's.
            401 => {
                (text == "unauthorized" || has_any(&BEARER_DEMANDS)).then_some(Self::NeedsBearer)
            }
            400 | 422 | 500 => has_any(&UNKNOWN_SHAPES).then_some(Self::KnownInPart),
            _ => None,
        }
    }
}
