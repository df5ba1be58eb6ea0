//! A tool that the provider runs, and that can change things, runs once.

use crate::support::*;

const COMPLETE: &str = "retry.commit = \"complete\"";

/// Each dialect's member of the request that offers one, and the event with which it shows.
fn tools() -> [(Api, &'static str, Value, Value); 4] {
    let item = |kind| json!({"type": "response.output_item.added", "output_index": 0, "item": {"type": kind}});
    let block = |block| json!({"type": "content_block_start", "index": 1, "content_block": block});
    [
        (
            Api::Responses,
            "tools",
            json!([{"type": "mcp", "server_label": "shop"}]),
            item("mcp_call"),
        ),
        (
            Api::Responses,
            "tools",
            json!([{"type": "code_interpreter"}]),
            item("code_interpreter_call"),
        ),
        (
            Api::Messages,
            "mcp_servers",
            json!([{"name": "shop"}]),
            block(json!({"type": "mcp_tool_use"})),
        ),
        (
            Api::Messages,
            "tools",
            json!([{"type": "code_execution_20260120"}]),
            block(json!({"type": "server_tool_use", "name": "bash_code_execution"})),
        ),
    ]
}

fn offering(api: Api, member: &str, tools: &Value, streamed: bool) -> Value {
    let mut request = api.prompt("order it", streamed);
    request[member] = tools.clone();
    request
}

#[tokio::test]
async fn a_stream_commits_when_the_tool_shows_even_if_the_request_did_not_name_it() {
    for (api, _, _, event) in tools() {
        let events = api.opening() + &api.events(&[event]);
        let (gateway, upstream) =
            rig_with(COMPLETE, [Reply::stream().send(events.clone()).close()]).await;
        assert_eq!(
            (gateway.hello(api, true).ask().await.broken().0, upstream.received().len()),
            (&events[..], 1)
        );
    }
}

#[tokio::test]
async fn a_call_that_offers_one_is_repeated_only_after_an_attempt_that_cannot_have_run() {
    let in_chat = (Api::Chat, "tools", json!([{"type": "mcp"}]), Value::Null);
    for (api, member, tools, _) in tools().into_iter().chain([in_chat]) {
        let harmless = [Reply::status(503), Reply::status(429), Reply::cloudflare(521)];
        let failures = [Reply::nothing(), Reply::status(500), Reply::status(502), Reply::stream()];
        let script = failures.iter().flat_map(|failure| harmless.iter().chain([failure]).cloned());
        let (gateway, _upstream) = rig_with(COMPLETE, script).await;
        for streamed in [true, false, true, false] {
            let answer = gateway.call(api, &offering(api, member, &tools, streamed)).ask().await;
            assert_eq!(
                (answer.status >= 500, answer.ours("attempts")),
                (true, Some("4")),
                "{tools}"
            );
        }
    }
}

#[tokio::test]
async fn an_error_inside_a_200_is_retried_only_where_the_stream_would_have_shown_the_tool() {
    for (api, streamed) in every_kind() {
        let error = if streamed {
            Reply::stream().send(api.opening() + &api.error_event("rate_limit_exceeded", "no"))
        } else {
            Reply::json(200, &api.error("rate_limit_exceeded", "no"))
        };
        let (gateway, upstream) = rig([error, api.answer("hi", streamed)]).await;
        gateway.call(api, &offering(api, "tools", &json!([{"type": "mcp"}]), streamed)).ask().await;
        assert_eq!(upstream.received().len() == 2, streamed && api != Api::Chat, "{api:?}");
    }
}

#[tokio::test]
async fn a_search_or_the_clients_own_tool_changes_nothing_and_is_retried() {
    let api = Api::Responses;
    let tools =
        json!([{"type": "web_search"}, {"type": "function", "name": "mcp"}, {"type": "shell"}]);
    let searching = api.events(&[
        json!({"type": "response.output_item.added", "item": {"type": "web_search_call"}}),
    ]);
    let cut = Reply::stream().send(api.opening() + &searching).close();
    let (gateway, _upstream) = rig_with(COMPLETE, [cut, api.answer("hi", true)]).await;
    assert_eq!(
        gateway.call(api, &offering(api, "tools", &tools, true)).ask().await.body,
        api.answer_body("hi", true)
    );
}

#[tokio::test]
async fn a_call_that_adds_to_a_stored_conversation_is_repeated_only_if_it_cannot_have_run() {
    let api = Api::Responses;
    for (failure, attempts) in [(Reply::status(503), 2), (Reply::status(500), 1)] {
        let (gateway, upstream) = rig([failure, api.answer("hi", false)]).await;

        gateway.call(api, &offering(api, "conversation", &json!("conv_1"), false)).ask().await;

        assert_eq!(upstream.received().len(), attempts);
    }
}
