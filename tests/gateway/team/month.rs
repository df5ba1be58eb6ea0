//! A month of a team, on a fleet of two.

use super::forgetting::all_that_is_kept;
use super::repricing::set_prices;
use super::*;
use crate::fleet::settle;
use crate::support::postgres::Postgres;

/// The fleet, and what its calls should have cost so far.
struct Books {
    nodes: [Gateway; 2],
    /// In nanodollars, by the order in which the upstream answered them.
    costs: Vec<i64>,
    price: i64,
}

impl Books {
    /// Calls on both nodes in turn, and gives the first refusal.
    async fn work(&mut self, key: &str, session: &str, calls: usize) -> Option<Answer> {
        for node in self.nodes.iter().cycle().take(calls) {
            let answer = call(node, key, session).ask().await;
            if answer.status != 200 {
                return Some(answer);
            }
            self.costs.push(self.price);
        }
        None
    }

    async fn assert_they_add_up(&self) {
        settle(&self.nodes).await;
        let sum = |rows: &Value| {
            rows.as_array().unwrap().iter().map(|it| nanos(&it["cost_usd"])).sum::<i64>()
        };
        let expected: i64 = self.costs.iter().sum();
        for node in &self.nodes {
            for by in ["owner", "session", "model", "day", "tag:team"] {
                let report = read(node, &format!("spend?by={by}")).await;
                assert_eq!(
                    [sum(&report["rows"]), nanos(&report["total"]["cost_usd"])],
                    [expected; 2],
                    "{by}"
                );
            }
            assert_eq!(sum(&node.home.spend("--requests").await["requests"]), expected);
            let budgets = read(node, "budgets").await["budgets"].take();
            assert_eq!(
                budgets.as_array().unwrap().iter().map(|it| nanos(&it["spend_usd"])).sum::<i64>(),
                expected
            );
        }
    }

    /// In the columns of LiteLLM's table `LiteLLM_SpendLogs`.
    fn spend_log(&self) -> String {
        let header = "request_id,call_type,api_key,spend,total_tokens,prompt_tokens,completion_tokens,startTime,endTime,\
            completionStartTime,model,model_id,model_group,api_base,user,metadata,cache_hit,request_tags,team_id,end_user";
        let now = jiff::Timestamp::now().strftime("%F %T%.3f").to_string();
        let row = |(number, cost): (usize, &i64)| {
            let spend = rust_decimal::Decimal::new(*cost, 9);
            format!(
                r#"chatcmpl-{number},acompletion,88dc,{spend},1100,1000,100,{now},{now},{now},openai/m,7f,m,,,"{{""litellm_call_id"": ""call-{number}""}}",None,[],,"#
            )
        };
        let rows: Vec<String> = self.costs.iter().enumerate().map(row).collect();
        format!("{header}\n{}\n", rows.join("\n"))
    }
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn every_total_adds_up_throughout_and_no_key_reaches_anothers() {
    let (postgres, upstream) = (Postgres::start().await, numbering_upstream());
    let homes = [(); 2].map(|()| Home::in_fleet(&postgres.url(), "capture.calls = \"all\""));
    let nodes = [
        serve_with_tokens(&homes[0], &upstream).await,
        serve_with_tokens(&homes[1], &upstream).await,
    ];
    let mut books = Books { nodes, costs: Vec::new(), price: 3_000_000 };

    // Keys are made, and each team gets a budget.
    let first = &books.nodes[0];
    let alice = make_key(first, json!({"name": "alice", "tags": {"team": "infra"}})).await;
    let mallory = make_key(first, json!({"name": "mallory", "tags": {"team": "infra"}})).await;
    let carol =
        make_key(first, json!({"name": "carol", "budget_usd": "5", "tags": {"team": "web"}})).await;
    admin(first, "PUT budgets/team=infra", json!({"budget_usd": "0.06"})).await;
    admin(first, "PUT budgets/team=web", json!({"budget_usd": "500"})).await;
    books.assert_they_add_up().await;

    // A team is stopped at its budget, and raised again.
    assert!(books.work(&mallory, "secret-project", 8).await.is_none());
    let refusal = books.work(&alice, "migration", 50).await.unwrap();
    assert_has(&refusal.message(), &["out of budget: tag team=infra"]);
    assert!((20..=21).contains(&books.costs.len()), "{}", books.costs.len());
    assert_eq!(books.work(&mallory, "secret-project", 2).await.unwrap().status, 402);
    assert!(books.work(&carol, "redesign", 6).await.is_none());
    books.assert_they_add_up().await;
    admin(&books.nodes[1], "PUT budgets/team=infra", json!({"budget_usd": "50"})).await;
    settle(&books.nodes).await;
    assert!(books.work(&alice, "migration", 4).await.is_none());
    books.assert_they_add_up().await;

    // No key reads or changes what is another's.
    for node in &books.nodes {
        let me = api_request(node, "GET me", &Value::Null).bearer_auth(&carol).ask().await.json();
        assert_eq!(columns(&me["sessions"], &["id", "cost_usd"]), json!([["redesign", "0.018"]]));
        assert_eq!(columns(&me["budgets"], &["left_usd"]), json!([["4.982"], ["499.982"]]));
        for route in [
            "GET me/sessions/migration",
            "GET me?owner=alice",
            "GET keys",
            "DELETE keys/alice",
            "DELETE budgets/team=web",
        ] {
            let answer = api_request(node, route, &Value::Null).bearer_auth(&carol).ask().await;
            assert!([401, 403, 404].contains(&answer.status), "{route}: {answer:?}");
        }
    }

    // The provider's log shows that the price was half of what it should be.
    let calls = books.costs.len();
    books.price = 6_000_000;
    books.costs.fill(books.price);
    homes[0].write("spend_logs.csv", books.spend_log());
    let result = homes[0].report("reconcile spend_logs.csv").await;
    assert_eq!(
        [result["calls"].as_array().unwrap().len(), result["days"].as_array().unwrap().len()],
        [calls, 0]
    );
    assert_eq!(result["total"]["unexplained_usd"], result["total"]["ledger_usd"]);

    // It is corrected, and the calls are priced again.
    for node in &books.nodes {
        set_prices(node, "capture.calls = \"all\"\nprices.m = { input = 4, output = 20 }").await;
    }
    assert_eq!(homes[1].report("reprice --model m --apply").await["changed"], calls);
    assert!(books.work(&mallory, "secret-project", 2).await.is_none());
    books.assert_they_add_up().await;
    homes[0].write("spend_logs.csv", books.spend_log());
    assert_has(&homes[0].run("reconcile spend_logs.csv").await.stdout, &["They agree."]);

    // A person leaves.
    admin(&books.nodes[0], "POST keys/mallory/forget", Value::Null).await;
    for node in &books.nodes {
        wait_for_key(node, &mallory, |answer| answer.status == 401).await;
        let is_erased = async || {
            let kept = all_that_is_kept(&node.home).await;
            !kept.contains("mallory") && !kept.contains("secret-project")
        };
        eventually("the erasure", is_erased).await;
    }
    assert!(books.work(&alice, "migration", 2).await.is_none());
    books.assert_they_add_up().await;
    let rows = read(&books.nodes[1], "spend?by=owner&owner=(forgotten)").await["rows"].take();
    assert_eq!(columns(&rows, &["cost_usd"]), json!([["0.06"]]));
}
