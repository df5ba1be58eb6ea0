//! Failures are named right: by their status, type and code, by the upstream's word and by the operator's.

use crate::support::*;

const API: Api = Api::Chat;

fn ok() -> Reply {
    API.answer("hi", true)
}

fn error(status: u16, error: &Value) -> Reply {
    Reply::json(status, &json!({"error": error}))
}

/// The attempts that a call gets against `failure`, under counts of 8 and 4.
async fn attempts(config: &str, failure: Reply) -> usize {
    let (gateway, [upstream]) = rig_several(config, [("", vec![failure])]).await;
    gateway.hello(API, false).ask().await;
    upstream.received().len()
}

#[tokio::test]
async fn words_in_a_message_decide_only_where_nothing_else_does() {
    let alibaba = "Allocated quota exceeded, please increase your quota limit.";
    let openai = "You exceeded your current quota, please check your plan and billing details.";
    let cases = [
        (error(503, &json!({"message": "the last failure was a billing_error"})), true),
        (
            error(
                529,
                &json!({"type": "overloaded_error", "message": "no \"insufficient_quota\" here"}),
            ),
            true,
        ),
        (
            error(
                429,
                &json!({"type": "rate_limit_error", "message": "credit balance is too low?"}),
            ),
            true,
        ),
        (error(200, &json!({"type": "overloaded_error", "message": "not a billing_error"})), true),
        (error(429, &json!({"code": "insufficient_quota", "message": alibaba})), true),
        (error(498, &json!({"code": "capacity_exceeded"})), true),
        (Reply::status(409).header("x-should-retry", "true"), true),
        (error(429, &json!({"code": "insufficient_quota", "message": openai})), false),
        (error(429, &json!({"message": "Budget has been exceeded!"})), false),
        (
            error(
                429,
                &json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
            ),
            false,
        ),
        (
            error(
                429,
                &json!({"code": "rate_limit_exceeded", "message": "Request too large for m on TPM"}),
            ),
            false,
        ),
        (Reply::status(503).header("x-should-retry", "false"), false),
    ];
    for (failure, is_retried) in cases {
        let (gateway, _upstream) = rig([failure.clone(), ok()]).await;
        assert_eq!(gateway.hello(API, true).ask().await.status == 200, is_retried, "{failure:?}");
    }
}

#[tokio::test]
async fn the_first_of_an_operators_rules_that_fits_classes_a_failure() {
    let rules = r#"
        [[retry.rules]]
        status = 400
        contains = "Model Is Loading"
        class = "transient"
        [[retry.rules]]
        contains = "template"
        upstream = "a"
        class = "final"
        [[retry.rules]]
        status = 418
        class = "Doubtful""#;
    let config = |rules: &str| {
        format!("retry.rules = {}", rules.parse::<toml::Table>().unwrap()["retry"]["rules"])
    };
    let cases = [
        (Reply::status(400).send("the model is loading"), 8),
        (Reply::status(400).send("the model is lost"), 1),
        (Reply::status(404).send("the model is loading"), 1),
        (error(500, &json!({"message": "bad template"})), 1),
        (error(200, &json!({"type": "server_error", "message": "bad template"})), 1),
        (Reply::status(418), 4),
        (Reply::status(418).send("template"), 1),
    ];
    for (failure, expected) in cases {
        assert_eq!(attempts(&config(rules), failure.clone()).await, expected, "{failure:?}");
    }
}

#[tokio::test]
async fn a_rule_that_can_never_fit_or_fits_everything_is_refused() {
    let home = Home::on_sqlite("");
    let cases = [
        ("class = \"final\"", "expected `status`, `contains` or `upstream`"),
        ("class = \"final\"\nupstream = \"b\"", "no upstream is named `b`"),
        ("class = \"final\"\nstatus = 42", "a status from 400 to 599"),
        ("class = \"final\"\ncontains = \"\"", "expected some text"),
        ("class = \"fatal\"\nstatus = 500", "`transient`, `doubtful`, `final`"),
    ];
    for (rule, problem) in cases {
        home.write(
            "config.toml",
            format!("[[upstreams]]\nurl = \"http://localhost\"\n[[retry.rules]]\n{rule}"),
        );
        let stderr = home.run("check").await.stderr;
        assert!(stderr.contains("retry.rules[0]") && stderr.contains(problem), "{stderr}");
    }
}

#[tokio::test]
async fn a_denial_of_an_upstreams_own_key_fails_over_and_never_sticks() {
    let own = r#"api_key_env = "KEY""#;
    for status in [401, 402, 403, 404] {
        let denied = error(status, &json!({"message": "top up first"}));
        let (first, second) = (vec![denied.clone(), ok()], vec![ok(), denied]);
        let (gateway, upstreams) = rig_several("", [(own, first), (own, second)]).await;
        for (upstream, so_far) in [("b", [1, 1]), ("a", [2, 2]), ("a", [3, 2])] {
            let answer = gateway.hello(API, true).ask().await;
            assert_eq!(answer.body, API.answer_body("hi", true));
            assert_eq!(
                (answer.ours("upstream"), counts(&upstreams)),
                (Some(upstream), so_far),
                "{status}"
            );
        }
    }
    for (settings, status) in [(own, 400), ("", 401)] {
        let (gateway, upstreams) =
            rig_several("", [(settings, vec![Reply::status(status)]), (own, vec![ok()])]).await;
        assert_eq!(
            (gateway.hello(API, true).ask().await.status, counts(&upstreams)),
            (status, [1, 0])
        );
    }
}

#[tokio::test]
async fn a_backups_denial_does_not_hide_why_the_call_failed() {
    let upstreams =
        [("", vec![Reply::status(503)]), (r#"api_key_env = "KEY""#, vec![Reply::status(401)])];
    let (gateway, _upstreams) = rig_several("retry.max_attempts = 2", upstreams).await;
    assert_eq!(gateway.hello(API, true).ask().await.status, 503);
}

#[tokio::test]
async fn a_redirect_never_leads_the_client_round_the_gateway() {
    for (status, place) in
        [(301, "https://api.test/v1"), (307, "//api.test/v1"), (308, "http://api.test/v1")]
    {
        let (gateway, _upstream) =
            rig([Reply::status(status).header("location", &format!("{place}?key=SECRET"))]).await;
        let calls = every_kind().map(|(api, streamed)| gateway.hello(api, streamed));
        for call in calls.chain([gateway.get("/v1/files/1"), gateway.post("/v1/images/edits", "")])
        {
            let answer = call.ask().await;
            assert_eq!(
                (answer.refusal(), answer.header("location")),
                ((502, "upstream_redirected".into()), None)
            );
            assert!(
                answer.message().contains(place) && !answer.body.contains("SECRET"),
                "{answer:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_finished_answer_is_whole_though_one_closing_mark_is_missing() {
    let finish = API.ending("").split_inclusive("\n\n").next().unwrap().to_owned();
    let snowflake = API.answer_body("hi", true).replace(&finish, "");
    let whole = Api::Messages.answer_body("hi", true);
    let unclosed = whole.split("event: message_stop").next().unwrap();
    let cases = [
        (API, snowflake.clone(), &snowflake),
        (Api::Messages, unclosed.to_owned(), &whole),
        (Api::Messages, format!("{unclosed}data: [DONE]\n\n"), &whole),
    ];
    for (api, sent, expected) in cases {
        let (gateway, _upstream) = rig([Reply::stream().send(sent)]).await;
        assert_eq!(&gateway.hello(api, true).ask().await.body, expected);
        let record = gateway.record().await;
        assert_eq!(
            json!([record["outcome"], record["cost_usd"], record["estimated"]]),
            json!(["ok", "0.003", false])
        );
    }
    // Two marks are missing, or the usage is only a running total.
    let running =
        API.events(&[json!({"choices": [{"delta": {"content": "hi"}}], "usage": API.usage(9, 1)})]);
    for sent in [snowflake.replace("data: [DONE]\n\n", ""), running + "data: [DONE]\n\n"] {
        let (gateway, _upstream) = rig([Reply::stream().send(sent)]).await;
        assert_eq!(
            gateway.hello(API, true).ask().await.broken().1["code"],
            "upstream_disconnected"
        );
    }
}

#[tokio::test]
async fn a_finish_reason_that_names_a_failure_is_one() {
    let failing = |body: String| {
        let incomplete = r#""status":"incomplete","incomplete_details":{"reason":"network_error"}"#;
        body.replace(r#""stop""#, r#""network_error""#)
            .replace(r#""end_turn""#, r#""network_error""#)
            .replace(
                r#""object":"response","output""#,
                &format!(r#""object":"response",{incomplete},"output""#),
            )
    };
    for (api, streamed) in every_kind() {
        let body =
            if streamed { api.opening() + &api.ending("") } else { api.answer_body("hi", false) };
        let (gateway, _upstream) =
            rig([Reply::status(200).send(failing(body)), api.answer("hi", streamed)]).await;
        assert_eq!(gateway.hello(api, streamed).ask().await.body, api.answer_body("hi", streamed));
        let failure = &gateway.record().await["attempts"][0]["failure"];
        assert_eq!(
            json!([failure["code"], failure["possibly_billed"]]),
            json!(["network_error", true])
        );
    }
    for api in Api::ALL {
        let (gateway, upstream) =
            rig([Reply::stream().send(failing(api.answer_body("hi", true)))]).await;
        let answer = gateway.hello(api, true).ask().await;
        assert_eq!(
            (&answer.broken().1["code"], upstream.received().len()),
            (&json!("network_error"), 1)
        );
    }
}

fn blank(api: Api, streamed: bool) -> String {
    let usage = api.usage(1000, 5);
    if streamed {
        api.opening() + &api.ending_using("", &usage)
    } else {
        api.whole("", &usage).to_string()
    }
}

#[tokio::test]
async fn an_answer_that_says_nothing_is_tried_once_more_and_is_paid_for() {
    for (api, streamed) in every_kind() {
        let reply = Reply::status(200).send(blank(api, streamed));
        let (gateway, upstream) = rig([reply.clone(), api.answer("hi", streamed), reply]).await;

        assert_eq!(gateway.hello(api, streamed).ask().await.body, api.answer_body("hi", streamed));
        let record = gateway.record().await;
        assert_eq!([&record["cost_usd"], &record["possibly_billed_usd"]], ["0.003", "0.00205"]);

        assert_eq!(gateway.hello(api, streamed).ask().await.body, blank(api, streamed));
        assert_eq!(upstream.received().len(), 4);
    }
}

#[tokio::test]
async fn an_answer_without_text_passes_where_it_may_be_meant_or_no_attempt_is_left() {
    for api in Api::ALL {
        let call = ToolUse { id: "c".into(), name: "Bash".into(), arguments: json!({}) };
        let at_limit = blank(api, true)
            .replace(r#""stop""#, r#""length""#)
            .replace("end_turn", "max_tokens")
            .replace(r#""status":"completed""#, r#""status":"incomplete""#);
        let after_tool = talk::entries(api, &[talk::human("list it"), talk::shell("ls").alone()]);
        let silent = Reply::stream().send(blank(api, true));
        let cases = [
            ("", api.answer_calling("", &call), api.prompt("hello", true)),
            ("", Reply::stream().send(at_limit), api.prompt("hello", true)),
            ("", silent.clone(), talk::request(api, &after_tool, true)),
            ("retry.max_attempts = 1", silent, api.prompt("hello", true)),
        ];
        for (config, reply, request) in cases {
            let (gateway, _upstream) = rig_with(config, [reply.clone()]).await;
            let answer = gateway.call(api, &request).ask().await;
            assert_eq!((answer.status, answer.ours("attempts")), (200, Some("1")), "{reply:?}");
        }
    }
}

#[tokio::test]
async fn the_gateways_own_mended_edit_is_no_rescue() {
    let refused = error(400, &json!({"message": "unknown field stream_options"}));
    let (gateway, _upstream) = rig([refused, ok(), Reply::status(503), ok()]).await;
    let request = json!({"model": "m", "stream": true});
    for rescues in ["0", "1"] {
        assert_eq!(gateway.call(API, &request).ask().await.ours("attempts"), Some("2"));
        assert_eq!(gateway.metric("rescues_total").await.unwrap(), rescues);
        let page = gateway.get("/admin/").ask().await.body;
        let shown =
            page.split_once("Calls rescued").unwrap().1.split_once(r#""amount">"#).unwrap().1;
        assert!(shown.starts_with(&format!("{rescues}<")), "{shown}");
    }
    assert_eq!(gateway.records().await[0]["attempts"][0]["failure"]["kind"], "mended");
}

#[tokio::test]
async fn at_debug_each_decision_says_why_and_still_shows_no_prompt_or_key() {
    let upstream = upstream([
        error(503, &json!({"message": "PROMPT sk-KEY"})),
        Reply::status(400).send("PROMPT"),
    ]);
    let home = Home::new();
    let mut gateway = home
        .start(home.command().args(["--log-level", "DEBUG", "--upstream", &upstream.url()]))
        .await;
    gateway.call(API, &API.prompt("PROMPT", true)).bearer_auth("sk-KEY").ask().await;
    gateway.stop().await;

    let log = gateway.log();
    for words in [
        "attempt failed: status 503",
        "class=Transient",
        "attempt 2 goes to",
        "reason=FinalFailure",
    ] {
        assert!(log.contains(words), "no {words} in {log}");
    }
    assert!(!log.contains("PROMPT") && !log.contains("sk-KEY"), "{log}");
    assert!(home.run("check --log-level loud").await.stderr.contains("error, warn, info or debug"));
}
