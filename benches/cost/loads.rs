//! The calls, and their answers. The upstream speaks chat completions, as every gateway does.

use std::fmt::Write;
use std::sync::Arc;

use bytes::Bytes;
use memchr::memmem;

use crate::support::{Api, Reply, Script, ToolUse, json, millis};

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
    /// The same, but the client speaks this dialect.
    Translated(Api),
    Paced,
}

/// A body, cut where the call's number goes.
pub struct Template(Vec<String>);

impl Load {
    pub const ALL: [Self; 6] = [
        Self::Small,
        Self::Agent,
        Self::Translated(Api::Messages),
        Self::Translated(Api::Responses),
        Self::Paced,
        Self::Strangers,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Small => "small",
            Self::Strangers => "strangers",
            Self::Agent => "agent",
            Self::Translated(Api::Messages) => "messages",
            Self::Translated(_) => "responses",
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
            Self::Translated(_) => {
                "as agent, but translated from this dialect; nginx copies the same call in chat"
            }
            Self::Paced => "50 streams at once, 100 events each, one every 10 ms",
        }
    }

    pub fn client(self) -> Api {
        if let Self::Translated(api) = self { api } else { Api::Chat }
    }

    pub fn connections(self) -> usize {
        if self == Self::Paced { 50 } else { 16 }
    }

    pub fn template(self) -> Template {
        let body = match self {
            Self::Small | Self::Strangers => Api::Chat.prompt(&question(), false),
            Self::Paced => Api::Chat.prompt(&question(), true),
            Self::Agent | Self::Translated(_) => conversation(self.client(), 200_000),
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
            Self::Agent | Self::Translated(_) | Self::Paced => (0..self.words())
                .fold(Reply::stream().queue(api.opening()), event)
                .send(api.ending("")),
        };
        Script::by(move |_| reply.clone())
    }

    pub fn is_whole(self, answer: &[u8]) -> bool {
        // A Responses stream says its text again as it closes.
        let (ending, times) = match self {
            Self::Small | Self::Strangers => ("}", 1),
            Self::Translated(Api::Messages) => ("message_stop", 1),
            Self::Translated(_) => ("response.completed", 5),
            Self::Agent | Self::Paced => ("[DONE]", 1),
        };
        memmem::rfind(answer, ending.as_bytes()).is_some()
            && memmem::find_iter(answer, WORD).count() == self.words() * times
    }

    fn words(self) -> usize {
        match self {
            Self::Small | Self::Strangers => 40,
            Self::Agent | Self::Translated(_) => 200,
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
pub fn conversation(api: Api, len: usize) -> serde_json::Value {
    let tool = |name: &str| {
        let parameters = json!({"type": "object", "properties": {"command": {"type": "string"}, "path": {"type": "string"}}});
        let description = "Does its job. ".repeat(20);
        match api {
            Api::Chat => {
                json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
            }
            Api::Responses => {
                json!({"type": "function", "name": name, "description": description, "parameters": parameters})
            }
            Api::Messages => {
                json!({"name": name, "description": description, "input_schema": parameters})
            }
        }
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
        let mut output = String::new();
        while output.len() < (len - 7000) / TOOL_RESULTS * 7 / 8 {
            writeln!(
                output,
                "    if let Some(row) = rows[{}].get(\"name\") {{ total += row.len(); }}",
                output.len()
            )
            .unwrap();
        }
        messages.extend(api.calling(&[ToolUse {
            id: id.clone(),
            name: name.to_owned(),
            arguments,
        }]));
        messages.push(api.result(&id, &output.into(), false));
    }

    let system = (api == Api::Messages).then(|| messages.remove(0)["content"].take());
    let mut request = api.request(&messages.into(), true);
    if let Some(system) = system {
        request["system"] = system;
    }
    request["tools"] = ["bash", "read", "edit", "write", "grep", "glob"].map(tool).into();
    request
}
