//! The agents that need more than the official SDKs do, and how each is recognised.

use http::HeaderMap;

use crate::wire::Quirks;

struct Profile {
    /// Headers and how their values begin, in lower case. Any one of them is enough.
    signs: &'static [(&'static str, &'static str)],
    quirks: Quirks,
}

const PROFILES: [Profile; 2] = [
    // Codex leaves after 300 s of comments, and reads a failure only from `response.failed`.
    Profile {
        signs: &[("originator", "codex"), ("user-agent", "codex"), ("x-codex-turn-metadata", "")],
        quirks: Quirks {
            ignores_comments: true,
            ignores_error_events: true,
            retries_only_503: false,
        },
    },
    // Qwen Code leaves after 240 s of comments.
    Profile {
        signs: &[("user-agent", "qwencode/")],
        quirks: Quirks {
            ignores_comments: true,
            ignores_error_events: false,
            retries_only_503: true,
        },
    },
];

pub fn quirks(headers: &HeaderMap) -> Quirks {
    let shows = |(name, opening): &(&str, &str)| {
        let start = headers.get(*name).and_then(|value| value.as_bytes().get(..opening.len()));
        start.is_some_and(|start| start.eq_ignore_ascii_case(opening.as_bytes()))
    };
    let profile = PROFILES.iter().find(|profile| profile.signs.iter().any(shows));
    profile.map(|profile| profile.quirks).unwrap_or_default()
}
