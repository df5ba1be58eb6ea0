//! A translated call is as reliable as any other, and a broken answer never looks whole.

use super::*;
use Api::{Chat, Messages, Responses};

fn begun(api: Api) -> Reply {
    Reply::stream().send(api.opening() + &api.delta("Half of"))
}

#[tokio::test]
async fn failures_before_the_commit_are_retried_unseen() {
    for (client, upstream) in pairs() {
        let overloaded = Reply::stream()
            .send(upstream.opening() + &upstream.error_event("overloaded_error", "busy"));
        let whole = Said::text("All of it").reply(upstream, true);
        let replies = vec![Reply::cloudflare(522), overloaded, begun(upstream).close(), whole];
        let (gateway, server) = rig_speaking(upstream, replies).await;

        let answer =
            gateway.hello(client, true).header("x-steadygate-commit", "complete").ask().await;

        assert_eq!(Heard::of(client, &answer).said.text, "All of it");
        assert!(server.received().iter().all(|it| it.body == server.received()[0].body));
        let record = gateway.record().await;
        assert_eq!(
            json!([record["cost_usd"], record["estimated"], answer.ours("attempts")]),
            json!(["0.003", false, "4"])
        );
    }
}

#[tokio::test]
async fn an_answer_that_breaks_after_the_commit_ends_in_the_clients_own_error() {
    for (client, upstream) in pairs() {
        let begun = || begun(upstream).pause(millis(30));
        for reply in [
            begun(),
            begun().reset(),
            begun().send(upstream.error_event("server_error", "it broke")),
        ] {
            let (gateway, _server) = rig_speaking(upstream, vec![reply]).await;
            let answer = gateway.hello(client, true).ask().await;

            let (before, error) = answer.broken();
            assert!(
                before.contains("Half of")
                    && !client.has_ended(before)
                    && !before.contains("it broke"),
                "{answer:?}"
            );
            assert_eq!(
                error["type"],
                if client == Messages { "overloaded_error" } else { "server_error" }
            );
            assert_eq!(gateway.record().await["outcome"], "broken");
        }
    }
}

#[tokio::test]
async fn text_arrives_before_the_upstream_has_finished_and_silences_get_heartbeats() {
    for (client, upstream) in pairs() {
        let config = "timeouts.heartbeat = \"20ms\"";
        let (gateway, _servers) =
            rig_several(config, [(&*speaks(upstream), vec![begun(upstream).hang()])]).await;
        let (_response, read) = gateway.hello(client, true).read_until(HEARTBEAT).await;
        assert!(read.contains("Half of"), "{read}");
    }
}

#[tokio::test]
async fn malformed_arguments_are_retried_where_the_client_could_not_tell() {
    let malformed = chat_stream(&[call_delta(0, "f", r#"{"p":"a"#)], "tool_calls");
    let sound = chat_stream(&[call_delta(0, "f", r#"{"p":"a"}"#)], "tool_calls");
    let (gateway, _upstream) = rig_speaking(Chat, vec![malformed.clone(), sound]).await;
    let answer = gateway.hello(Messages, false).ask().await;
    assert_eq!(
        (&answer.json()["content"][0]["input"], answer.ours("attempts")),
        (&json!({"p": "a"}), Some("2"))
    );

    let heard = heard(Responses, Chat, Responses.prompt("hi", true), malformed).await;
    assert_eq!(heard.entries[0]["arguments"], r#"{"p":"a"#);
}

#[tokio::test]
async fn half_a_custom_tools_input_is_never_handed_over() {
    let body = request(
        Responses,
        json!([user("hi")]),
        json!({"tools": [{"type": "custom", "name": "exec"}], "stream": true}),
    );
    for finish in ["length", "tool_calls"] {
        let reply = chat_stream(&[call_delta(0, "exec", r#"{"input":"rm -r /tmp"#)], finish);
        let (gateway, _upstream) = rig_speaking(Chat, vec![reply]).await;
        let answer = gateway.call(Responses, &body).ask().await;
        assert!(
            !answer.body.contains("rm -r") && !answer.body.contains("response.completed"),
            "{answer:?}"
        );
    }
}

#[tokio::test]
async fn the_client_gets_the_form_that_it_asked_for_whichever_the_upstream_sends() {
    for ((client, upstream), streamed) in pairs().flat_map(|pair| [(pair, true), (pair, false)]) {
        let trailing = if streamed { "" } else { "data: [DONE]\n\n" };
        let (gateway, _server) = rig_speaking(
            upstream,
            vec![Said::text("hi").reply(upstream, !streamed).send(trailing)],
        )
        .await;
        let answer = gateway.hello(client, streamed).ask().await;
        assert_eq!(
            (&*Heard::of(client, &answer).said.text, answer.body.starts_with('{')),
            ("hi", !streamed)
        );
    }
}

#[tokio::test]
async fn an_error_keeps_its_status_and_words_in_the_clients_form() {
    let gemini =
        json!([{"error": {"code": 403, "message": "not for you", "status": "PERMISSION_DENIED"}}]);
    let (gateway, _upstream) = rig_speaking(Chat, vec![Reply::json(403, &gemini)]).await;
    let answer = gateway.hello(Messages, true).ask().await;
    let error =
        json!({"type": "permission_error", "message": "not for you", "code": "upstream_error"});
    assert_eq!((answer.status, answer.json()), (403, json!({"type": "error", "error": error})));

    let anthropic =
        json!({"type": "error", "error": {"type": "authentication_error", "message": "bad key"}});
    let (gateway, _upstream) = rig_speaking(Messages, vec![Reply::json(401, &anthropic)]).await;
    let answer = gateway.hello(Chat, false).ask().await;
    assert_eq!(
        (answer.refusal(), &*answer.message()),
        ((401, "authentication_error".to_owned()), "bad key")
    );
    assert_eq!(answer.json()["type"], Value::Null);
}

#[tokio::test]
async fn a_refusal_is_still_a_refusal() {
    let filtered = || chat_stream(&[json!({"content": "No."})], "content_filter: RECITATION");
    assert_eq!(
        heard(Messages, Chat, Messages.prompt("hi", true), filtered()).await.whole["stop_reason"],
        "refusal"
    );
    let whole = heard(Responses, Chat, Responses.prompt("hi", true), filtered()).await.whole;
    assert_eq!(
        json!([whole["status"], whole["incomplete_details"]["reason"]]),
        json!(["incomplete", "content_filter"])
    );
}

#[tokio::test]
async fn an_answer_past_the_limit_on_what_is_held_ends_in_an_error() {
    let long = (0..40)
        .fold(begun(Chat), |reply, _| reply.send(Chat.delta(&"x".repeat(4000))).pause(millis(1)));
    let (gateway, _upstreams) = rig_several(
        "limits.held_answer = \"64KiB\"",
        [(&*speaks(Chat), vec![long.send(Chat.ending(""))])],
    )
    .await;
    assert_eq!(gateway.hello(Messages, true).ask().await.broken().1["code"], "answer_too_large");
}

#[tokio::test]
async fn a_cap_stops_a_translated_session() {
    let (gateway, upstream) = rig_speaking(Chat, vec![Chat.answer("hi", true)]).await;
    assert_eq!(gateway.capped(Messages, true, "0.002").ask().await.status, 200);
    assert_eq!(
        (gateway.hello(Messages, true).ask().await.status, upstream.received().len()),
        (402, 1)
    );
}

#[tokio::test]
async fn a_damaged_event_leaves_no_hole_in_an_answer_that_looks_whole() {
    for (client, upstream) in pairs() {
        let damaged = format!("{}\n\n", upstream.delta("NOT ").split_once("NOT ").unwrap().0);
        let reply = begun(upstream).pause(millis(30)).send(damaged + &upstream.ending(""));
        let (gateway, _server) = rig_speaking(upstream, vec![reply]).await;
        assert_eq!(gateway.hello(client, true).ask().await.broken().1["code"], "malformed_answer");
    }
}

#[tokio::test]
async fn a_200_that_is_no_answer_is_not_turned_into_an_empty_one() {
    let no_call = json!({"choices": [{"message": {"content": ""}, "finish_reason": "tool_calls"}]});
    let no_answer = json!({"detail": "Not logged in"});
    for (body, code) in [(no_answer, "upstream_unreadable"), (no_call, "malformed_answer")] {
        let (gateway, _upstream) = rig_speaking(Chat, vec![Reply::json(200, &body)]).await;
        assert_eq!(gateway.hello(Messages, false).ask().await.refusal(), (502, code.to_owned()));
    }
}

#[tokio::test]
async fn a_call_that_was_cut_before_its_arguments_is_not_given_empty_ones() {
    let block = json!({"type": "tool_use", "id": "c1", "name": "exec", "input": {}});
    let events = [
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}),
    ];
    let whole = json!({"content": [block], "stop_reason": "max_tokens"});
    let body = request(
        Responses,
        json!([user("hi")]),
        json!({"tools": [{"type": "custom", "name": "exec"}], "stream": true}),
    );

    for reply in [Reply::stream().send(Messages.events(&events)), Reply::json(200, &whole)] {
        let (gateway, _upstream) = rig_speaking(Messages, vec![reply]).await;
        let answer = gateway.call(Responses, &body).ask().await;
        assert!(
            answer.body.contains("response.incomplete")
                && !answer.body.contains("output_item.done"),
            "{answer:?}"
        );
    }
}
