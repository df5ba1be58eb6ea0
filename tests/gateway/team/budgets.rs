//! The budgets of tags.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_tags_budget_stops_all_its_keys_and_no_other_until_it_is_raised_or_removed() {
    let (upstream, hook) = (healthy_upstream(), upstream([Reply::status(200)]));
    let home = Home::with_config(&format!("alerts.webhook = \"{}\"", hook.url()));
    assert!(home.run("budgets set team=infra 0.015 --period week").await.succeeded);
    let mut gateway = serve_with_tokens(&home, &upstream).await;
    let alice = home.keys("create alice --tag team=infra --budget 100").await;
    let bob = home.keys("create bob --tag team=infra").await;
    let carol = home.keys("create carol --tag team=web").await;

    for key in [&alice, &bob, &alice, &bob, &alice] {
        assert_eq!(status(&gateway, key).await, 200);
    }
    for tags in ["", "team=web", "team=", "team"] {
        let refusal = call(&gateway, &bob, "new").header("x-steadygate-tags", tags).ask().await;
        assert!([400, 402].contains(&refusal.status), "{tags}: {refusal:?}");
    }
    let refusal = call(&gateway, &alice, "last").ask().await;
    assert_eq!(refusal.refusal(), (402, "budget_exceeded".into()));
    let parts = ["tag team=infra, in 2", "-W", "$0.015 of $0.015", "steadygate budgets set"];
    assert_has(&refusal.message(), &parts);
    assert_eq!(status(&gateway, &carol).await, 200);

    let budgets = read(&gateway, "budgets").await;
    let listed = columns(&budgets["budgets"], &["tag", "period", "spend_usd", "left_usd"]);
    assert_eq!(listed, json!([["team=infra", "week", "0.015", "0"]]));
    assert_eq!(home.report("budgets list").await, budgets);
    let until = &budgets["budgets"][0]["until"];
    let stop = read(&gateway, "sessions/last/requests").await["requests"][0]["stopped_by"].take();
    assert_eq!(
        stop,
        json!({"budget": "tag", "tag": "team=infra", "cap_usd": "0.015", "until": until})
    );
    let turn: jiff::Timestamp = until.as_str().unwrap().parse().unwrap();
    assert_eq!(turn.strftime("%A %T").to_string(), "Monday 00:00:00");

    let raised = admin(&gateway, "PUT budgets/team=infra", json!({"budget_usd": "0.018"})).await;
    assert_eq!([&raised["period"], &raised["left_usd"]], ["week", "0.003"]);
    eventually("the raise", async || status(&gateway, &bob).await == 200).await;
    assert_eq!(status(&gateway, &bob).await, 402);
    admin(&gateway, "DELETE budgets/team=infra", Value::Null).await;
    eventually("the removal", async || status(&gateway, &bob).await == 200).await;
    gateway.stop().await;

    let alerts: Value = hook.received().iter().map(steadygate::internals::Received::json).collect();
    let expected = json!([
        ["team=infra", 80, "0.015"],
        ["team=infra", 100, "0.015"],
        ["team=infra", 80, "0.018"],
        ["team=infra", 100, "0.018"],
    ]);
    assert_eq!(columns(&alerts, &["tag", "percent", "budget_usd"]), expected);
}

#[tokio::test]
async fn a_call_must_fit_each_of_its_budgets_and_spend_before_a_budget_counts() {
    let upstream = healthy_upstream();
    let gateway = with_tokens(&upstream).await;
    let key = gateway.home.keys("create alice --tag team=a --budget 0.012 --period day").await;
    let nightly = || call(&gateway, &key, "s").header("x-steadygate-tags", "suite=nightly").ask();
    assert_eq!([nightly().await.status, nightly().await.status], [200, 200]);

    admin(&gateway, "PUT budgets/team=a", json!({"budget_usd": "1"})).await;
    let set = admin(&gateway, "PUT budgets/suite=nightly", json!({"budget_usd": "0.005"})).await;
    assert_eq!([&set["spend_usd"], &set["period"]], ["0.006", "month"]);
    // A gateway reads the budgets again after a second.
    tokio::time::sleep(millis(1050)).await;

    assert_has(&nightly().await.message(), &["tag suite=nightly"]);
    assert_eq!([status(&gateway, &key).await, status(&gateway, &key).await], [200, 200]);
    assert_has(&call(&gateway, &key, "s").ask().await.message(), &["key alice"]);
}

#[tokio::test]
async fn calls_at_once_through_two_processes_pass_it_by_one_call_at_most() {
    let upstream = upstream([Api::Chat.answer("hi", false).after(millis(20))]);
    let home = Home::on_sqlite("");
    assert!(home.run("budgets set team=a 0.05").await.succeeded);
    let gateways = [home.serve(&upstream.url()).await, home.serve(&upstream.url()).await];

    let agent = async |number: usize| {
        let call = || call(&gateways[number % 2], "mine", &number.to_string());
        while call().header("x-steadygate-tags", "team=a").ask().await.status == 200 {}
    };
    join_all((0..12).map(agent)).await;

    assert_eq!(upstream.received().len(), 17);
}

#[tokio::test]
async fn a_budget_that_cannot_be_is_refused_by_its_cause() {
    let upstream = healthy_upstream();
    let gateway = with_tokens(&upstream).await;
    for (args, cause) in [
        ("set infra 5", "team=infra"),
        ("set team=a,team=b 5", "one tag"),
        ("set team=a five", "five"),
        ("set team=a 5 --period year", "day, week, month"),
        ("remove team=a", "team=a has no budget"),
    ] {
        let output = gateway.home.run(&format!("budgets {args}")).await;
        assert!(!output.succeeded && output.stderr.contains(cause), "{output:?}");
    }
    for (route, body, status, code) in [
        ("PUT budgets/infra", json!({"budget_usd": "5"}), 400, "invalid_terms"),
        ("PUT budgets/team=a", json!({"budget_usd": null}), 400, "invalid_budget"),
        ("DELETE budgets/team=a", Value::Null, 404, "budget_not_found"),
    ] {
        let answer = api_request(&gateway, route, &body).bearer_auth("admin").ask().await;
        assert_eq!(answer.refusal(), (status, code.into()));
    }
    assert_eq!(read(&gateway, "budgets").await, json!({"budgets": []}));
}
