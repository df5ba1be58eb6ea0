//! Holdouts, scores and `compare`.

use reqwest::Method;

use super::{assert_has, call_in};
use crate::support::talk::*;
use crate::support::*;

const CLEANUP: &str = "Delete the old build folders.";

async fn score(gateway: &Gateway, session: &str, body: &str) -> Answer {
    gateway
        .request(Method::PUT, &format!("/admin/api/sessions/{session}/score"))
        .body(body.to_owned())
        .ask()
        .await
}

#[tokio::test]
async fn a_holdout_withholds_the_note_from_the_same_half_and_compare_finds_its_effect() {
    let (api, upstream) = (Api::Chat, upstream([Api::Chat.answer("hi", false)]));
    let home = Home::with_config("rules.cleanup.holdout = 0.5");
    let turns =
        [human(CLEANUP), says("I found build-1. Shall I delete it?"), human("Yes, go ahead.")];
    let sent = || String::from_utf8(upstream.received().pop().unwrap().body.into()).unwrap();

    let mut sides = Vec::new();
    let mut gateway = home.serve(&upstream.url()).await;
    for number in 0..40 {
        let session = format!("task-{number}");
        let answer = call_in(&gateway, &session, api, &api.prompt(CLEANUP, false)).ask().await;
        let has_note = sent().contains("file cleanup");
        assert_eq!(answer.ours("rules"), has_note.then_some("cleanup"));
        let passes = has_note != (number % 10 == 0);
        assert_eq!(
            score(&gateway, &session, &json!({"score": u8::from(passes)}).to_string()).await.status,
            200
        );
        sides.push(has_note);
    }
    gateway.hello(api, false).ask().await;
    gateway.stop().await;

    // After a restart, too. The cleanup's part of the confirmation goes with the cleanup's note.
    let gateway = home.serve(&upstream.url()).await;
    for (number, has_note) in sides.iter().enumerate() {
        let body = request(api, &entries(api, &turns), false);
        call_in(&gateway, &format!("task-{number}"), api, &body).ask().await;
        assert!(sent().contains("has approved"));
        assert_eq!(sent().matches("file cleanup").count(), 2 * usize::from(*has_note));
    }

    let with_note = sides.iter().filter(|it| **it).count();
    assert!((12..=28).contains(&with_note));
    let records = home.spend("--requests").await;
    let withheld = records["requests"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["withheld_rules"] == json!(["cleanup"]));
    assert_eq!(withheld.count(), 2 * (40 - with_note));

    let compared = home.report("compare --by rule:cleanup").await;
    let [held_out, given] = &compared["groups"].as_array().unwrap()[..] else {
        panic!("{compared}")
    };
    assert_eq!(
        json!([held_out["name"], held_out["sessions"], given["sessions"]]),
        json!(["held out", 40 - with_note, with_note])
    );
    assert!(given["score"]["difference"]["low"].as_f64() > Some(0.4), "{compared}");
    assert_eq!(
        (&given["calls"]["mean"], &given["calls"]["difference"]["high"]),
        (&json!(2.0), &json!(0.0))
    );
    let table = home.run("compare --by rule:cleanup").await.stdout;
    assert_has(
        &table,
        &[
            "95% interval",
            "$0.00600",
            "score higher by 0.",
            "no clear difference in cost, calls and findings",
        ],
    );
    assert_has(
        &home.run("compare --by rule:confirmation").await.stdout,
        &["only one group", "holdout = 0.5"],
    );
}

#[tokio::test]
async fn a_conversation_without_an_id_stays_on_its_side_when_its_answer_moves_it() {
    let api = Api::Chat;
    let replies = (0..90).map(|number| api.answer(&format!("Answer {number}"), false));
    let (gateway, upstream) = rig_with("rules.cleanup.holdout = '50%'", replies).await;
    let has_note = async |turns: &[ScriptedTurn]| {
        gateway.post(api.path(), request(api, &entries(api, turns), false).to_string()).ask().await;
        upstream.received().pop().unwrap().json().to_string().contains("file cleanup")
    };

    let mut sides = std::collections::BTreeSet::new();
    for number in 0..30 {
        let opening = human(&format!("Delete the old log files in folder{number}."));
        let side = has_note(std::slice::from_ref(&opening)).await;
        assert_eq!(has_note(std::slice::from_ref(&opening)).await, side);
        assert_eq!(
            has_note(&[opening, says(&format!("Answer {}", 3 * number + 1)), human("Hm.")]).await,
            side
        );
        sides.insert(side);
    }
    assert_eq!(sides.len(), 2);
}

#[tokio::test]
async fn groups_by_model_or_tag_leave_unknowns_out_and_say_when_they_are_too_few() {
    let (api, upstream) = (Api::Chat, healthy_upstream());
    let gateway = Home::new().serve(&upstream.url()).await;
    for number in 0..20 {
        let (session, model) = (number.to_string(), if number < 11 { "m" } else { "alias" });
        let tags = if number < 3 { "arm==1+1" } else { "arm=b" };
        for model in [model, model, "titles"] {
            call_in(&gateway, &session, api, &json!({"model": model}))
                .header("x-steadygate-tags", tags)
                .ask()
                .await;
        }
    }

    let by_model = gateway.home.report("compare --by model").await;
    let groups = by_model["groups"].as_array().unwrap().iter();
    let groups: Vec<_> = groups
        .map(|it| json!([it["name"], it["sessions"], it["cost_usd"]["mean"], it["score"]["mean"]]))
        .collect();
    assert_eq!(groups, [json!(["m", 11, null, null]), json!(["alias", 9, null, null])]);

    let by_tag = gateway.home.run("compare --by tag:arm --model m").await.stdout;
    assert_has(
        &by_tag,
        &["too few to tell, with 3 sessions against 8", "No session has a score", "$0.00600"],
    );
    assert_has(
        &gateway.home.run("compare --by tag:arm --format csv").await.stdout,
        &["'=1+1,calls,3,3,,,"],
    );
    assert_has(&gateway.home.run("compare --by colour").await.stderr, &["expected rule:NAME"]);
}

#[tokio::test]
async fn a_score_is_set_replaced_and_removed_and_must_be_a_number() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    gateway.hello(Api::Chat, false).ask().await;
    for value in [json!(0.25), json!(-3.0), Value::Null] {
        assert_eq!(
            score(&gateway, "s", &json!({"score": value}).to_string()).await.json()["score"],
            value
        );
        assert_eq!(gateway.home.spend("--session s").await["score"], value);
    }

    for body in ["", "{}", r#"{"score": "good"}"#, r#"{"score": 1e300}"#] {
        assert_eq!(
            score(&gateway, "s", body).await.refusal(),
            (400, "invalid_score".into()),
            "{body}"
        );
    }
    assert_eq!(score(&gateway, "nobody", r#"{"score": 1}"#).await.status, 404);
}
