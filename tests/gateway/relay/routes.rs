//! Other spellings of the understood routes, and routes that cannot be metered.

use reqwest::Method;

use crate::support::*;

const CLEANUP: &str = "Delete the build folder.";

fn in_session(gateway: &Gateway, path: &str, body: &Value) -> reqwest::RequestBuilder {
    gateway.post(&format!("/s/s{path}"), body.to_string())
}

#[tokio::test]
async fn a_route_is_retried_annotated_metered_and_capped_however_it_is_spelt() {
    let cases = [
        (Api::Chat, "/openai/deployments/m/chat/completions?api-version=2024-10-21", None),
        (Api::Chat, "/v1/engines/m/chat/completions", None),
        (Api::Chat, "/v1beta/openai/chat/completions", None),
        (Api::Chat, "/api/v1/chat/completions", None),
        (Api::Responses, "/openai/v1/responses", None),
        (Api::Messages, "/anthropic/v1/messages?beta=true", None),
        (Api::Chat, "/v1/%63hat%2Fcompletion%73", Some("/v1/chat/completions")),
        (Api::Messages, "/v1/Messages/", Some("/v1/messages")),
    ];
    for (api, path, target) in cases {
        let replies = [Reply::status(503), api.answer("hi", false)];
        let (gateway, upstream) = rig_with("budget.session_usd = 0.005", replies).await;
        let call = async || in_session(&gateway, path, &api.prompt(CLEANUP, false)).ask().await;

        let answers = [call().await, call().await, call().await];

        assert_eq!(answers.each_ref().map(|it| it.status), [200, 200, 402], "{path}");
        assert_eq!(
            (answers[0].ours("attempts"), answers[0].ours("rules")),
            (Some("2"), Some("cleanup"))
        );
        assert_eq!(gateway.session().await["cost_usd"], "0.006");
        assert_eq!(upstream.received()[0].target, target.unwrap_or(path));
    }
}

#[tokio::test]
async fn a_model_in_the_path_beats_the_one_in_the_body() {
    let config = "prices.free = { input = 0, output = 0 }";
    let (gateway, _upstream) = rig_with(config, [Api::Chat.answer("hi", false)]).await;
    for body in [json!({"model": "free"}), json!({})] {
        let answer =
            in_session(&gateway, "/openai/deployments/m/chat/completions", &body).ask().await;
        assert_eq!(answer.ours("cost-usd"), Some("0.003"));
    }
}

#[tokio::test]
async fn an_upstreams_own_key_goes_to_no_path_that_a_client_makes_up() {
    let upstream = upstream([Api::Chat.answer("hi", false)]);
    let gateway = rig_keyed("", &upstream).await;
    let key = gateway.home.keys("create alice --models m").await;
    let call = async |path: &str, model: &str| {
        in_session(&gateway, path, &json!({"model": model})).bearer_auth(&key).ask().await.status
    };

    let deployment = "/openai/deployments/m/chat/completions";
    assert_eq!(call("/other-tenant/v1/chat/completions", "m").await, 200);
    assert_eq!(call(deployment, "m").await, 200);
    assert_eq!(call(deployment, "dear").await, 403);
    assert_eq!(call("/openai/deployments/dear/chat/completions", "m").await, 403);

    let targets: Vec<String> = upstream.received().into_iter().map(|it| it.target).collect();
    assert_eq!(targets, ["/v1/chat/completions", deployment]);
}

#[tokio::test]
async fn a_base_that_is_published_for_anthropics_sdks_works() {
    let upstream = upstream([Api::Messages.answer("hi", false)]);
    let gateway = Home::new().serve(&format!("http://{}/anthropic", upstream.address)).await;
    for path in ["/v1/messages", "/anthropic/v1/messages"] {
        let answer = in_session(&gateway, path, &Api::Messages.prompt("hi", false)).ask().await;
        assert_eq!(answer.ours("cost-usd"), Some("0.003"));
        assert_eq!(upstream.received().pop().unwrap().target, "/anthropic/v1/messages");
    }
}

const COSTLY: [(&str, &str); 7] = [
    ("/other/images/generations", "images"),
    ("/v1/audio/voices", "audio"),
    ("/v1/messages/batches", "batches"),
    ("/v1beta/models/gemini-2.5-pro:generateContent", "generateContent"),
    ("/v1/threads/t/runs", "other"),
    ("/v1/conversations", "other"),
    ("/secret-in-the-path", "other"),
];

#[tokio::test]
async fn without_a_cap_a_route_that_cannot_be_metered_leaves_an_unpriced_record() {
    let (gateway, _upstream) = rig([Reply::json(200, &json!({"made": true}))]).await;
    for (path, endpoint) in COSTLY {
        let answer = in_session(&gateway, path, &json!({"model": "m", "inputs": "x"})).ask().await;
        let record = gateway.record().await;
        assert_eq!(answer.json(), json!({"made": true}));
        assert_eq!(
            json!([record["endpoint"], record["outcome"], record["cost_usd"]]),
            json!([endpoint, "ok", null])
        );
    }
    let session = gateway.session().await;
    assert_eq!(
        json!([session["cost_usd"], session["unpriced_requests"]]),
        json!([null, COSTLY.len()])
    );
    assert!(
        !gateway.home.stored_text().contains("secret-in") && !gateway.log().contains("secret-in")
    );
}

#[tokio::test]
async fn under_any_cap_such_a_route_is_refused() {
    for cap in ["default", "header", "session", "key"] {
        let config = if cap == "default" { "budget.session_usd = 1" } else { "" };
        let (gateway, upstream) = rig_with(config, [Reply::status(200)]).await;
        let header = match cap {
            "header" => ("x-steadygate-budget-usd", "1".to_owned()),
            "key" => ("x-steadygate-key", gateway.home.keys("create alice --budget 1").await),
            _ => ("x-none", String::new()),
        };
        if cap == "session" {
            let put = gateway.request(Method::PUT, "/admin/api/sessions/s/budget?owner=local");
            assert_eq!(put.body(r#"{"usd": "1"}"#).ask().await.status, 200);
        }
        for (path, _) in COSTLY {
            let call =
                in_session(&gateway, path, &json!({"inputs": "x"})).header(header.0, &header.1);
            assert_eq!(
                call.ask().await.refusal(),
                (402, "route_not_metered".into()),
                "{cap} {path}"
            );
        }
        assert!(upstream.received().is_empty());
    }
}

#[tokio::test]
async fn routes_that_are_known_to_be_free_pass_under_a_cap() {
    let (gateway, _upstream) =
        rig_with("budget.session_usd = 1", [Reply::json(200, &json!({}))]).await;
    let routes = [
        (Method::GET, "/v1/models"),
        (Method::DELETE, "/v1/files/f"),
        (Method::POST, "/v1/files"),
        (Method::POST, "/v1/moderations"),
        (Method::POST, "/v1/conversations"),
        (Method::POST, "/v1/threads/t/messages"),
        (Method::POST, "/v1/responses/r/cancel"),
        (Method::POST, "/anthropic/v1/messages/count_tokens"),
        (Method::POST, "/v1beta/models/gemini-2.5-pro:countTokens"),
    ];
    for (method, path) in routes {
        assert_eq!(gateway.request(method, path).body("{}").ask().await.status, 200, "{path}");
    }
    assert_eq!(gateway.home.spend("").await["month"]["requests"], 0);
}

#[tokio::test]
async fn a_response_with_a_long_id_can_be_continued_on_the_upstreams_key() {
    let api = Api::Responses;
    let id = format!("resp_{}", "bGl0".repeat(100));
    let body = api.answer_body("hi", false).replace(r#""same""#, &json!(id).to_string());
    let upstream = upstream([Reply::status(200).send(body)]);
    let gateway = rig_keyed("", &upstream).await;
    let key = gateway.home.keys("create alice").await;
    let go_on = async |previous: Value| {
        let body = json!({"model": "m", "input": "hi", "previous_response_id": previous});
        in_session(&gateway, api.path(), &body).bearer_auth(&key).ask().await.status
    };

    assert_eq!(go_on(Value::Null).await, 200);
    assert_eq!([go_on(json!(id)).await, go_on(json!(id[..256])).await], [200, 400]);
}

#[tokio::test]
async fn an_alias_replaces_a_model_in_the_path_too() {
    let replies = vec![Api::Chat.answer("hi", false)];
    let (gateway, [upstream]) = rig_several("", [(r#"models = { "*" = "m" }"#, replies)]).await;

    for body in [json!({}), json!({"messages": []}), json!({"model": "dear"})] {
        in_session(&gateway, "/openai/deployments/dear/chat/completions", &body).ask().await;

        let sent = upstream.received().pop().unwrap();
        assert_eq!((&*sent.target, &sent.json()["model"]), ("/v1/chat/completions", &json!("m")));
    }
}

#[tokio::test]
async fn a_list_of_models_that_is_rewritten_has_all_the_upstreams_pages() {
    let page = |id: &str, has_more: bool| {
        Reply::json(200, &json!({"data": [{"id": id}], "has_more": has_more, "last_id": id}))
    };
    let upstream = upstream([page("a", true), page("b", false)]);
    let gateway = rig_keyed("", &upstream).await;
    let key = gateway.home.keys("create alice --models b").await;

    let listing = gateway.get("/v1/models?limit=1").bearer_auth(&key).ask().await.json();

    assert_eq!((&listing["data"], &listing["has_more"]), (&json!([{"id": "b"}]), &json!(false)));
    let targets: Vec<String> = upstream.received().into_iter().map(|it| it.target).collect();
    assert_eq!(targets, ["/v1/models", "/v1/models?after_id=a"]);
}

#[tokio::test]
async fn a_200_with_nothing_of_an_answer_is_retried() {
    for api in Api::ALL {
        let no_answer = Reply::json(200, &json!({"detail": "Not logged in"}));
        let (gateway, _upstream) = rig([no_answer, api.answer("hi", false)]).await;

        let answer = gateway.hello(api, false).ask().await;

        assert_eq!((answer.status, answer.ours("attempts")), (200, Some("2")));
    }
}
