//! Which upstream takes a call, under which name, and with whose credential.

use crate::support::*;

fn asking_for(gateway: &Gateway, api: Api, model: &str) -> reqwest::RequestBuilder {
    let mut body = api.prompt("hello", false);
    body["model"] = model.into();
    gateway.call(api, &body)
}

#[tokio::test]
async fn serves_and_dialects_choose_the_upstream_and_the_credential_follows() {
    let any = || vec![Reply::json(200, &json!({"id": "any"}))];
    let settings =
        ["serves = [\"deep*\"]\ndialects = [\"chat\"]", r#"serves = ["deep*", "gpt-4.1"]"#];
    let (gateway, upstreams) = rig_several("", settings.map(|settings| (settings, any()))).await;

    for (api, model, upstream) in [
        (Api::Chat, "deepseek", "a"),
        (Api::Messages, "deepseek", "b"),
        (Api::Chat, "gpt-4.1", "b"),
    ] {
        assert_eq!(
            asking_for(&gateway, api, model).bearer_auth("mine").ask().await.ours("upstream"),
            Some(upstream)
        );
    }
    let image = gateway
        .post("/v1/images/generations", r#"{"model":"gpt-4.1"}"#)
        .bearer_auth("mine")
        .ask()
        .await;
    assert_eq!(image.ours("upstream"), Some("b"));
    let unserved = asking_for(&gateway, Api::Messages, "gpt-4.1-mini").ask().await;

    assert_eq!(
        (unserved.refusal(), counts(&upstreams)),
        ((404, "model_not_served".into()), [1, 3])
    );
    assert!(
        upstreams
            .iter()
            .flat_map(|it| it.received())
            .all(|sent| sent.header("authorization") == Some("Bearer mine"))
    );
}

#[tokio::test]
async fn a_credential_goes_only_to_the_first_keyless_upstream_and_those_that_ask() {
    let down = || vec![Reply::nothing()];
    let last = vec![Api::Chat.answer("hi", false)];
    let (gateway, upstreams) = rig_several(
        "",
        [
            (r#"api_key_env = "KEY""#, down()),
            ("", down()),
            ("", down()),
            ("forward_credential = true", last),
        ],
    )
    .await;

    // The second call starts at the last upstream, and must change nothing of this.
    for _ in 0..2 {
        gateway
            .hello(Api::Chat, false)
            .bearer_auth("mine")
            .header("x-api-key", "mine")
            .header("cookie", "mine")
            .ask()
            .await;
    }

    let saw_it = upstreams.each_ref().map(|it| {
        it.received()
            .iter()
            .map(|sent| format!("{:?}", sent.headers).matches("mine").count())
            .sum::<usize>()
    });
    assert_eq!(saw_it, [0, 3, 0, 6]);
}

#[tokio::test]
async fn each_upstream_gets_its_own_name_for_the_model_and_that_is_priced() {
    for (api, streamed) in every_kind() {
        let renaming = "serves = []\nmodels = { fast = \"gpt-4o\" }";
        let (gateway, upstreams) = rig_several(
            "",
            [("", vec![Reply::nothing()]), (renaming, vec![api.answer("hi", streamed)])],
        )
        .await;
        let body = api
            .prompt("fast", streamed)
            .to_string()
            .replace(r#""model":"m""#, r#""model" : "fast""#);

        gateway.post(&format!("/s/s{}", api.path()), body.clone()).ask().await;

        assert_eq!(upstreams[0].received()[0].body, body);
        assert_eq!(upstreams[1].received()[0].body, body.replace(r#" : "fast""#, r#" : "gpt-4o""#));
        let record = gateway.record().await;
        assert_eq!(
            [&record["model"], &record["upstream_model"], &record["cost_usd"]],
            ["fast", "gpt-4o", "0.0035"]
        );
    }
}

#[tokio::test]
async fn the_list_of_models_joins_all_that_this_client_may_use() {
    let list = |ids: &[&str]| {
        Reply::json(
            200,
            &json!({"data": ids.iter().map(|id| json!({"id": id, "owned_by": "x"})).collect::<Vec<_>>()}),
        )
    };
    let keyed =
        "api_key_env = \"KEY\"\nserves = [\"b*\", \"both\"]\nmodels = { alias = \"hidden\" }";
    let first = vec![Reply::nothing(), list(&["a1", "both"]), Reply::status(401).send("who?")];
    let (gateway, upstreams) = rig_several(
        "",
        [
            ("", first),
            (keyed, vec![list(&["both", "b1", "hidden"]), Reply::nothing()]),
            ("", vec![Reply::status(401)]),
        ],
    )
    .await;

    let listing = gateway.get("/v1/models").bearer_auth("mine").ask().await.json();

    let ids: Vec<&Value> =
        listing["data"].as_array().unwrap().iter().map(|model| &model["id"]).collect();
    assert_eq!(ids, ["a1", "both", "alias", "b1"]);
    assert_eq!(listing["data"][2]["owned_by"], "x");
    let keys =
        upstreams.each_ref().map(|it| it.received()[0].header("authorization").map(str::to_owned));
    assert_eq!(keys, [Some("Bearer mine".into()), Some(format!("Bearer {KEY}")), None]);

    let all_fail = gateway.get("/v1/models").ask().await;
    assert_eq!((all_fail.status, &all_fail.body[..]), (401, "who?"));
}

#[tokio::test]
async fn an_unknown_route_stays_with_the_first_keyless_upstream() {
    let (gateway, upstreams) = rig_several(
        "",
        [
            (r#"api_key_env = "KEY""#, vec![]),
            ("", vec![Reply::nothing(), Reply::status(200)]),
            ("", vec![]),
        ],
    )
    .await;
    assert_eq!(
        (gateway.get("/v1/files/1").ask().await.status, counts(&upstreams)),
        (200, [0, 2, 0])
    );
}

#[tokio::test]
async fn without_a_model_the_credential_goes_by_the_dialect_that_the_client_speaks() {
    let any = || vec![Reply::json(200, &json!({"data": []}))];
    let (gateway, upstreams) =
        rig_several("", [(r#"dialects = ["chat"]"#, any()), ("", any())]).await;
    for call in [
        gateway.get("/v1/models"),
        gateway.get("/v1/models/x"),
        gateway.post("/v1/messages/batches", "{}"),
    ] {
        call.header("x-api-key", "sk-ant-1").header("anthropic-version", "1").ask().await;
    }
    let keys = |upstream: &ScriptedUpstream| {
        upstream.received().iter().filter(|sent| sent.header("x-api-key").is_some()).count()
    };
    assert_eq!((upstreams.each_ref().map(keys), counts(&upstreams)), ([0, 3], [1, 3]));
}
