//! `complete` commit: a cut in mid-answer is retried unseen too.

use crate::support::*;

const COMPLETE: &str = "retry.commit = \"complete\"\ntimeouts.idle = \"500ms\"";

fn begun(api: Api) -> Reply {
    Reply::stream().send(api.opening() + &api.delta("lost")).pause(millis(10))
}

#[tokio::test]
async fn cuts_errors_and_silence_in_mid_answer_are_never_seen() {
    for api in Api::ALL {
        let error = begun(api).send(api.error_event("server_error", "no"));
        let script =
            [begun(api), begun(api).reset(), error, begun(api).hang(), api.answer("hi", true)];
        let (gateway, _upstream) = rig_with(COMPLETE, script).await;

        let answer = gateway.hello(api, true).ask().await;

        assert_eq!(
            (&answer.body, answer.ours("attempts")),
            (&api.answer_body("hi", true), Some("5"))
        );
        let record = gateway.record().await;
        assert_eq!(record["attempts"][3]["failure"]["kind"], "idle_timeout");
        // Three prompts with one token each, and a whole answer for the one that was left running.
        assert_eq!(
            (&record["cost_usd"], &record["possibly_billed_usd"]),
            (&json!("0.003"), &json!("0.00903"))
        );
    }
}

#[tokio::test]
async fn the_header_beats_the_setting_both_ways() {
    let api = Api::Chat;
    for (config, header, attempts) in [("", "complete", "2"), (COMPLETE, "first-token", "1")] {
        let (gateway, _upstream) =
            rig_with(config, [begun(api).close(), api.answer("hi", true)]).await;
        let call = |header| gateway.hello(api, true).header("x-steadygate-commit", header).ask();
        assert_eq!(call(header).await.ours("attempts"), Some(attempts));
        assert_eq!(call("whole").await.refusal(), (400, "invalid_header".into()));
    }
}

#[tokio::test]
async fn cuts_that_last_end_in_an_error_with_no_part_of_an_answer() {
    for api in Api::ALL {
        let (gateway, _upstream) = rig_with(COMPLETE, [begun(api).close()]).await;
        let answer = gateway.hello(api, true).ask().await;
        assert_eq!(
            (answer.refusal(), answer.ours("attempts")),
            ((502, "upstream_disconnected".into()), Some("8"))
        );
    }
}

#[tokio::test]
async fn a_final_error_in_mid_answer_is_not_retried() {
    for api in Api::ALL {
        let refusal = api.error_event("content_filter", "no");
        let (gateway, upstream) = rig_with(COMPLETE, [begun(api).send(refusal.clone())]).await;
        assert!(gateway.hello(api, true).ask().await.body.contains(&refusal));
        assert_eq!(
            (upstream.received().len(), &gateway.record().await["outcome"]),
            (1, &json!("broken"))
        );
    }
}

#[tokio::test]
async fn an_answer_that_outgrows_its_room_commits_and_streams_on() {
    for (api, limit) in Api::ALL.into_iter().zip(["held_answer", "buffered", "held_answer"]) {
        let deltas = api.delta(&"x".repeat(1000)).repeat(300);
        let long = begun(api).send(deltas.clone()).pause(millis(30));
        let config = format!("{COMPLETE}\nlimits.{limit} = \"100KiB\"");
        let (gateway, upstream) =
            rig_with(&config, [long.clone().send(api.ending("")), long.close()]).await;
        let events = api.opening() + &api.delta("lost") + &deltas;

        assert!(gateway.hello(api, true).ask().await.body == events.clone() + &api.ending(""));
        assert!(gateway.hello(api, true).ask().await.broken().0 == events);
        assert_eq!(upstream.received().len(), 2);
    }
}

#[tokio::test]
async fn what_was_held_for_a_client_that_left_is_possibly_billed() {
    let api = Api::Messages;
    let config = "retry.commit = \"complete\"\ntimeouts.hold_headers = \"500ms\"";
    let (gateway, _upstream) = rig_with(
        config,
        [Reply::stream().send(api.opening() + &api.delta(&"x".repeat(4000))).hang()],
    )
    .await;
    gateway.hello(api, true).read_until(HEARTBEAT).await;
    let record = gateway.record().await;
    assert_eq!(
        (&record["cost_usd"], &record["possibly_billed_usd"]),
        (&json!("0"), &json!("0.012"))
    );
}

#[tokio::test]
async fn by_default_the_repeat_of_a_cut_answer_is_held() {
    for api in Api::ALL {
        let (gateway, _upstream) =
            rig([begun(api).close(), begun(api).close(), api.answer("hi", true)]).await;
        assert!(gateway.hello(api, true).ask().await.broken().0.contains("lost"));
        assert_eq!(gateway.hello(api, true).ask().await.body, api.answer_body("hi", true));
    }
}

#[tokio::test]
async fn by_default_answers_are_held_while_the_upstream_cuts_them_and_stream_again_once_it_stops() {
    let api = Api::Chat;
    let (cut, whole) = (begun(api).close(), api.answer("hi", true));
    let (gateway, _upstream) =
        rig([vec![cut; 3], vec![whole; 75], vec![begun(api).hang()]].concat()).await;
    let call = |number: usize| gateway.call(api, &api.prompt(&number.to_string(), true));

    for number in 0..2 {
        assert!(call(number).ask().await.broken().0.contains("lost"));
    }
    for number in 2..77 {
        assert_eq!(call(number).ask().await.body, api.answer_body("hi", true));
    }
    call(77).read_until("lost").await;
}

#[tokio::test]
async fn an_answer_that_is_under_way_at_the_deadline_commits_then() {
    let api = Api::Messages;
    let thinking = json!({"type": "content_block_start", "content_block": {"type": "thinking"}});
    let thinking = Reply::stream().send(api.opening() + &api.events(&[thinking]));
    for (reply, words) in [(begun(api), "lost"), (thinking, "thinking")] {
        let config = "retry.commit = \"complete\"\nretry.deadline = \"500ms\"";
        let (gateway, _upstream) = rig_with(config, [reply.hang()]).await;
        let started = std::time::Instant::now();
        gateway.hello(api, true).read_until(words).await;
        assert!(started.elapsed() >= millis(500));
    }
}
