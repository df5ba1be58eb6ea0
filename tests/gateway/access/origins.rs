//! CORS for named web apps.

use reqwest::Method;

use crate::support::*;

const APP: &str = "https://chat.example.com";

async fn preflight(gateway: &Gateway, path: &str, origin: &str) -> Answer {
    let request = gateway.request(Method::OPTIONS, path).header("origin", origin);
    let request = request.header("access-control-request-method", "POST");
    request.header("access-control-request-headers", "authorization,x-stainless-os").ask().await
}

#[tokio::test]
async fn a_named_app_may_call_with_a_key_and_no_other_may() {
    let upstream =
        upstream([Api::Chat.answer("hi", true).header("access-control-allow-origin", "*")]);
    let config = "access.anonymous = true\naccess.origins = [\"HTTPS://Chat.Example.com:443/\"]";
    let gateway = rig_keyed(config, &upstream).await;
    let key = gateway.home.keys("create app").await;
    let call = |origin| gateway.hello(Api::Chat, true).header("origin", origin);
    let allowed = |answer: &Answer| answer.header("access-control-allow-origin").map(str::to_owned);

    let asked = preflight(&gateway, Api::Chat.path(), APP).await;
    assert_eq!((asked.status, allowed(&asked)), (204, Some(APP.into())));
    assert_eq!(asked.header("access-control-allow-headers"), Some("authorization,x-stainless-os"));
    for (request, status) in
        [(call(APP).bearer_auth(&key), 200), (call(APP), 401), (call(APP).bearer_auth("any"), 403)]
    {
        let answer = request.ask().await;
        assert_eq!((answer.status, allowed(&answer)), (status, Some(APP.into())));
    }
    assert_eq!(upstream.received().len(), 1);
    assert_eq!(upstream.received()[0].header("origin"), None);

    for origin in ["http://chat.example.com", "https://chat.example.com.evil.test", "null"] {
        assert_eq!(allowed(&preflight(&gateway, Api::Chat.path(), origin).await), None);
        assert_eq!(call(origin).ask().await.status / 100, 4);
    }
    assert_eq!(allowed(&preflight(&gateway, "/admin/api/keys", APP).await), None);
}

#[tokio::test]
async fn it_is_off_by_default_and_takes_no_wildcard() {
    let (gateway, upstream) =
        rig([Reply::status(204).header("access-control-allow-origin", "*")]).await;
    let asked = preflight(&gateway, Api::Chat.path(), APP).await;
    assert_eq!((asked.header("access-control-allow-origin"), upstream.received().len()), (None, 0));

    for origin in ["*", "https://*.example.com", "https://example.com/app", "example.com"] {
        let output = Home::on_sqlite(&format!("access.origins = [{origin:?}]")).run("check").await;
        assert!(!output.succeeded && output.stderr.contains("an origin such as"), "{output:?}");
    }
}
