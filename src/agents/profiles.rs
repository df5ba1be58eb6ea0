//! The agents that need more than the official SDKs do, and how each is recognised.

use http::HeaderMap;

use crate::wire::{Quirks, Turn};

/// Any one sign is enough.
struct Profile {
    /// Headers and how their values begin, in lower case.
    headers: &'static [(&'static str, &'static str)],
    /// How its canned turns begin, if its headers are only its SDK's.
    openings: &'static [&'static str],
    quirks: Quirks,
}

const PROFILES: [Profile; 3] = [
    // Codex leaves after 300 s of comments, and reads a failure only from `response.failed`.
    Profile {
        headers: &[("originator", "codex"), ("user-agent", "codex"), ("x-codex-turn-metadata", "")],
        openings: &[],
        quirks: Quirks {
            ignores_comments: true,
            ignores_error_events: true,
            stops_only_at_400: true,
            ..Quirks::NONE
        },
    },
    // Qwen Code leaves after 240 s of comments.
    Profile {
        headers: &[("user-agent", "qwencode/")],
        openings: &[],
        quirks: Quirks { ignores_comments: true, retries_only_503: true, ..Quirks::NONE },
    },
    // aider
    Profile {
        headers: &[("user-agent", "aider")],
        openings: &[
            "I am not sharing any files that you can edit yet.",
            "I am not sharing the full contents of any files with you yet.",
            "I have *added these files to the chat*",
            "Don't try and edit any existing code without asking me",
        ],
        quirks: Quirks { stops_only_at_400: true, ..Quirks::NONE },
    },
];

pub fn quirks(headers: &HeaderMap, turns: &[Turn<'_>]) -> Quirks {
    let is_sent = |(name, opening): &(&str, &str)| {
        let start = headers.get(*name).and_then(|value| value.as_bytes().get(..opening.len()));
        start.is_some_and(|start| start.eq_ignore_ascii_case(opening.as_bytes()))
    };
    let is_said = |opening: &&str| {
        turns.iter().flat_map(|turn| &turn.texts).any(|text| text.opens_with(opening))
    };
    let profile = PROFILES
        .iter()
        .find(|it| it.headers.iter().any(is_sent) || it.openings.iter().any(is_said));
    profile.map_or(Quirks::NONE, |profile| profile.quirks)
}
