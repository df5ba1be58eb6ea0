//! `reprice`

use super::*;

const PRICE: &str =
    "{ input = 4, output = 20, cache_read = 0.4, cache_write = 5, cache_write_1h = 8 }";

/// Gives a gateway and the commands other prices.
pub async fn set_prices(gateway: &Gateway, config: &str) {
    gateway.home.write("config.toml", config);
    let reloads = || gateway.log().matches("reloaded").count();
    let before = reloads();
    gateway.signal("HUP").await;
    eventually("the reload", async || reloads() > before).await;
}

/// What a report says of each call's money.
async fn money(home: &Home) -> Value {
    let names =
        ["cost_usd", "cost_source", "estimated_because", "possibly_billed_usd", "stand_in_usd"];
    columns(&home.spend("--requests").await["requests"], &names)
}

/// Calls whose price depends on more than their tokens' counts.
async fn make_calls(home: &Home) -> Gateway {
    let hour_long = json!({"input_tokens": 10, "output_tokens": 5, "cache_creation_input_tokens": 3000,
        "cache_creation": {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 2000}});
    let cut = Reply::stream().send(Api::Chat.opening() + &Api::Chat.delta("begun")).close();
    let calls = [
        (Api::Chat, false, vec![slow_524(), Api::Chat.answer("hi", false)]),
        (Api::Messages, true, vec![Api::Messages.answer_using("hi", true, &hour_long)]),
        (
            Api::Responses,
            true,
            vec![Api::Responses.answer_using(
                "hi",
                true,
                &Api::Responses.usage_with_cache(9000, 8000, 70),
            )],
        ),
        (Api::Chat, true, vec![cut]),
    ];
    let upstream = upstream(calls.iter().flat_map(|(_, _, replies)| replies.clone()));
    let key = home.keys("create alice --budget 100 --tag team=a").await;
    assert!(home.run("budgets set team=a 100").await.succeeded);
    let gateway = serve_with_tokens(home, &upstream).await;
    for (api, streamed, _) in calls {
        gateway.hello(api, streamed).bearer_auth(&key).ask().await;
    }
    gateway
}

/// Every sum that the calls are part of.
async fn sums(gateway: &Gateway) -> Value {
    let names = ["cost_usd", "possibly_billed_usd", "unpriced_requests", "estimated_requests"];
    json!([
        columns(&gateway.home.spend("--by key,model,tag:team").await["rows"], &names),
        columns(&read(gateway, "sessions").await["sessions"], &names),
        columns(&read(gateway, "keys").await["keys"], &["spend_usd", "unpriced_requests"]),
        columns(&read(gateway, "budgets").await["budgets"], &["spend_usd", "left_usd"]),
    ])
}

#[tokio::test]
async fn repriced_calls_are_what_they_would_have_been_at_the_right_price() {
    let right = format!("prices.m = {PRICE}");
    let homes = [&right, "", "prices.other = { input = 1, output = 1 } # no prices.m"]
        .map(Home::with_config);
    let (priced_right, priced_wrong, unpriced) =
        tokio::join!(make_calls(&homes[0]), make_calls(&homes[1]), make_calls(&homes[2]));

    for gateway in [priced_wrong, unpriced] {
        let (home, before) = (&gateway.home, sums(&gateway).await);
        assert_ne!(before, sums(&priced_right).await);
        home.write("config.toml", &right);

        assert_has(&home.run("reprice").await.stdout, &["4 of 4 calls would change", "--apply"]);
        for selection in ["--model other", "--until 2020-01-01"] {
            assert_eq!(home.report(&format!("reprice --apply {selection}")).await["changed"], 0);
        }
        assert_eq!(sums(&gateway).await, before);

        assert_eq!(home.report("reprice --since 1d --model m --apply").await["changed"], 4);
        assert_eq!(money(home).await, money(&priced_right.home).await);
        assert_eq!(sums(&gateway).await, sums(&priced_right).await);
        assert_eq!(home.report("reprice --apply").await["changed"], 0);
    }
}

#[tokio::test]
async fn a_reported_cost_stays_and_so_does_a_price_whose_configuration_is_missing() {
    let reported = Api::Chat.answer("hi", false).header("x-litellm-response-cost", "0.5");
    let (gateway, _upstream) = rig_with(
        "prices.\"gpt-4o\" = { input = 1, output = 1 }",
        [reported, Api::Chat.answer("hi", false)],
    )
    .await;
    for model in ["alias", "gpt-4o"] {
        gateway.call(Api::Chat, &json!({"model": model})).ask().await;
    }
    let before = money(&gateway.home).await;
    gateway.home.write("config.toml", format!("prices.alias = {PRICE}"));

    let left = gateway.home.report("reprice --apply").await["left"].take();

    assert_eq!([&left["reported"], &left["source_missing"]], [1, 1]);
    assert_eq!(money(&gateway.home).await, before);
}

#[tokio::test]
async fn a_running_gateways_budgets_follow_down_and_up() {
    let upstream = healthy_upstream();
    for budget in ["keys update alice --budget 0.006", "budgets set team=a 0.006", "spend"] {
        let cap = if budget == "spend" { "0.006" } else { "9" };
        let home = Home::with_config(&format!("budget.session_usd = {cap}"));
        let key = home.keys("create alice --tag team=a").await;
        assert!(home.run(budget).await.succeeded);
        let gateway = home.serve(&upstream.url()).await;
        while status(&gateway, &key).await == 200 {}

        home.write("config.toml", "prices.m = { input = 0.5, output = 2.5 }");
        assert_eq!(home.report("reprice --apply").await["after"]["cost_usd"], "0.0015");
        assert_eq!(status(&gateway, &key).await, 200, "{budget}");

        home.write("config.toml", format!("prices.m = {PRICE}"));
        assert_eq!(home.report("reprice --apply").await["after"]["cost_usd"], "0.018");
        tokio::time::sleep(millis(1500)).await;
        assert_has(&call(&gateway, &key, "s").ask().await.message(), &["$0.018 of $0.006"]);
    }
}

#[tokio::test]
async fn totals_stay_exact_when_two_reprice_at_once_beside_traffic() {
    let upstream = healthy_upstream();
    let gateway = Home::new().serve(&upstream.url()).await;
    let home = &gateway.home;
    let key = home.keys("create alice --budget 100").await;
    home.write("config.toml", format!("prices.m = {PRICE}"));

    let traffic = async {
        for session in 0..150 {
            call(&gateway, &key, &(session % 7).to_string()).ask().await;
        }
    };
    let repricing = async || {
        for _ in 0..3 {
            home.report("reprice --apply").await;
        }
    };
    tokio::join!(traffic, repricing(), repricing());
    gateway.get("/admin/api/keys").ask().await;
    repricing().await;

    for by in ["key", "session"] {
        assert_eq!(home.spend(&format!("--by {by}")).await["total"]["cost_usd"], "0.9");
    }
    assert_eq!(home.report("keys list").await["keys"][0]["spend_usd"], "0.9");
}

#[tokio::test]
async fn a_record_that_kept_only_its_tokens_is_priced_as_an_estimate() {
    let home = Home::on_sqlite("");
    let mut record = history::answered("old", 1_700_000_000_000, "s");
    record["first_token_ms"] = 100.into();
    record["cost_usd"] = Value::Null;
    home.keys("create alice").await;
    history::store(&home, vec![record]);

    home.report("reprice --apply").await;

    assert_eq!(money(&home).await, json!([["0.0030115", "configured", "old_record", "0", "0"]]));
}

#[tokio::test]
async fn an_answers_stand_in_gives_way_although_a_failed_attempt_stays_unpriced() {
    let config = "budget.session_usd = 100";
    let upstreams = [
        (r#"models = { "*" = "unknown" }"#, vec![slow_524()]),
        (r#"models = { "*" = "new" }"#, vec![Api::Chat.answer("hi", false)]),
    ];
    let (gateway, _upstreams) = rig_several(config, upstreams).await;
    let home = &gateway.home;
    let stand_in = async || money(home).await[0][4].as_str().unwrap().parse::<f64>().unwrap();
    gateway.hello(Api::Chat, false).ask().await;
    let before = stand_in().await;

    home.write("config.toml", format!("prices.new = {PRICE}"));
    assert!(home.run("reprice --apply").await.succeeded);

    assert!((stand_in().await - before / 2.0).abs() < 1e-9, "{}", money(home).await);
}
