//! Why the prompt cache missed.

use super::{assert_has, call_in, puppet};
use crate::support::talk::*;
use crate::support::*;

const CONFIG: &str = "prices.other = { input = 2, output = 10, cache_read = 0.2 }
prices.flat = { input = 2, output = 10, cache_read = 2 }";

/// A conversation after `steps` tool calls.
fn turns(task: &str, steps: usize) -> Vec<ScriptedTurn> {
    let steps = (0..steps).map(|step| shell(&format!("{task} {step}")).alone());
    [human(task)].into_iter().chain(steps).collect()
}

fn body(api: Api, system: &str, turns: &[ScriptedTurn]) -> Value {
    let mut entries = entries(api, turns);
    if api == Api::Chat {
        entries.insert(0, json!({"role": "system", "content": system}));
    }
    let mut body = request(api, &entries, turns.len().is_multiple_of(2));
    match api {
        Api::Chat => {}
        Api::Responses => body["instructions"] = system.into(),
        Api::Messages => {
            let billing = format!("x-anthropic-billing-header: cch={}", turns.len());
            body["system"] = json!([{"type": "text", "text": billing}, {"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]);
        }
    }
    body
}

/// Sends a call that reports this prompt and this much of it cached, and gives its `cache_miss`.
async fn miss(
    gateway: &Gateway,
    session: &str,
    api: Api,
    body: &Value,
    [prompt, cached]: [u64; 2],
) -> Value {
    let call =
        call_in(gateway, session, api, body).header("x-play", format!("usage {prompt} {cached}"));
    assert_eq!(call.ask().await.status, 200);
    let records =
        gateway.get(&format!("/admin/api/sessions/{session}/requests")).ask().await.json();
    records["requests"].as_array().unwrap().last().unwrap()["cache_miss"].clone()
}

#[tokio::test]
async fn each_change_is_named_and_priced_in_every_dialect() {
    let upstream = puppet();
    let gateway = Home::with_config(CONFIG).serve(&upstream.url()).await;
    for api in Api::ALL {
        let next = body(api, "Be brief.", &turns("fix", 3));
        let with = |member: &str, value: Value| {
            let mut changed = next.clone();
            changed[member] = value;
            changed
        };
        let mut edited = turns("fix", 3);
        edited[1] = tool_call("Bash", json!({"command": "fix 0"}), "[cleared]").alone();
        let cases = [
            ("system", body(api, "Be brief. It is 10:02.", &turns("fix", 3))),
            ("tools", with("tools", json!([{"name": "Bash"}, {"name": "Edit"}]))),
            ("history", body(api, "Be brief.", &edited)),
            ("model", with("model", "other".into())),
            ("unknown", next.clone()),
        ];

        for (cause, changed) in cases {
            let session = &format!("{api:?}-{cause}");
            assert_eq!(
                miss(&gateway, session, api, &body(api, "Be brief.", &turns("fix", 1)), [9000, 0])
                    .await,
                Value::Null
            );
            assert_eq!(
                miss(
                    &gateway,
                    session,
                    api,
                    &body(api, "Be brief.", &turns("fix", 2)),
                    [10_000, 8960]
                )
                .await,
                Value::Null
            );
            // 9,000 tokens at $2 in place of $0.20 for a million.
            let expected = json!({"cause": cause, "extra_usd": "0.0162"});
            assert_eq!(
                miss(&gateway, session, api, &changed, [11_000, 1000]).await,
                expected,
                "{session}"
            );
        }
    }
    assert!(!gateway.home.stored_text().contains("Be brief"));
}

#[tokio::test]
async fn a_move_to_another_upstream_is_a_miss_and_cache_writes_count_as_extra() {
    let api = Api::Messages;
    let answer = |written: u64| {
        let usage = json!({"input_tokens": 10, "cache_creation_input_tokens": written, "cache_read_input_tokens": 0, "output_tokens": 1});
        api.answer_using("hi", false, &usage)
    };
    let (gateway, _upstreams) = rig_several(
        "",
        [("", vec![answer(10_000), Reply::status(503)]), ("", vec![answer(11_000)])],
    )
    .await;
    for steps in [0, 2] {
        gateway.call(api, &body(api, "Be brief.", &turns("fix", steps))).ask().await;
    }
    // 10,000 tokens at $2.50 in place of $0.20.
    assert_eq!(
        gateway.record().await["cache_miss"],
        json!({"cause": "upstream", "extra_usd": "0.023"})
    );
}

#[tokio::test]
async fn subagents_side_calls_and_compactions_are_no_misses_and_hide_none() {
    let upstream = puppet();
    let gateway = Home::with_config(CONFIG).serve(&upstream.url()).await;
    for api in Api::ALL {
        let session = &format!("{api:?}");
        let main = |steps| body(api, "Be brief.", &turns("fix", steps));
        let then = |mut turns: Vec<ScriptedTurn>, words| {
            turns.push(human(words));
            body(api, "Summarise.", &turns)
        };
        let mut without_tools = then(turns("fix", 2), "What is the topic?");
        without_tools.as_object_mut().unwrap().remove("tools");

        let calls = [
            (main(0), [20_000, 0]),
            (main(2), [21_000, 20_000]),
            (body(api, "Search.", &turns("find", 0)), [8000, 0]),
            (body(api, "Search.", &turns("find", 1)), [9000, 8000]),
            (body(api, "Search.", &turns("look", 0)), [8000, 0]),
            (then(turns("fix", 2), "CRITICAL: Respond with TEXT ONLY"), [22_000, 0]),
            (without_tools, [22_000, 0]),
        ];
        for (index, (body, usage)) in calls.iter().enumerate() {
            assert_eq!(
                miss(&gateway, session, api, body, *usage).await,
                Value::Null,
                "{api:?} {index}"
            );
        }

        // A fork of the whole history, which its agent marks as a subagent's.
        let fork = call_in(&gateway, session, api, &body(api, "Review.", &turns("fix", 3)));
        fork.header("x-claude-code-agent-id", "a1").header("x-play", "usage 22000 0").ask().await;
        assert_eq!(
            miss(
                &gateway,
                session,
                api,
                &body(api, "Be very brief.", &turns("fix", 3)),
                [22_000, 0]
            )
            .await["cause"],
            "system"
        );

        // Both keep the last step: one under a summary that is known, and one that is only shorter.
        for (summary, prompt) in [
            ("This session is being continued from a previous conversation.", 20_000),
            ("So far: …", 6000),
        ] {
            let mut compacted = turns("fix", 4);
            compacted[0] = human(summary);
            assert_eq!(
                miss(&gateway, session, api, &body(api, "Be very brief.", &compacted), [prompt, 0])
                    .await,
                Value::Null
            );
        }
        assert_eq!(gateway.home.report(&format!("why {session}")).await["cache_misses"], 1);
    }
}

#[tokio::test]
async fn nothing_is_missed_where_nothing_could_have_been_cached() {
    let upstream = puppet();
    let gateway = Home::with_config(CONFIG).serve(&upstream.url()).await;
    let cases = [
        (Api::Chat, "m", 900),
        (Api::Chat, "flat", 9000),
        (Api::Chat, "unpriced", 9000),
        (Api::Messages, "m", 9000),
    ];
    for (index, (api, model, prompt)) in cases.into_iter().enumerate() {
        for steps in 0..3 {
            // No `cache_control`, and other tools each time.
            let mut body = request(api, &entries(api, &turns("fix", steps)), false);
            body["tools"] = json!([{"name": steps}]);
            body["model"] = model.into();
            assert_eq!(
                miss(&gateway, &index.to_string(), api, &body, [prompt, 0]).await,
                Value::Null,
                "{index}"
            );
        }
    }
}

#[tokio::test]
async fn why_sums_the_misses_and_an_unknown_extra_is_not_zero() {
    let (api, upstream) = (Api::Chat, puppet());
    let gateway = Home::new().serve(&upstream.url()).await;
    for (session, model, cached) in [("priced", "m", 0), ("unpriced", "alias", 1024)] {
        for steps in 0..6 {
            let mut body = body(api, &format!("It is 10:0{steps}."), &turns("fix", steps));
            body["model"] = model.into();
            miss(&gateway, session, api, &body, [100_000, cached]).await;
        }
    }

    let told = gateway.home.run("why priced").await.stdout;
    assert_has(
        &told,
        &[
            "the system prompt changed on 5 of 6 calls, which cost $0.900 more",
            "Keep the system prompt the same",
        ],
    );
    let causes = &gateway.home.report("why unpriced").await["cache_miss_causes"];
    assert_eq!(causes, &json!([{"cause": "system", "requests": 5, "extra_usd": null}]));
}

#[tokio::test]
async fn other_agents_with_one_task_miss_nothing_and_one_that_drops_its_tools_is_still_followed() {
    let upstream = puppet();
    let gateway = Home::new().serve(&upstream.url()).await;
    for api in Api::ALL {
        let session = &format!("{api:?}");
        for system in ["Look for leaks. ", "Look for races. And for deadlocks. "] {
            let review = body(api, &system.repeat(9), &turns("review", 0));
            assert_eq!(miss(&gateway, session, api, &review, [9000, 0]).await, Value::Null);
        }

        let mut causes = Vec::new();
        for steps in 1..5 {
            let mut body = body(api, &format!("It is 10:0{steps}."), &turns("fix", steps));
            if steps > 1 {
                body.as_object_mut().unwrap().remove("tools");
            }
            causes.push(miss(&gateway, session, api, &body, [9000, 0]).await["cause"].clone());
        }
        assert_eq!(json!(causes), json!([null, null, "system", "system"]));
    }
}
