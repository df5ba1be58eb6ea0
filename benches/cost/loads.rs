//! The calls, and their answers. All are chat completions, which every gateway speaks.

use std::fmt::Write;
use std::sync::Arc;

use bytes::Bytes;
use memchr::memmem;

use crate::support::{Api, Reply, Script, json, millis};

/// Where each call's own number goes, so that no two are the same.
const NUMBER: &str = "##########";

/// In each event's text, by which the events that arrived are counted.
const WORD: &str = "tok~";

const TOOL_RESULTS: usize = 45;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Load {
    Small,
    /// The same, but no call has a session that the gateway has seen.
    Strangers,
    Agent,
    Paced,
}

/// A body, cut where the call's number goes.
pub struct Template(Vec<String>);

impl Load {
    pub const ALL: [Self; 4] = [Self::Small, Self::Agent, Self::Paced, Self::Strangers];

    pub fn name(self) -> &'static str {
        match self {
            Self::Small => "small",
            Self::Strangers => "strangers",
            Self::Agent => "agent",
            Self::Paced => "paced",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Small => "1 KB, not streamed, 16 connections",
            Self::Strangers => "as small, but each call is a new session",
            Self::Agent => {
                "200 KB with 45 tool results and a note, 200 events back in one burst, 16 connections"
            }
            Self::Paced => "50 streams at once, 100 events each, one every 10 ms",
        }
    }

    pub fn connections(self) -> usize {
        if self == Self::Paced { 50 } else { 16 }
    }

    pub fn template(self) -> Template {
        let body = match self {
            Self::Small | Self::Strangers => Api::Chat.prompt(&question(), false),
            Self::Paced => Api::Chat.prompt(&question(), true),
            Self::Agent => conversation(200_000),
        };
        Template(body.to_string().split(NUMBER).map(str::to_owned).collect())
    }

    pub fn script(self) -> Arc<Script> {
        let api = Api::Chat;
        // One peer breaks off a stream whose events repeat.
        let delta = |number| api.delta(&format!("{WORD}{number} "));
        let event = |reply: Reply, number: usize| match self {
            Self::Paced => reply.send(delta(number)).pause(millis(10)),
            _ => reply.queue(delta(number)),
        };
        let reply = match self {
            Self::Small | Self::Strangers => {
                api.answer(&format!("{WORD} ").repeat(self.words()), false)
            }
            Self::Agent | Self::Paced => (0..self.words())
                .fold(Reply::stream().queue(api.opening()), event)
                .send(api.ending("")),
        };
        Script::by(move |_| reply.clone())
    }

    pub fn is_whole(self, answer: &[u8]) -> bool {
        let has_ended = matches!(self, Self::Small | Self::Strangers)
            || answer.trim_ascii_end().ends_with(b"[DONE]");
        has_ended && memmem::find_iter(answer, WORD).count() == self.words()
    }

    fn words(self) -> usize {
        match self {
            Self::Small | Self::Strangers => 40,
            Self::Agent => 200,
            Self::Paced => 100,
        }
    }
}

impl Template {
    pub fn body(&self, number: u32) -> Bytes {
        self.0.join(&format!("{number:010}")).into()
    }
}

/// About 1 KB of a human's words, which the rules must read afresh in every call.
fn question() -> String {
    let sentence = "The importer keeps timing out when the customer's file has more than a few thousand rows, and I can't tell why. ";
    format!("Ticket {NUMBER}. {}Can you explain what might cause that?", sentence.repeat(8))
}

/// A cleanup, which gets a note, and then tool calls whose results are source code. As in a real
/// session, each request resends them all, and the last is new.
pub fn conversation(len: usize) -> serde_json::Value {
    let tool = |name: &str| {
        let parameters = json!({"type": "object", "properties": {"command": {"type": "string"}, "path": {"type": "string"}}});
        json!({"type": "function", "function": {"name": name, "description": "Does its job. ".repeat(20), "parameters": parameters}})
    };
    let mut messages = vec![
        json!({"role": "system", "content": "You are a careful coding agent.\n".repeat(100)}),
        json!({"role": "user", "content": "Delete the old build folders and the stale caches, but keep dist/."}),
    ];
    for step in 0..TOOL_RESULTS {
        let id = format!(
            "call_{step:014}{}",
            if step + 1 == TOOL_RESULTS { NUMBER } else { "abcdefghij" }
        );
        let (name, arguments) = match step % 3 {
            0 => ("read", json!({"path": format!("src/part_{step}.rs")})),
            _ => {
                ("bash", json!({"command": format!("find build-{step} -name '*.rs' | xargs cat")}))
            }
        };
        let call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
        let mut output = String::new();
        while output.len() < (len - 7000) / TOOL_RESULTS * 7 / 8 {
            writeln!(
                output,
                "    if let Some(row) = rows[{}].get(\"name\") {{ total += row.len(); }}",
                output.len()
            )
            .unwrap();
        }
        messages.push(json!({"role": "assistant", "content": null, "tool_calls": [call]}));
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": output}));
    }
    let mut request = Api::Chat.request(&messages.into(), true);
    request["tools"] = ["bash", "read", "edit", "write", "grep", "glob"].map(tool).into();
    request
}
