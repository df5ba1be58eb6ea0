//! Each real agent on its default model, under a budget, with no price in any file.

use super::{Greeter, assert_no_way_out, run};
use crate::support::*;

/// Each answer is 1,000 tokens in and 100 out. The prices are dollars for a million of each.
fn cost_by_hand(model: &str) -> &'static str {
    match model {
        "claude-opus-5-6" | "claude-opus-5-5" => "0.006", // 4 and 20
        "gpt-6.3-astra" | "claude-fable-5-2" => "0.012",  // 8 and 40
        "claude-sonnet-4-5" => "0.0045",                  // 3 and 15
        "gpt-4o" => "0.0035",                             // 2.5 and 10
        "gpt-5.4-nano" => "0.0001625",                    // 0.1 and 0.625, on the flex tier
        "gpt-5.6-terra" => "0.0032",                      // 2 and 12
        "gpt-6-astra-healthcare" => "0.015",              // 10 and 50
        "gpt-6.2-sol" => "0.003",                         // 2 and 10
        other => panic!("the default model is now {other}"),
    }
}

/// Gives all that was printed, and a record for each call that the model answered.
async fn run_under_budget(command: &str) -> (String, Vec<Value>) {
    assert_no_way_out();
    let (model, home) = (Greeter::start(), Home::new());
    home.write("config.toml", "");

    let flags = format!("--budget 5 --upstream {}", model.upstream.url());
    let (succeeded, printed, report) = run(&home, &flags, command, "Say hello.").await;

    assert!(succeeded && report["ended"] == "ok", "{printed}");
    let records = home.spend("--requests").await["requests"].as_array().unwrap().clone();
    assert_eq!(records.len(), model.calls().len(), "{printed}");
    (printed, records)
}

async fn check(command: &str) {
    for record in run_under_budget(command).await.1 {
        let by_hand = cost_by_hand(record["model"].as_str().unwrap());
        // opencode asks for a tier for its title, and the scripted answer does not say what it got.
        let doubt = (record["model"] == "gpt-5.4-nano").then_some("service_tier");
        let cost = json!([record["cost_usd"], record["cost_source"], record["estimated_because"]]);
        assert_eq!(cost, json!([by_hand, "catalogue", doubt]), "{record}");
    }
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn claude() {
    check("claude -p").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn codex() {
    check("codex exec --skip-git-repo-check").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn opencode() {
    check("opencode run").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn pi() {
    check("pi -p").await;
    check("env ANTHROPIC_API_KEY= pi -p").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn qwen() {
    check("qwen --auth-type openai --model gpt-6.2-sol -p").await;

    // The catalogue has no prices of Alibaba's, so each of its two calls takes the stand-in $0.03.
    let (printed, records) = run_under_budget("qwen --auth-type openai -p").await;
    let costs: Vec<_> = records.iter().map(|it| [&it["model"], &it["cost_usd"]]).collect();
    assert_eq!(json!(costs), json!([["qwen3.7-max", null], ["qwen3.7-max", null]]));
    assert!(printed.contains("unpriced calls took $0.060 of its budget"), "{printed}");
}

/// Its default provider needs an account, so these are its default models at the two makers.
#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn cline() {
    check("cline --act --provider anthropic").await;
    check("cline --act --provider openai-native").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn aider() {
    check("aider --no-git --yes-always -m").await;
    check("env ANTHROPIC_API_KEY= aider --no-git --yes-always -m").await;
}
