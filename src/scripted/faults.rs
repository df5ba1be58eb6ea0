//! The ways in which a flaky upstream fails.

use std::time::Duration;

use super::api::Api;
use super::reply::Reply;

/// A way in which a scripted upstream fails one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScriptedFault {
    Closed,
    Unavailable,
    /// Cloudflare's error page, with this status.
    Edge(u16),
    /// A 200 that fails before its first token.
    EmptyOk,
    ResetOk,
    ErrorInOk,
    /// A 200 that is cut after its first token.
    CutInAnswer,
}

impl ScriptedFault {
    /// Picks one of six equally likely faults, of which the last is a 200 that fails in one of
    /// three ways. `with_cuts` adds a seventh. `random(n)` gives a number below `n`.
    pub fn pick(with_cuts: bool, mut random: impl FnMut(usize) -> usize) -> Self {
        match random(if with_cuts { 7 } else { 6 }) {
            0 => Self::Closed,
            1 => Self::Unavailable,
            2 => Self::Edge(520),
            3 => Self::Edge(522),
            4 => Self::Edge(524),
            5 => [Self::EmptyOk, Self::ResetOk, Self::ErrorInOk][random(3)],
            _ => Self::CutInAnswer,
        }
    }

    /// `text` is what a stream says before it is cut.
    pub fn reply(self, api: Api, streamed: bool, text: &str) -> Reply {
        let ok = if streamed { Reply::stream() } else { Reply::status(200) };
        let opened = ok.clone().send(if streamed { api.opening() } else { "{".to_owned() });
        match self {
            Self::Closed => Reply::nothing(),
            Self::Unavailable => Reply::json(503, &api.error("overloaded_error", "busy")),
            Self::Edge(status) => Reply::cloudflare(status),
            Self::EmptyOk => ok,
            Self::ResetOk => opened.pause(Duration::from_millis(1)).reset(),
            Self::ErrorInOk if streamed => opened.send(api.error_event("server_error", "busy")),
            Self::ErrorInOk => Reply::json(200, &api.error("server_error", "busy")),
            Self::CutInAnswer if streamed => opened.send(api.delta(text)).close(),
            Self::CutInAnswer => opened.close(),
        }
    }
}
