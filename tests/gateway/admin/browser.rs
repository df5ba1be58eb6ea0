//! The dashboard in real Chromium. `tests/browser/dashboard.mjs` has the steps.

use tokio::process::Command;

use crate::support::*;

const HOSTILE: &str = "<img src=x onerror=console.error(1)>";

#[tokio::test]
#[ignore = "needs Chromium: run tests/browser/run"]
async fn the_dashboard_works_in_a_browser() {
    let api = Api::Chat;
    let upstream = upstream([
        Reply::cloudflare(524).after(millis(1000)),
        Reply::nothing(),
        api.answer("hi", false),
    ]);
    let gateway = crate::admin::dashboard::with_tokens(&upstream).await;
    let key = gateway.home.keys("create alice --budget 5 --tag team=infra").await;
    let call = |session: &str, model: &str| {
        let call = gateway.post(api.path(), json!({"model": model}).to_string());
        call.header("x-steadygate-session", session)
    };
    call("night-run", "m").header("x-steadygate-budget-usd", "0.001").ask().await;
    call(HOSTILE, HOSTILE).header("x-steadygate-tags", format!("a={HOSTILE}")).ask().await;
    for session in 0..60 {
        call(&format!("task-{session}"), "m").bearer_auth(&key).ask().await;
    }

    let mut node = Command::new("node");
    node.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser"))
        .args(["--test", "dashboard.mjs"]);
    node.env("GATEWAY", format!("http://{}", gateway.address)).env("HOSTILE", HOSTILE);
    node.env("SPEND_LINE", gateway.home.run("spend --format line").await.stdout);
    node.env("SPEND_BY_MODEL", gateway.home.run("spend --by model --format csv").await.stdout);
    let output = node.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
