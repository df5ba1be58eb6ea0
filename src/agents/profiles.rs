//! The agents that have a profile, and how each is recognised. Text patterns and tool names are
//! looked up in all profiles, since forks and proxies change an agent's headers and keep those.

mod aider;
mod claude_code;
mod cline;
mod codex;
mod general;
mod opencode;
mod pi;
mod qwen_code;

pub use general::GENERAL;
use http::HeaderMap;

use super::profile::{Profile, TextKind};
use crate::wire::{Quirks, Turn};

pub static ALL: [&Profile; 8] = [
    &claude_code::CLAUDE_CODE,
    &codex::CODEX,
    &opencode::OPENCODE,
    &pi::PI,
    &qwen_code::QWEN_CODE,
    &cline::CLINE,
    &aider::AIDER,
    &GENERAL,
];

/// The entries of one table, from every profile in turn.
pub fn from_all_profiles<T>(
    table: fn(&Profile) -> &'static [T],
) -> impl Iterator<Item = &'static T> + Clone {
    ALL.iter().flat_map(move |profile| table(profile))
}

/// Finds the agent by its headers alone, so that how a history is read never depends on how it goes
/// on.
pub fn recognise(headers: &HeaderMap) -> Option<&'static Profile> {
    let is_sent = |(name, opening): &(&str, &str)| {
        let start = headers.get(*name).and_then(|value| value.as_bytes().get(..opening.len()));
        start.is_some_and(|start| start.eq_ignore_ascii_case(opening.as_bytes()))
    };
    ALL.into_iter().find(|profile| profile.headers.iter().any(is_sent))
}

/// The quirks of the recognised agent, or else of the one whose priming turns the history holds.
pub fn quirks(recognised: Option<&Profile>, turns: &[Turn<'_>]) -> Quirks {
    let is_said = |(opening, mark): &(&str, TextKind)| {
        *mark == TextKind::Priming
            && turns
                .iter()
                .any(|turn| turn.texts.iter().any(|it| it.escaped().starts_with(opening)))
    };

    let by_priming = || {
        ALL.into_iter().find(|it| it.is_recognised_by_priming && it.openings.iter().any(is_said))
    };
    recognised.or_else(by_priming).map_or(Quirks::NONE, |profile| profile.quirks)
}
