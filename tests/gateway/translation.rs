//! Calls that reach an upstream in another dialect, and what changes their model or their tuning.

mod agent_features;
mod failures;
pub mod mocks;
mod models;
mod odd_answers;
mod repairs;
mod requests;
mod round_trips;
mod routing;
mod shipped_bugs;

use mocks::{Heard, Said, name_of, rejection};

use crate::support::*;

/// A gateway before one upstream that speaks only `api`.
async fn rig_speaking(api: Api, replies: Vec<Reply>) -> (Gateway, ScriptedUpstream) {
    let (gateway, [upstream]) = rig_several("", [(&*speaks(api), replies)]).await;
    (gateway, upstream)
}

/// An upstream's setting.
fn speaks(api: Api) -> String {
    format!("dialects = [\"{}\"]", name_of(api))
}

/// Each client's dialect with each other one.
fn pairs() -> impl Iterator<Item = (Api, Api)> {
    let all = Api::ALL.into_iter().flat_map(|client| Api::ALL.map(|upstream| (client, upstream)));
    all.filter(|(client, upstream)| client != upstream)
}

/// A request with this `history`, and the members of `more`.
fn request(api: Api, history: Value, more: Value) -> Value {
    let mut body = json!({"model": "m"});
    body[api.history_key()] = history;
    if api == Api::Messages {
        body["max_tokens"] = 4000.into();
    }
    let Value::Object(more) = more else { panic!("{more}") };
    body.as_object_mut().unwrap().extend(more);
    body
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

/// What an upstream that speaks only `upstream` is sent for `body`. A real one would take it.
async fn sent(client: Api, upstream: Api, body: &Value) -> Value {
    let (gateway, server) = rig_speaking(upstream, vec![upstream.answer("hi", false)]).await;
    let mut call = gateway.call(client, body);
    if client == Api::Messages {
        call = call.header("anthropic-version", "2023-06-01");
    }
    let answer = call.ask().await;
    assert_eq!(answer.status, 200, "{answer:?}");

    let received = &server.received()[0];
    assert_eq!(rejection(upstream, received), None, "{}", received.json());
    received.json()
}

/// What a streaming client makes of an upstream's `reply` to `body`.
async fn heard(client: Api, upstream: Api, mut body: Value, reply: Reply) -> Heard {
    body["stream"] = true.into();
    let (gateway, _server) = rig_speaking(upstream, vec![reply]).await;
    Heard::of(client, &gateway.call(client, &body).ask().await)
}

/// A chat stream with a chunk for each of `deltas`, and then the `finish` reason.
fn chat_stream(deltas: &[Value], finish: &str) -> Reply {
    let chunks = deltas.iter().map(|delta| json!({"choices": [{"index": 0, "delta": delta}]}));
    let last = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]});
    let events = Api::Chat.events(&chunks.chain([last]).collect::<Vec<_>>());
    Reply::stream().send(events + "data: [DONE]\n\n")
}

/// A chat delta that begins a call, or with an empty `name` goes on with one.
fn call_delta(index: u32, name: &str, arguments: &str) -> Value {
    let mut call = json!({"index": index, "function": {"arguments": arguments}});
    if !name.is_empty() {
        call["id"] = format!("c{index}").into();
        call["function"]["name"] = name.into();
    }
    json!({"tool_calls": [call]})
}

/// One member of each entry of a list.
fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}
