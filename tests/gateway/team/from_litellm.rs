//! The example in `docs/litellm.md`, as it is written there.

use regex::Regex;
use tokio::process::Command;

use super::*;

const PAGE: &str = include_str!("../../../docs/litellm.md");

fn first_block(language: &str) -> String {
    Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap().captures(PAGE).unwrap()[1]
        .to_owned()
}

#[tokio::test]
#[ignore = "needs curl: run tests/postgres/run"]
async fn its_configuration_and_commands_work() {
    let down = upstream([Reply::status(503)]);
    let backup = upstream([Api::Messages.answer("from the backup", false)]);
    let config = first_block("toml").replace("https://api.openai.com", &down.url());
    let home = Home::with_defaults(&config.replace("https://api.anthropic.com", &backup.url()));
    let mut serve = home.command();
    serve
        .env("OPENAI_API_KEY", KEY)
        .env("ANTHROPIC_API_KEY", KEY)
        .env("STEADYGATE_ADMIN_TOKEN", "admin");
    let gateway = home.start(&mut serve).await;

    let script = first_block("sh").replace("127.0.0.1:7171", &gateway.address);
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", &script])
        .env("STEADYGATE_ADMIN_TOKEN", "admin")
        .env("NO_PROXY", "127.0.0.1");
    let output = Home::finish(&mut shell).await;

    assert!(output.succeeded, "{output:?}");
    assert_has(&output.stdout, &["from the backup", r#""tag":"team=infra""#]);
    assert_eq!(down.received()[0].json()["model"], "gpt-5");
    let budget = read(&gateway, "budgets").await["budgets"][0].take();
    assert_eq!([&budget["budget_usd"], &budget["spend_usd"]], ["500", "0.0045"]);
}
