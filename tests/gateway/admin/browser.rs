//! The dashboard in real Chromium. `tests/browser/` has the steps.

use tokio::process::Command;

use super::dashboard::{serve_with_tokens, with_tokens};
use crate::support::postgres::Postgres;
use crate::support::*;

const HOSTILE: &str = "<img src=x onerror=console.error(1)>";

fn shaky_upstream() -> ScriptedUpstream {
    let replies = [
        Reply::cloudflare(524).after(millis(1000)),
        Reply::nothing(),
        Api::Chat.answer("hi", false),
    ];
    upstream(replies)
}

/// The calls go to `gateway`, and the browser to `origin`.
async fn check(gateway: &Gateway, origin: &str, seed: u64) {
    let key = gateway.home.keys("create alice --budget 500 --tag team=infra").await;
    let call = |session: &str, model: &str| {
        let call = gateway.post(Api::Chat.path(), json!({"model": model}).to_string());
        call.header("x-steadygate-session", session)
    };
    call("night-run", "m").header("x-steadygate-budget-usd", "0.001").ask().await;
    call(HOSTILE, HOSTILE).header("x-steadygate-tags", format!("a={HOSTILE}")).ask().await;
    for session in 0..60 {
        call(&format!("task-{session}"), "m").bearer_auth(&key).ask().await;
    }
    run_steps("dashboard.mjs", gateway, origin, &key).await;

    let an_hour_ago = jiff::Timestamp::now().as_millisecond() - 3_600_000;
    history::insert_random(&gateway.home, seed, an_hour_ago, 400);
    gateway.get("/admin/api/keys").bearer_auth("reader").ask().await;
    run_steps("figures.mjs", gateway, origin, &key).await;
}

async fn run_steps(file: &str, gateway: &Gateway, origin: &str, key: &str) {
    let mut node = Command::new("node");
    node.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser")).args(["--test", file]);
    node.env("GATEWAY", origin).env("HOSTILE", HOSTILE).env("ALICES_KEY", key).env("TZ", "UTC");
    node.env("AGENTS_GATEWAY", format!("http://{}", gateway.address));

    node.env("PROGRAM", env!("CARGO_BIN_EXE_steadygate"));
    node.env("STEADYGATE_CONFIG", gateway.home.path("config.toml"));
    node.env("STEADYGATE_DATA_DIR", gateway.home.path("data"));
    node.envs(gateway.home.database.iter().map(|url| ("STEADYGATE_DATABASE_URL", url)));

    let output = node.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/browser/run"]
async fn on_sqlite() {
    let upstream = shaky_upstream();
    let gateway = with_tokens(&upstream).await;
    check(&gateway, &format!("http://{}", gateway.address), 1).await;
}

#[tokio::test]
#[ignore = "needs Chromium and Postgres: run tests/browser/run"]
async fn on_another_node_of_a_fleet() {
    let (postgres, upstream) = (Postgres::start().await, shaky_upstream());
    let homes = [(); 2].map(|()| Home::in_fleet(&postgres.url(), ""));
    let called = serve_with_tokens(&homes[0], &upstream).await;
    let shown = serve_with_tokens(&homes[1], &upstream).await;
    check(&called, &format!("http://{}", shown.address), 2).await;
}

#[tokio::test]
#[ignore = "needs Chromium and nginx: run tests/browser/run"]
async fn behind_tls_and_a_proxy() {
    let upstream = shaky_upstream();
    let gateway = with_tokens(&upstream).await;
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    gateway.home.write("cert.pem", made.cert.pem());
    gateway.home.write("key.pem", made.signing_key.serialize_pem());
    let port = closed_port();
    port.set_reuseaddr(true).unwrap();
    let front = port.local_addr().unwrap();

    let listen = format!("{front} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem");
    let _nginx = nginx::start(&gateway.home, &listen, [gateway.address.as_str(); 2]).await;
    check(&gateway, &format!("https://{front}"), 3).await;
}
