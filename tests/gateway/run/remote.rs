//! `steadygate run --gateway`

use futures_util::FutureExt;

use super::*;
use crate::diagnosis::assert_has;
use crate::relay::tls;

async fn start(gateway: &Gateway, key: &str, args: &str) -> Run {
    let args = format!("--gateway http://{} {args}", gateway.address);
    Run::start(
        &Home::on_sqlite(""),
        &[("STEADYGATE_KEY", key), ("OPENAI_API_KEY", "her-own")],
        &args,
    )
    .await
}

#[tokio::test]
async fn an_agents_calls_are_one_session_of_its_key_at_the_gateway_and_nothing_is_stored_here() {
    let answers = Api::ALL.map(|api| api.answer("hi", true));
    let upstream = upstream([Reply::cloudflare(521)].into_iter().chain(answers));
    let gateway = rig_keyed("", &upstream).await;
    let key = gateway.home.keys("create alice --tag team=infra").await;
    let run = start(&gateway, &key, "--session s --tag suite=x --tag team=mine").await;
    let home = run.home.clone();

    for api in Api::ALL {
        assert!(api.has_ended(&run.hello(api).await.body));
    }
    assert!(run.environment.values().all(|value| !value.contains(&key)));
    let (status, closing, report) = run.end(Some(0)).await;

    let session = gateway.session().await;
    assert_eq!(
        [&session["owner"], &session["cost_usd"], &report["cost_usd"]],
        ["alice", "0.009", "0.009"]
    );
    assert_eq!(session["tags"], json!({"suite": "x", "team": "infra"}));
    assert_eq!(status, Some(0));
    assert_has(&closing, &["3 calls", "$0.009"]);
    assert!(!home.path("data").exists());
    assert!(upstream.received().iter().all(|it| !format!("{:?}", it.headers).contains("her-own")));
}

#[tokio::test]
async fn its_report_is_that_of_a_local_run_and_its_budget_only_lowers() {
    let upstream = healthy_upstream();
    let gateway = rig_keyed("", &upstream).await;
    let key = gateway.home.keys("create alice").await;
    let args = "--session s --budget 0.002";
    let local =
        Run::start(&Home::on_sqlite(""), &[], &format!("--upstream {} {args}", upstream.url()))
            .await;
    let mut endings = Vec::new();
    for run in [local, start(&gateway, &key, args).await] {
        assert_eq!(
            [run.hello(Api::Chat).await.status, run.hello(Api::Chat).await.status],
            [200, 402]
        );
        let (status, _, mut report) = run.end(Some(1)).await;
        let differs = |name: &str| name.ends_with("_at") || ["owner", "source"].contains(&name);
        report.as_object_mut().unwrap().retain(|name, _| !differs(name));
        endings.push((status, report));
    }
    assert_eq!(endings[0], endings[1]);

    let again = start(&gateway, &key, "--session s --budget 50").await;
    assert_eq!(again.hello(Api::Chat).await.status, 402);
    assert_has(&again.end(Some(1)).await.1, &["the cap stays at $0.002"]);
}

#[tokio::test]
async fn the_agent_does_not_start_without_a_working_key_and_gateway() {
    let upstream = healthy_upstream();
    let gateway = rig_keyed("", &upstream).await;
    let (key, closed) = (gateway.home.keys("create alice").await, closed_port());
    let nowhere = closed.local_addr().unwrap().to_string();
    for (address, key, cause) in [
        (&gateway.address, "", "STEADYGATE_KEY"),
        (&gateway.address, "sk-steady-made-up", "key"),
        (&nowhere, &key, "refused"),
    ] {
        let home = Home::on_sqlite("");
        let mut run = home.command();
        run.env("STEADYGATE_KEY", key).args(["run", "--gateway", &format!("http://{address}")]);
        let output = Home::finish(run.args(["--", "/bin/echo", "started"])).await;
        assert!(
            !output.succeeded && output.stdout.is_empty() && output.stderr.contains(cause),
            "{output:?}"
        );
    }
}

#[tokio::test]
async fn a_certificate_that_is_not_trusted_gets_advice() {
    let acceptor = tls::acceptor(&Home::on_sqlite(""), "127.0.0.1", &[b"http/1.1"]);
    let address = tls::listen(move |socket| acceptor.accept(socket).map(drop)).await;
    let home = Home::on_sqlite("");
    let another = rcgen::generate_simple_self_signed(["other.example".to_owned()]).unwrap();
    home.write("roots.pem", another.cert.pem());

    let mut run = tls::trusting(&home);
    run.env("STEADYGATE_KEY", "sk-steady-made-up");
    run.args(["run", "--gateway", &format!("https://{address}"), "--", "/bin/echo", "started"]);
    let output = Home::finish(&mut run).await;

    assert!(!output.succeeded && output.stdout.is_empty(), "{output:?}");
    assert_has(&output.stderr, &["certificate", "SSL_CERT_FILE"]);
}

#[tokio::test]
async fn a_gateway_whose_store_is_away_for_a_moment_is_asked_again() {
    let away = Reply::json(503, &json!({"error": {"message": "the store is away"}}));
    let refusal = Reply::json(401, &json!({"error": {"message": "the second answer"}}));
    let gateway = upstream([away, refusal]);

    let home = Home::on_sqlite("");
    let mut run = home.command();
    run.env("STEADYGATE_KEY", "sk-steady-made-up");
    let output =
        Home::finish(run.args(["run", "--gateway", &gateway.url(), "--", "/bin/true"])).await;

    assert_has(&output.stderr, &["the second answer"]);
}
