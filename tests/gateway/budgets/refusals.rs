//! A budget's refusal stops the agent that gets it, and says how to go on.

use crate::support::*;

#[tokio::test]
async fn it_is_a_402_with_the_amounts_and_a_way_on_that_works() {
    let upstream = healthy_upstream();
    for (api, streamed) in every_kind() {
        let gateway = Home::with_config("budget.session_usd = 0.002").serve(&upstream.url()).await;
        let call = || {
            gateway
                .post(
                    &format!("/s/a%20b%2Fc{}", api.path()),
                    api.prompt("hello", streamed).to_string(),
                )
                .ask()
        };
        call().await;

        let answer = call().await;

        assert_eq!(answer.refusal(), (402, "budget_exceeded".into()));
        assert_eq!(answer.header("x-should-retry"), Some("false"));
        assert_eq!(answer.json()["type"].is_string(), api == Api::Messages);
        let message = answer.message();
        assert!(message.contains("$0.003 of $0.002"), "{message}");
        let path = message.split(' ').find(|word| word.starts_with("/admin")).unwrap();
        gateway.request(reqwest::Method::PUT, path).body(r#"{"usd": "1"}"#).ask().await;
        assert_eq!(call().await.status, 200);
    }
}

#[tokio::test]
async fn agents_that_retry_a_402_get_a_400() {
    let (gateway, _upstream) = rig_with("budget.session_usd = 0", []).await;
    let aiders = json!([
        {"role": "user", "content": "I am not sharing any files that you can edit yet."},
        {"role": "assistant", "content": "Ok."},
        {"role": "user", "content": "hello"},
    ]);
    let calls = [
        (gateway.hello(Api::Responses, true).header("originator", "codex_exec"), 400),
        (gateway.call(Api::Chat, &Api::Chat.request(&aiders, true)), 400),
        (gateway.hello(Api::Messages, true).header("user-agent", "claude-cli/2.1"), 402),
        (gateway.hello(Api::Chat, true).header("user-agent", "QwenCode/0.24"), 402),
    ];
    for (call, status) in calls {
        assert_eq!(call.ask().await.refusal(), (status, "budget_exceeded".into()));
    }
}

#[tokio::test]
async fn after_an_early_200_it_is_a_final_error_event() {
    for api in Api::ALL {
        let slow_failure = Reply::cloudflare(520).after(millis(100));
        let (gateway, _upstream) =
            rig_with("timeouts.hold_headers = \"1ms\"", [slow_failure]).await;

        let answer =
            gateway.capped(api, true, "0.000001").header("originator", "codex_exec").ask().await;

        let (before, error) = answer.broken();
        assert_eq!((answer.status, &error["code"]), (200, &json!("budget_exceeded")));
        assert!(error["message"].as_str().unwrap().contains("out of budget"));
        assert_eq!(before.contains(r#""code":"insufficient_quota""#), api == Api::Responses);
    }
}
