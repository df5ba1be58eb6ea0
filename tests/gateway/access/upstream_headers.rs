//! An upstream's `headers`.

use crate::support::*;

const HEADERS: &str =
    r#"headers = { CF-Access-Client-Id = "plain-id", CF-Access-Client-Secret = "${KEY}" }"#;

#[tokio::test]
async fn they_reach_their_upstream_alone_and_their_secrets_reach_nobody() {
    for (api, streamed) in every_kind() {
        let echo =
            Reply::json(400, &api.error("bad", &format!("you sent {KEY}"))).header("x-echo", KEY);
        let first = vec![echo, Reply::cloudflare(521)];
        let upstreams = [(HEADERS, first), ("", vec![api.answer("hi", streamed)])];
        let (mut gateway, [own, other]) = rig_several("capture.calls = \"all\"", upstreams).await;

        let refused =
            gateway.hello(api, streamed).header("cf-access-client-id", "the client's").ask().await;
        assert_eq!(gateway.hello(api, streamed).ask().await.status, 200);
        gateway.stop().await;

        let sent = &own.received()[0];
        assert_eq!(
            [sent.header("cf-access-client-id"), sent.header("cf-access-client-secret")],
            [Some("plain-id"), Some(KEY)]
        );
        assert_eq!(other.received()[0].header("cf-access-client-secret"), None);
        let home = &gateway.home;
        let capture =
            home.run(&format!("show {}", refused.ours("request-id").unwrap())).await.stdout;
        let check = Home::finish(home.command().arg("check").env("KEY", KEY)).await.stdout;
        assert!(capture.contains("you sent") && check.contains("cf-access-client-id"));
        let shown =
            [format!("{refused:?}"), capture, check, gateway.log(), home.stored_text()].concat();
        assert!(!shown.contains(KEY), "{shown}");
    }
}

#[tokio::test]
async fn one_that_cannot_work_is_refused_at_the_start() {
    for (headers, cause) in [
        (r#"{ X-Token = "${UNSET}" }"#, "UNSET"),
        (r#"{ Authorization = "Bearer x" }"#, "api_key_env"),
        (r#"{ Content-Length = "1" }"#, "content-length"),
        (r#"{ "a b" = "1" }"#, "name"),
        (r#"{ X-Token = "a\nb" }"#, "one line"),
    ] {
        let home = Home::on_sqlite(&format!(
            "[[upstreams]]\nurl = \"http://127.0.0.1:1\"\nheaders = {headers}"
        ));
        let output = home.run("serve").await;
        assert!(!output.succeeded && output.stderr.contains(cause), "{output:?}");
    }
}
