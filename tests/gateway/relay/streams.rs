//! After the commit: events pass as they are, and a broken stream never looks finished.

use crate::support::*;

fn begun(api: Api) -> (Reply, String) {
    let events = api.opening() + &api.delta("hi");
    (Reply::stream().send(events.clone()).pause(millis(30)), events)
}

#[tokio::test]
async fn a_stream_that_breaks_ends_in_an_error_and_is_not_retried() {
    for api in Api::ALL {
        let (reply, events) = begun(api);
        let breaks = [
            (reply.clone(), "upstream_disconnected"),
            (reply.clone().close(), "upstream_disconnected"),
            (reply.clone().reset(), "upstream_disconnected"),
            (reply.clone().send("data: {\"half").close(), "upstream_disconnected"),
            (reply.clone().send("data: [DONE]\n\n"), "upstream_disconnected"),
            (reply.hang(), "upstream_timeout"),
        ];
        let (gateway, upstream) = rig_with(
            "timeouts.idle = \"500ms\"\nretry.commit = \"first-token\"",
            breaks.iter().map(|it| it.0.clone()),
        )
        .await;

        for (calls, (reply, code)) in (1..).zip(&breaks) {
            let answer = gateway.hello(api, true).ask().await;
            let (before, error) = answer.broken();
            assert_eq!((before, &error["code"]), (&events[..], &json!(code)), "{reply:?}");
            assert!(error["message"].as_str().unwrap().contains("server error"));
            assert_eq!(upstream.received().len(), calls);
            let record = gateway.record().await;
            assert_eq!(
                (&record["outcome"], &record["estimated"]),
                (&json!("broken"), &json!(true))
            );
        }
    }
}

#[tokio::test]
async fn an_upstreams_error_event_passes_and_no_done_follows_it() {
    for api in Api::ALL {
        let (reply, events) = begun(api);
        let error = api.error_event("server_error", "it broke");
        let (gateway, _upstream) = rig([reply.send(error.clone()).send("data: [DONE]\n\n")]).await;

        let answer = gateway.hello(api, true).ask().await;

        if api == Api::Responses {
            // SDKs hand `response.failed` over as one more event, so an error that they raise follows.
            let (before, ours) = answer.broken();
            assert_eq!(before, events + &error);
            assert_eq!(
                (&ours["code"], &ours["message"]),
                (&json!("server_error"), &json!("it broke"))
            );
        } else {
            assert_eq!(answer.body, events + &error);
        }
        assert_eq!(gateway.record().await["attempts"][0]["failure"]["code"], "server_error");
    }
}

#[tokio::test]
async fn a_chat_stream_with_its_finish_reason_is_whole_without_done() {
    let events = Api::Chat.answer_body("hi", true).replace("data: [DONE]\n\n", "");
    for reply in
        [Reply::stream().send(events.clone()), Reply::stream().send(events.clone()).close()]
    {
        let (gateway, _upstream) = rig([reply]).await;
        assert_eq!(gateway.hello(Api::Chat, true).ask().await.body, events);
        assert_eq!(gateway.record().await["outcome"], "ok");
    }
}

#[tokio::test]
async fn events_arrive_as_they_come_and_a_leaving_client_closes_the_upstream() {
    for api in Api::ALL {
        let (gateway, upstream) = rig([begun(api).0.send(api.delta("second")).hang()]).await;

        let (response, _) = gateway.hello(api, true).read_until("second").await;

        assert_eq!(response.headers()["x-accel-buffering"], "no");
        drop(response);
        eventually("the upstream's close", async || upstream.open_connections() == 0).await;
        assert_eq!(gateway.record().await["outcome"], "abandoned");
    }
}

#[tokio::test]
async fn a_character_split_between_reads_arrives_whole() {
    for api in Api::ALL {
        let events = api.answer_body("€", true);
        let (first, second) = events.as_bytes().split_at(events.find('€').unwrap() + 1);
        let (gateway, _upstream) =
            rig([Reply::stream().send(first.to_vec()).pause(millis(30)).send(second.to_vec())])
                .await;
        assert_eq!(gateway.hello(api, true).ask().await.body, events);
    }
}

#[tokio::test]
async fn a_2_mib_event_passes_and_a_17_mib_one_names_the_limit() {
    for api in Api::ALL {
        let (reply, events) = begun(api);
        let rest = |mebibytes: usize| api.delta(&"x".repeat(mebibytes << 20)) + &api.ending("");
        let (gateway, _upstream) = rig([reply.clone().send(rest(2)), reply.send(rest(17))]).await;

        assert!(gateway.hello(api, true).ask().await.body == events.clone() + &rest(2));
        assert_eq!(gateway.record().await["cost_usd"], "0.003");

        let answer = gateway.hello(api, true).ask().await;
        let (before, error) = answer.broken();
        assert_eq!((before, &error["code"]), (&events[..], &json!("event_too_large")));
        assert!(error["message"].as_str().unwrap().contains("16 MiB"));
    }
}

#[tokio::test]
async fn a_slow_client_is_not_the_upstreams_silence() {
    let api = Api::Chat;
    let deltas = api.delta(&"x".repeat(1 << 20));
    let reply =
        (0..24).fold(begun(api).0, |reply, _| reply.send(deltas.clone())).send(api.ending(""));
    let (gateway, _upstream) = rig_with(r#"timeouts.idle = "1s""#, [reply]).await;

    let response = gateway.hello(api, true).send().await.unwrap();
    tokio::time::sleep(millis(2500)).await;

    assert!(response.text().await.unwrap().ends_with("data: [DONE]\n\n"));
}

#[tokio::test]
async fn an_upstream_that_ignores_stream_is_relayed_as_it_answers() {
    for (api, streamed) in every_kind() {
        let (gateway, _upstream) = rig([api.answer("hi", !streamed)]).await;
        assert_eq!(gateway.hello(api, streamed).ask().await.body, api.answer_body("hi", !streamed));
        assert_eq!(gateway.record().await["cost_usd"], "0.003");
    }
}

#[tokio::test]
async fn an_answer_with_the_wrong_content_type_is_known_by_its_bytes() {
    for (api, streamed) in every_kind() {
        let types = ["application/json", "text/event-stream"];
        let mislabelled = Reply::status(200).header("content-type", types[usize::from(!streamed)]);
        let error =
            Reply::stream().send(api.error("context_length_exceeded", "too long").to_string());
        let (gateway, upstream) =
            rig([mislabelled.send("\n").send(api.answer_body("hi", streamed)), error]).await;

        let answer = gateway.hello(api, streamed).ask().await;
        assert_eq!(answer.body, format!("\n{}", api.answer_body("hi", streamed)));
        assert_eq!(answer.header("content-type"), Some(types[usize::from(streamed)]));

        let answer = gateway.hello(api, streamed).ask().await;
        assert_eq!(
            (answer.status, answer.message(), upstream.received().len()),
            (400, "too long".into(), 2)
        );
    }
}
