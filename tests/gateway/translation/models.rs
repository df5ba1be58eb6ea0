//! `--model`, patterns in `models`, the list of models, and fallbacks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::*;
use Api::{Chat, Messages};

const FALLBACKS: &str = r#"
models.m.fallbacks = ["unserved", "second", "third"]
prices.second = { input = 1, output = 1 }
"#;

fn models_sent(upstream: &ScriptedUpstream) -> Value {
    upstream.received().iter().map(|request| request.json()["model"].clone()).collect()
}

fn asking_for(api: Api, model: &str) -> Value {
    request(api, json!([user("hi")]), json!({"model": model}))
}

/// It answers every model but `m`, which is down until the flag is set. Gives the models that it was sent.
fn with_m_down() -> (ScriptedUpstream, Arc<AtomicBool>, Arc<Mutex<Vec<Value>>>) {
    let is_well = Arc::new(AtomicBool::new(false));
    let asked = Arc::new(Mutex::new(Vec::new()));
    let script = Script::by({
        let is_well = Arc::clone(&is_well);
        let asked = Arc::clone(&asked);
        move |request| {
            let model = request.json()["model"].clone();
            asked.lock().push(model.clone());
            let is_down = model == "m" && !is_well.load(Ordering::Relaxed);
            if is_down { Reply::status(503) } else { Chat.answer("hi", false) }
        }
    });
    (ScriptedUpstream::start(script).unwrap(), is_well, asked)
}

async fn serve_with_fallbacks(config: &str, upstream: &ScriptedUpstream) -> Gateway {
    let table = format!(
        "[[upstreams]]\nurl = \"{}\"\nserves = [\"m\", \"second\", \"third\"]",
        upstream.url()
    );
    let home = Home::with_defaults(&format!(
        "{FALLBACKS}\nretry.initial_backoff = \"2ms\"\n{config}\n{table}"
    ));
    home.start(&mut home.command()).await
}

#[tokio::test]
async fn the_model_flag_sends_every_call_as_that_model_and_reports_go_by_it() {
    for args in [&["serve", "--model", "m"][..], &["--model=m"]] {
        let upstream = upstream([Chat.answer("hi", false)]);
        let home = Home::new();
        let gateway =
            home.start(home.command().args(["--upstream", &upstream.url()]).args(args)).await;

        let answer = gateway.call(Chat, &asking_for(Chat, "other")).ask().await;
        let record = gateway.record().await;
        gateway.signal("HUP").await;
        eventually("the reload", async || gateway.log().contains("reloaded")).await;
        gateway
            .post("/v1/messages/count_tokens", asking_for(Messages, "other").to_string())
            .ask()
            .await;
        gateway.post("/v1/embeddings", r#"{"model": "embedder"}"#).ask().await;

        assert_eq!(models_sent(&upstream), json!(["m", "m", "embedder"]));
        let facts = json!([
            answer.ours("model"),
            record["model"],
            record["requested_model"],
            record["cost_usd"]
        ]);
        assert_eq!(facts, json!(["m", "m", "other", "0.003"]));
    }
}

#[tokio::test]
async fn an_exact_name_beats_a_pattern_and_a_longer_pattern_a_shorter() {
    let models = r#"models = { "*" = "large", "claude-haiku-*" = "small", "claude-*" = "medium", "claude-haiku-1" = "old" }"#;
    let (gateway, [upstream]) = rig_several("", [(models, vec![Chat.answer("hi", false)])]).await;
    for model in ["claude-haiku-5", "claude-opus-5", "gpt-6", "claude-haiku-1"] {
        gateway.call(Chat, &asking_for(Chat, model)).ask().await;
    }
    assert_eq!(models_sent(&upstream), json!(["small", "medium", "large", "old"]));
}

#[tokio::test]
async fn the_list_has_the_exact_aliases_in_the_callers_dialect_also_with_one_upstream() {
    let settings =
        format!("{}\nmodels = {{ fast = \"small\", \"claude-*\" = \"small\" }}", speaks(Chat));
    let listing =
        Reply::json(200, &json!({"data": [{"id": "small", "object": "model", "created": 7}]}));
    let (gateway, [upstream]) =
        rig_several("", [(&*settings, vec![listing.clone(), listing, Reply::status(404)])]).await;

    let openai = gateway.get("/v1/models").ask().await.json();
    assert_eq!(
        json!([each(&openai["data"], "id"), each(&openai["data"], "created")]),
        json!([["fast", "small"], [7, 7]])
    );

    let anthropic = gateway
        .get("/v1/models")
        .header("anthropic-version", "1")
        .header("x-api-key", "k")
        .ask()
        .await
        .json();
    let first = &anthropic["data"][0];
    assert_eq!(
        json!([first["type"], first["display_name"], anthropic["last_id"]]),
        json!(["model", "fast", "small"])
    );
    assert_eq!(upstream.received()[1].header("authorization"), Some("Bearer k"));

    assert_eq!(each(&gateway.get("/v1/models").ask().await.json()["data"], "id"), json!(["fast"]));
}

#[tokio::test]
async fn a_fallback_answers_while_the_model_is_down_says_so_and_gives_way_again() {
    let (upstream, is_well, asked) = with_m_down();
    let gateway = serve_with_fallbacks("", &upstream).await;

    let answer = gateway.hello(Chat, false).ask().await;
    let record = gateway.record().await;
    is_well.store(true, Ordering::Relaxed);
    let later = gateway.hello(Chat, false).ask().await;

    assert_eq!(json!(*asked.lock()), json!(["m", "m", "m", "second", "m"]));
    assert_eq!([answer.ours("model"), later.ours("model")], [Some("second"), Some("m")]);
    assert_eq!(
        json!([record["model"], record["requested_model"], record["cost_usd"]]),
        json!(["second", "m", "0.0011"])
    );
    let report = gateway.home.spend("--by model").await.to_string();
    assert!(report.contains("\"second\""), "{report}");
}

#[tokio::test]
async fn a_hiccup_a_bad_request_or_another_upstream_for_the_model_means_no_fallback() {
    let config = "models.m.fallbacks = [\"second\"]";
    for (first, status) in
        [(Reply::status(503), 200), (Reply::json(400, &Chat.error("bad", "no")), 400)]
    {
        let (gateway, upstream) = rig_with(config, [first, Chat.answer("hi", false)]).await;
        assert_eq!(gateway.hello(Chat, false).ask().await.status, status);
        assert!(!models_sent(&upstream).to_string().contains("second"));
    }

    let slow_to_recover = vec![Reply::status(503), Reply::status(503), Chat.answer("hi", false)];
    let (gateway, upstreams) =
        rig_several(config, [("", vec![Reply::status(503)]), ("", slow_to_recover)]).await;
    assert_eq!(gateway.hello(Chat, false).ask().await.ours("model"), Some("m"));
    assert_eq!(
        upstreams.each_ref().map(models_sent),
        [json!(["m", "m", "m"]), json!(["m", "m", "m"])]
    );
}

#[tokio::test]
async fn in_an_outage_every_waiting_call_gets_the_fallback() {
    let (upstream, ..) = with_m_down();
    let gateway = serve_with_fallbacks("", &upstream).await;
    let answers =
        futures_util::future::join_all((0..60).map(|_| gateway.hello(Chat, false).ask())).await;
    assert!(answers.iter().all(|it| it.status == 200 && it.ours("model") != Some("m")));
}

#[tokio::test]
async fn a_keys_models_bind_its_fallbacks() {
    let (upstream, _, asked) = with_m_down();
    let gateway = rig_keyed("models.m.fallbacks = [\"second\", \"third\"]", &upstream).await;
    let key = gateway.home.keys("create alice --models m,third").await;

    let answer = gateway.hello(Chat, false).bearer_auth(key.trim()).ask().await;

    assert_eq!(
        (answer.ours("model"), json!(*asked.lock())),
        (Some("third"), json!(["m", "m", "m", "third"]))
    );
}

#[tokio::test]
async fn a_fallback_may_be_translated_and_shows_the_credential_to_nobody_new() {
    for first in ["serves = [\"m\"]", "serves = [\"m\"]\napi_key_env = \"KEY\""] {
        let other = format!("{}\nserves = [\"second\"]", speaks(Chat));
        let upstreams =
            [(first, vec![Reply::status(529)]), (&*other, vec![Chat.answer("hi", false)])];
        let (gateway, [_down, other]) =
            rig_several("models.m.fallbacks = [\"second\"]", upstreams).await;

        let answer = gateway.hello(Messages, false).header("x-api-key", "k").ask().await;

        assert_eq!(
            (&*Heard::of(Messages, &answer).said.text, answer.ours("upstream")),
            ("hi", Some("b"))
        );
        assert_eq!(
            ["authorization", "x-api-key"].map(|name| other.received()[0].header(name).is_some()),
            [false, false]
        );
    }
}

#[tokio::test]
async fn a_fallbacks_rejection_does_not_end_the_call_and_embeddings_have_no_fallback() {
    let config = "models.\"*\".fallbacks = [\"second\"]";
    let unknown = Reply::json(404, &Chat.error("model_not_found", "no such model"));
    for (path, fourth, model) in
        [(Chat.path(), unknown, "second"), ("/v1/embeddings", Reply::status(503), "m")]
    {
        let replies =
            [vec![Reply::status(503); 3], vec![fourth, Chat.answer("hi", false)]].concat();
        let (gateway, upstream) = rig_with(config, replies).await;

        let answer = gateway.post(path, asking_for(Chat, "m").to_string()).ask().await;

        assert_eq!(
            (answer.status, models_sent(&upstream)),
            (200, json!(["m", "m", "m", model, "m"]))
        );
    }
}

#[tokio::test]
async fn a_name_that_only_matches_a_pattern_does_not_choose_the_price() {
    let config = "prices.free = { input = 0, output = 0 }";
    let (gateway, _upstreams) =
        rig_several(config, [("models = { \"*\" = \"m\" }", vec![Chat.answer("hi", false)])]).await;
    let call =
        || gateway.call(Chat, &asking_for(Chat, "free")).header("x-steadygate-budget-usd", "0.002");

    assert_eq!(call().ask().await.ours("cost-usd"), Some("0.003"));
    assert_eq!(call().ask().await.status, 402);
}

#[tokio::test]
async fn one_upstreams_list_in_another_form_passes_as_it_is() {
    let listing = json!({"models": [{"slug": "m"}]});
    let (gateway, _upstreams) =
        rig_several("", [("models = { fast = \"m\" }", vec![Reply::json(200, &listing)])]).await;
    assert_eq!(gateway.get("/v1/models").ask().await.json(), listing);
}
