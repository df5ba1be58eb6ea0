//! When a call is translated, for which upstream, and with which credential.

use super::*;
use Api::{Chat, Messages, Responses};

fn paths(upstream: &ScriptedUpstream) -> Vec<String> {
    upstream.received().into_iter().map(|request| request.target).collect()
}

fn answering(api: Api) -> Vec<Reply> {
    vec![api.answer("hi", false)]
}

#[tokio::test]
async fn an_upstream_that_speaks_the_dialect_gets_the_call_as_it_is_whatever_its_place() {
    for settings in ["", "serves = [\"m\"]"] {
        let chat = format!("{}\n{settings}", speaks(Chat));
        let (gateway, upstreams) =
            rig_several("", [(&*chat, answering(Chat)), ("", answering(Messages))]).await;
        let body = r#"{ "model": "m", "max_tokens": 5, "messages": [{"role": "user", "content": "steadygate:1:"}] }"#;

        gateway.post(Messages.path(), body).header("x-api-key", "k").ask().await;

        assert_eq!(counts(&upstreams), [0, 1]);
        let received = &upstreams[1].received()[0];
        assert_eq!((&*received.body, received.header("x-api-key")), (body.as_bytes(), Some("k")));
    }
}

#[tokio::test]
async fn a_backup_in_another_dialect_takes_over_only_if_it_names_the_model() {
    for (names, status, at_backup) in
        [("", 503, 0), ("serves = [\"m\"]", 200, 1), ("models = { \"*\" = \"other\" }", 200, 1)]
    {
        let backup = format!("{}\napi_key_env = \"KEY\"\n{names}", speaks(Chat));
        let (gateway, upstreams) =
            rig_several("", [("", vec![Reply::status(503)]), (&*backup, answering(Chat))]).await;

        let answer = gateway.hello(Messages, false).header("x-api-key", "sk-ant-1").ask().await;

        assert_eq!((answer.status, counts(&upstreams)[1]), (status, at_backup));
        for request in upstreams[1].received() {
            assert_eq!(
                (request.header("authorization"), request.header("x-api-key")),
                (Some(&*format!("Bearer {KEY}")), None)
            );
        }
    }
}

#[tokio::test]
async fn what_cannot_cross_waits_for_the_upstream_that_speaks_its_dialect() {
    let backup = format!("{}\nserves = [\"m\"]", speaks(Messages));
    let primary = vec![Reply::status(503), Chat.answer("hi", false)];
    let (gateway, upstreams) =
        rig_several("", [("", primary), (&*backup, answering(Messages))]).await;

    let answer =
        gateway.call(Chat, &request(Chat, json!([user("hi")]), json!({"n": 2}))).ask().await;

    assert_eq!((answer.status, counts(&upstreams)), (200, [2, 0]));
}

#[tokio::test]
async fn only_conversations_are_translated() {
    let (gateway, upstream) = rig_speaking(Messages, Vec::new()).await;
    let answer = gateway.post("/v1/embeddings", r#"{"model": "m"}"#).ask().await;
    assert_eq!(
        (answer.refusal(), upstream.received().len()),
        ((404, "model_not_served".to_owned()), 0)
    );
}

#[tokio::test]
async fn the_credential_moves_and_each_dialects_own_headers_stay_behind() {
    let (gateway, upstream) = rig_speaking(Chat, answering(Chat)).await;
    let call = gateway.post("/v1/messages?beta=true", Messages.prompt("hi", false).to_string());
    call.header("x-api-key", "k")
        .header("anthropic-beta", "b")
        .header("anthropic-version", "v")
        .ask()
        .await;
    let request = &upstream.received()[0];
    let headers = ["authorization", "x-api-key", "anthropic-beta", "anthropic-version"]
        .map(|name| request.header(name));
    assert_eq!((&*request.target, headers), (Chat.path(), [Some("Bearer k"), None, None, None]));

    let (gateway, upstream) = rig_speaking(Messages, answering(Messages)).await;
    gateway.hello(Responses, false).bearer_auth("sk-ant-1").ask().await;
    let request = &upstream.received()[0];
    let headers =
        ["authorization", "x-api-key", "anthropic-version"].map(|name| request.header(name));
    assert_eq!(headers, [None, Some("sk-ant-1"), Some("2023-06-01")]);
}

#[tokio::test]
async fn a_makers_key_never_follows_a_translated_call_to_another_maker() {
    for (client, upstream, key) in [
        (Messages, Chat, "sk-ant-1"),
        (Responses, Chat, "sk-proj-1"),
        (Chat, Messages, "sk-proj-1"),
        (Chat, Responses, "sk-ant-1"),
        (Responses, Chat, "sk-00T3BlbkFJ00"),
    ] {
        let (gateway, server) = rig_speaking(upstream, answering(upstream)).await;
        let price_list = server.lists_prices([Reply::status(404)]);
        let body = request(client, json!([user("hi")]), json!({"model": "unpriced"}));

        let answer = gateway.call(client, &body).bearer_auth(key).ask().await;

        assert_eq!(answer.refusal(), (400, "cannot_translate".to_owned()));
        assert!(
            answer.message().contains("never follows") && !answer.body.contains(key),
            "{answer:?}"
        );
        assert_eq!((server.received().len(), price_list.received().len()), (0, 0));
    }
}

#[tokio::test]
async fn a_missing_route_leads_to_chat_and_then_to_the_rest_and_what_works_is_remembered() {
    let llama_cpp = Reply::json(
        404,
        &json!({"error": {"message": "File Not Found", "type": "not_found_error", "code": 404}}),
    );
    let openai = Reply::json(
        404,
        &json!({"error": {"message": "Invalid URL (POST /v1/messages) (request id: 1)"}}),
    );
    let page = Reply::status(405).send("<html>Our model is great</html>");
    for missing in [
        Reply::status(404),
        Reply::json(404, &json!({"detail": "Not Found"})),
        llama_cpp,
        openai,
        page,
    ] {
        let (gateway, upstream) =
            rig([missing.clone(), missing, Responses.answer("hi", false)]).await;
        for _ in 0..2 {
            assert_eq!(
                Heard::of(Messages, &gateway.hello(Messages, false).ask().await).said.text,
                "hi"
            );
        }

        assert_eq!(paths(&upstream), [Messages, Chat, Responses, Responses].map(Api::path));
        assert_eq!(
            each(&gateway.records().await.into(), "upstream_dialect"),
            json!(["responses", "responses"])
        );
    }
}

#[tokio::test]
async fn a_404_about_something_else_or_on_a_route_that_has_answered_is_the_clients() {
    for message in [
        "The model `m` does not exist",
        "No endpoints found that support tool use",
        "Previous response with id 'r' not found.",
        "File not found: file_011",
    ] {
        let (gateway, upstream) =
            rig([Reply::json(404, &json!({"error": {"message": message}}))]).await;
        assert_eq!(
            (&*gateway.hello(Responses, false).ask().await.message(), paths(&upstream).len()),
            (message, 1)
        );
    }

    let (gateway, upstream) = rig([Messages.answer("hi", false), Reply::status(404)]).await;
    gateway.hello(Messages, false).ask().await;
    assert_eq!(
        (gateway.hello(Messages, false).ask().await.status, paths(&upstream).len()),
        (404, 2)
    );
}

#[tokio::test]
async fn an_address_without_any_route_gives_the_first_error_and_is_not_held_against_it() {
    let missing = |words| Reply::json(404, &json!({"detail": words}));
    let (gateway, upstream) =
        rig([missing("first"), missing("second"), missing("third"), Messages.answer("hi", false)])
            .await;

    let answer = gateway.hello(Messages, false).ask().await;
    assert_eq!((answer.status, answer.json()), (404, json!({"detail": "first"})));
    assert_eq!(gateway.hello(Messages, false).ask().await.status, 200);
    assert_eq!(paths(&upstream), [Messages, Chat, Responses, Messages].map(Api::path));
}

#[tokio::test]
async fn a_missing_route_leads_first_to_an_upstream_that_has_it() {
    let upstreams =
        [("api_key_env = \"KEY\"", vec![Reply::status(404)]), ("", answering(Messages))];
    let (gateway, upstreams) = rig_several("", upstreams).await;
    assert_eq!(gateway.hello(Messages, false).ask().await.status, 200);
    assert_eq!(counts(&upstreams), [1, 1]);
}

#[tokio::test]
async fn after_a_missing_route_the_refusal_names_what_cannot_cross() {
    let (gateway, _upstream) = rig([Reply::status(404)]).await;
    let body = request(Responses, json!([user("hi")]), json!({"previous_response_id": "resp_1"}));
    let answer = gateway.call(Responses, &body).ask().await;
    assert!(
        answer.status == 400 && answer.message().contains("`previous_response_id`"),
        "{answer:?}"
    );
}

#[tokio::test]
async fn a_hiccup_a_full_upstream_or_a_backups_rejection_leaves_a_call_where_it_was_answered() {
    let backup = format!("{}\nserves = [\"m\"]", speaks(Chat));
    let rejecting = || vec![Reply::json(400, &Chat.error("bad", "no images"))];
    for (failures, at_backup) in [(1, 0), (3, 1)] {
        let mut primary = vec![Reply::status(529); failures];
        primary.push(Messages.answer("hi", false).after(millis(50)));
        let (gateway, upstreams) =
            rig_several("", [("max_concurrent = 1", primary), (&*backup, rejecting())]).await;

        let first = gateway.hello(Messages, false).ask().await;
        let (second, third) = tokio::join!(
            gateway.hello(Messages, false).ask(),
            gateway.hello(Messages, false).ask()
        );

        assert_eq!([first, second, third].map(|answer| answer.status), [200; 3]);
        assert_eq!(counts(&upstreams), [failures + 3, at_backup]);
    }
}

#[tokio::test]
async fn a_server_that_wants_a_bearer_or_knows_the_dialect_in_part_is_tried_in_chat() {
    for (client, status, error) in [
        (Messages, 401, json!("Unauthorized")),
        (Responses, 400, json!({"message": "Cannot determine type of 'item'"})),
        (
            Messages,
            500,
            json!({"message": "Jinja Exception: System message must be at the beginning."}),
        ),
    ] {
        let (gateway, upstream) =
            rig([Reply::json(status, &json!({"error": error})), Chat.answer("hi", false)]).await;
        for _ in 0..2 {
            assert_eq!(
                gateway.hello(client, false).header("x-api-key", "k").ask().await.status,
                200
            );
        }
        assert_eq!(paths(&upstream), [client, Chat, Chat].map(Api::path));
    }
}

#[tokio::test]
async fn a_404_that_led_to_no_answer_or_was_for_the_clients_own_path_is_not_remembered() {
    for path in ["/v1/messages", "/typo/v1/messages"] {
        let (gateway, upstream) = rig([Reply::status(404), Messages.answer("hi", false)]).await;
        let call = |path| gateway.post(path, Messages.prompt("hi", false).to_string());
        assert_ne!(call(path).header("x-api-key", "sk-ant-1").ask().await.status, 200);

        assert_eq!(call(Messages.path()).ask().await.status, 200);
        assert_eq!(paths(&upstream), [path, Messages.path()]);
    }
}

#[tokio::test]
async fn a_call_that_cannot_cross_tries_a_route_that_was_missing_for_another() {
    let (gateway, upstream) =
        rig([Reply::status(404), Chat.answer("hi", false), Messages.answer("hi", false)]).await;
    gateway.hello(Messages, false).ask().await;
    assert_eq!(
        gateway.hello(Messages, false).header("x-api-key", "sk-ant-1").ask().await.status,
        200
    );
    assert_eq!(paths(&upstream), [Messages, Chat, Messages].map(Api::path));
}
