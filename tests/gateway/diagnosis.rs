//! What the gateway can tell of a session afterwards.

mod cache_misses;
mod capture;
mod compare;
mod loops;
mod trouble;

use crate::support::*;

pub fn call_in(
    gateway: &Gateway,
    session: &str,
    api: Api,
    body: &Value,
) -> reqwest::RequestBuilder {
    gateway.post(api.path(), body.to_string()).header("x-steadygate-session", session)
}

pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}

/// An upstream that does what each request's header `x-play` says, and otherwise answers.
pub fn puppet() -> ScriptedUpstream {
    let script = Script::by(|request| {
        let Some(api) = Api::of_target(&request.target) else { return Reply::status(404) };
        let streamed = request.json()["stream"] == true;
        let play = request.header("x-play").unwrap_or_default();
        match play.split(' ').collect::<Vec<_>>()[..] {
            ["hang"] => Reply::nothing().hang(),
            ["cut"] => Reply::stream().send(api.opening() + &api.delta("begun")).close(),
            ["slow"] => api.answer("hi", streamed).after(millis(300)),
            ["status", status] => {
                Reply::json(status.parse().unwrap(), &api.error("some_error", "no"))
            }
            ["reject", param] => Reply::json(
                400,
                &json!({"error": {"type": "invalid_request_error", "code": "bad_value", "param": param, "message": "the secret plan"}}),
            ),
            ["usage", prompt, cached] => {
                let usage =
                    api.usage_with_cache(prompt.parse().unwrap(), cached.parse().unwrap(), 100);
                api.answer_using("hi", streamed, &usage)
            }
            _ => api.answer("hi", streamed),
        }
    });
    ScriptedUpstream::start(script).unwrap()
}

/// Sends a call that the upstream never answers, leaves, and waits for its record.
pub async fn abandon(gateway: &Gateway, session: &str) {
    let count = async || {
        let session = gateway.get(&format!("/admin/api/sessions/{session}")).ask().await.json();
        session["requests"].as_u64().unwrap_or(0)
    };
    let before = count().await;
    let call = call_in(gateway, session, Api::Chat, &Api::Chat.prompt("hello", false));
    let is_running = async || {
        let why = gateway.get(&format!("/admin/api/sessions/{session}/why")).ask().await.json();
        why["running_requests"] == 1
    };
    tokio::select! {
        answer = call.header("x-play", "hang").send() => panic!("{answer:?}"),
        () = eventually("a call in flight", is_running) => {}
    }
    eventually("its record", async || count().await > before).await;
}
