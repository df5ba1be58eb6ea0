//! Models without a price, or with a price of zero, under a budget.

use crate::support::*;

/// 1,000 tokens in and 100 out cost $0.03 at the default stand-in rate.
async fn call(gateway: &Gateway, model: &str) -> u16 {
    gateway.call(Api::Chat, &json!({"model": model})).ask().await.status
}

#[tokio::test]
async fn it_runs_at_the_stand_in_rate_and_its_record_stays_unpriced() {
    for (api, streamed) in every_kind() {
        let (gateway, _upstream) =
            rig_with("budget.session_usd = 0.05", [api.answer("hi", streamed)]).await;
        let request = json!({"model": "new", "stream": streamed});
        for status in [200, 200, 402] {
            assert_eq!(gateway.call(api, &request).ask().await.status, status);
        }

        let record = &gateway.records().await[0];
        assert_eq!(
            json!([record["cost_usd"], record["possibly_billed_usd"], record["stand_in_usd"]]),
            json!([null, "0", "0.03"])
        );
        let session = gateway.session().await;
        assert_eq!(json!([session["cost_usd"], session["unpriced_requests"]]), json!([null, 2]));
        eventually("the warning", async || gateway.log().contains("budget_exceeded")).await;
        assert_eq!(gateway.log().matches("stand-in rate").count(), 1);
    }
}

#[tokio::test]
async fn the_charge_outlasts_a_kill_for_sessions_and_for_keys() {
    for (config, terms) in [("budget.session_usd = 0.05", ""), ("", "--budget 0.05")] {
        let (upstream, home) = (healthy_upstream(), Home::with_config(config));
        let key = home.keys(&format!("create alice {terms}")).await;
        for status in [200, 200, 402] {
            let mut gateway = home.serve(&upstream.url()).await;
            let call = gateway.call(Api::Chat, &json!({"model": "new"})).bearer_auth(&key);
            assert_eq!(call.ask().await.status, status, "{config}{terms}");
            gateway.kill().await;
        }
    }
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn the_charge_reaches_the_other_nodes_of_a_fleet() {
    for (config, terms) in [("budget.session_usd = 0.05", ""), ("", "--budget 0.05")] {
        let (postgres, upstream) = (postgres::Postgres::start().await, healthy_upstream());
        let new_node = || Home::in_fleet(&postgres.url(), config);
        let key = new_node().keys(&format!("create alice {terms}")).await;
        for status in [200, 200, 402] {
            let mut gateway = new_node().serve(&upstream.url()).await;
            let call = gateway.call(Api::Chat, &json!({"model": "new"})).bearer_auth(&key);
            assert_eq!(call.ask().await.status, status, "{config}{terms}");
            gateway.stop().await;
        }
    }
}

#[tokio::test]
async fn the_file_can_give_another_rate_and_failed_attempts_are_charged_at_it_too() {
    let config = "budget = { session_usd = 5, unpriced = { input = 1, output = 5 } }";
    let (gateway, _upstream) =
        rig_with(config, [Reply::nothing(), Api::Chat.answer("hi", false)]).await;

    assert_eq!(call(&gateway, "new").await, 200);

    let record = gateway.record().await;
    assert_eq!(
        json!([record["possibly_billed_usd"], record["stand_in_usd"]]),
        json!([null, "0.0025"])
    );
}

#[tokio::test]
async fn nothing_stands_in_without_a_budget_or_for_a_cost_that_is_reported() {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.001});
    let replies = [Api::Chat.answer("hi", false), Api::Chat.answer_using("hi", false, &usage)];
    let (gateway, _upstream) = rig(replies).await;

    call(&gateway, "new").await;
    gateway.put_budget(5).ask().await;
    call(&gateway, "new").await;

    let records = gateway.records().await;
    let money: Vec<_> = records.iter().map(|it| [&it["cost_usd"], &it["stand_in_usd"]]).collect();
    assert_eq!(json!(money), json!([[null, "0"], ["0.001", "0"]]));
}

#[tokio::test]
async fn a_free_model_is_not_refused_past_a_cap() {
    let config = "budget.session_usd = 0.002\nprices.free = { input = 0, output = 0 }";
    let (gateway, _upstream) = rig_with(config, [Api::Chat.answer("hi", false)]).await;
    for (model, status) in [("m", 200), ("free", 200), ("m", 402)] {
        assert_eq!(call(&gateway, model).await, status, "{model}");
    }
    assert_eq!(gateway.session().await["cost_usd"], "0.003");
}

#[tokio::test]
async fn a_wrong_setting_names_what_is_allowed() {
    let output = Home::with_config("budget.unpriced = 'allow'").run("check").await;
    assert!(
        !output.succeeded && output.stderr.contains(r#"expected "refuse", or a table"#),
        "{output:?}"
    );
}
