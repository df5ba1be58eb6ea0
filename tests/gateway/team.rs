//! What a team's operator and its members do: keys, budgets, and the books.

mod budgets;
mod forgetting;
mod from_litellm;
mod holders;
mod keys;
mod month;
mod reconciling;
mod repricing;

use reqwest::{Method, RequestBuilder};

use crate::admin::dashboard::{cookie, form, serve_with_tokens, with_tokens};
use crate::diagnosis::assert_has;
use crate::support::*;

/// `route` is a method and a path below `/admin/api/`, such as `GET keys`.
fn api_request(gateway: &Gateway, route: &str, body: &Value) -> RequestBuilder {
    let (method, path) = route.split_once(' ').unwrap();
    let request = gateway.request(method.parse::<Method>().unwrap(), &format!("/admin/api/{path}"));
    if body.is_null() { request } else { request.body(body.to_string()) }
}

/// Asks the API with the admin token, which must succeed.
pub async fn admin(gateway: &Gateway, route: &str, body: Value) -> Value {
    let answer = api_request(gateway, route, &body).bearer_auth("admin").ask().await;
    assert!(answer.status < 300, "{route}: {answer:?}");
    if answer.body.is_empty() { Value::Null } else { answer.json() }
}

async fn read(gateway: &Gateway, path: &str) -> Value {
    admin(gateway, &format!("GET {path}"), Value::Null).await
}

/// Gives its secret.
async fn make_key(gateway: &Gateway, terms: Value) -> String {
    admin(gateway, "POST keys", terms).await["key"].as_str().unwrap().to_owned()
}

fn call(gateway: &Gateway, key: &str, session: &str) -> RequestBuilder {
    let call = gateway.post(Api::Chat.path(), Api::Chat.prompt("hello", false).to_string());
    call.header("x-steadygate-session", session).bearer_auth(key)
}

async fn status(gateway: &Gateway, key: &str) -> u16 {
    call(gateway, key, "s").ask().await.status
}

/// A change takes a moment to reach a gateway's memory. This waits for it by a route that costs nothing.
async fn wait_for_key(gateway: &Gateway, key: &str, holds: impl Fn(&Answer) -> bool) {
    let models = async || holds(&gateway.get("/v1/models").bearer_auth(key).ask().await);
    eventually("the key's change", models).await;
}

/// These members of each item.
fn columns(items: &Value, names: &[&str]) -> Value {
    let row = |item: &Value| names.iter().map(|name| item[name].clone()).collect::<Value>();
    items.as_array().unwrap_or_else(|| panic!("no list: {items}")).iter().map(row).collect()
}

/// Answers every call with an id of its own, as LiteLLM does, and every other request with a 404.
fn numbering_upstream() -> ScriptedUpstream {
    let calls = std::sync::atomic::AtomicUsize::new(0);
    let script = Script::by(move |request| {
        let Some(api) = Api::of_target(&request.target) else { return Reply::status(404) };
        let number = calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let answer = api.answer("hi", request.json()["stream"] == true);
        answer.header("x-litellm-call-id", &format!("call-{number}"))
    });
    ScriptedUpstream::start(script).unwrap()
}
