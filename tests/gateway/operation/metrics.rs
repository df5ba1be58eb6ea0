//! `/metrics`, and the rules and dashboard in `deploy/` that read it.

use regex::Regex;
use tokio::process::Command;

use crate::support::postgres::Postgres;
use crate::support::*;

const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy");

/// A gateway that has had one of everything.
pub async fn busy(home: Home) -> Gateway {
    let api = Api::Chat;
    let replies =
        [slow_524(), api.answer("hi", false), api.answer("hi", false), Reply::status(400)];
    let upstream = upstream(replies);
    home.write(
        "config.toml",
        format!("{BASE_CONFIG}\n[[upstreams]]\nname = \"a\"\nurl = \"{}\"", upstream.url()),
    );
    let gateway = home.start(&mut home.command()).await;
    gateway.call(api, &api.prompt("Delete the build folders.", false)).ask().await;
    gateway.call(api, &json!({"model": "un\"priced\\"})).ask().await;
    gateway.call(api, &json!({"model": "rejected"})).ask().await;
    gateway.capped(api, false, "0.001").ask().await;
    gateway.post(api.path(), "{").ask().await;
    gateway
}

#[tokio::test]
async fn they_count_what_the_records_say() {
    let gateway = busy(Home::new()).await;
    let expected = [
        (r#"calls_total{outcome="ok"}"#, "2"),
        (r#"calls_total{outcome="failed"}"#, "1"),
        (r#"calls_total{outcome="broken"}"#, "0"),
        (r#"attempts_total{upstream="a"}"#, "4"),
        (
            r#"attempt_failures_total{upstream="a",class="doubtful",failure="status",status="524"}"#,
            "1",
        ),
        ("rescues_total", "1"),
        ("lost_calls_total", "0"),
        (r#"first_token_seconds_count{upstream="a"}"#, "2"),
        (r#"tokens_total{model="m",kind="input"}"#, "1000"),
        (r#"tokens_total{model="un\"priced\\",kind="output"}"#, "100"),
        (r#"cost_usd_total{model="m",upstream="a"}"#, "0.003"),
        (r#"possibly_billed_usd_total{upstream="a"}"#, "0.003"),
        ("unpriced_calls_total", "1"),
        (r#"notes_total{rule="cleanup",mode="inject"}"#, "1"),
        (r#"refusals_total{code="budget_exceeded"}"#, "1"),
        (r#"refusals_total{code="invalid_json"}"#, "1"),
        ("calls_in_flight", "0"),
    ];
    for (series, value) in expected {
        assert_eq!(gateway.metric(series).await.as_deref(), Some(value), "{series}");
    }
    let text = gateway.get("/metrics").ask().await.body;
    assert!(!text.contains("rejected") && !text.contains(r#"cost_usd_total{model="un"#), "{text}");
}

#[tokio::test]
async fn invented_models_share_one_label() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let mut series = Vec::new();
    for models in [0..120, 120..200] {
        for model in models {
            gateway
                .post(
                    &format!("/s/{model}/v1/chat/completions"),
                    format!(r#"{{"model": "m-{model}"}}"#),
                )
                .ask()
                .await;
        }
        series.push(gateway.get("/metrics").ask().await.body.lines().count());
    }
    assert_eq!(series[0], series[1]);
    assert_eq!(
        gateway.metric(r#"tokens_total{model="(other)",kind="input"}"#).await.unwrap(),
        "100000"
    );
}

async fn promtool(args: &str) {
    let output = Command::new("sh")
        .args(["-c", &format!("promtool {args}")])
        .current_dir(DEPLOY)
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// Of the rules and of the dashboard, with Grafana's variables filled in.
fn queries() -> Vec<String> {
    let dashboard: Value =
        serde_json::from_str(include_str!("../../../deploy/grafana/dashboard.json")).unwrap();
    let targets = dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|panel| panel["targets"].as_array().unwrap());
    let rules = include_str!("../../../deploy/prometheus/alerts.yml")
        .lines()
        .filter_map(|line| line.trim().strip_prefix("expr: "));
    let queries = targets.map(|target| target["expr"].as_str().unwrap()).chain(rules);
    queries.map(|query| query.replace("$__rate_interval", "1m").replace("$__range", "1h")).collect()
}

#[tokio::test]
#[ignore = "needs Postgres and Prometheus: run tests/postgres/run"]
async fn prometheus_scrapes_them_and_has_every_series_that_the_rules_and_the_dashboard_name() {
    let postgres = Postgres::start().await;
    let gateway = busy(Home::in_fleet(&postgres.url(), "")).await;
    let home = &gateway.home;
    home.write("metrics", gateway.get("/metrics").ask().await.body);
    promtool(&format!("check metrics < {}", home.path("metrics").display())).await;
    promtool("check rules prometheus/alerts.yml").await;
    promtool("test rules prometheus/alerts.test.yml").await;
    promtool("check config --syntax-only compose/prometheus.yml").await;

    let job = format!(
        "{{job_name: steadygate, scrape_interval: 200ms, static_configs: [targets: ['{}']]}}",
        gateway.address
    );
    home.write("prometheus.yml", format!("scrape_configs: [{job}]"));
    let address = closed_port().local_addr().unwrap();
    let mut prometheus = Command::new("prometheus");
    prometheus.current_dir(home.path("")).args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=series",
        "--log.level=error",
    ]);
    let _prometheus = prometheus
        .arg(format!("--web.listen-address={address}"))
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let ask = async |query: &str| {
        let url = url::Url::parse_with_params(
            &format!("http://{address}/api/v1/query"),
            [("query", query)],
        )
        .unwrap();
        let body = client.get(url).send().await.ok()?.bytes().await.ok()?;
        serde_json::from_slice::<Value>(&body).ok()?["data"]["result"].as_array().cloned()
    };
    eventually("a scrape", async || ask("up == 1").await.is_some_and(|series| series.len() == 1))
        .await;

    let name = Regex::new(r"steadygate_\w+|\bup\b").unwrap();
    for query in queries() {
        assert!(ask(&query).await.is_some() && name.is_match(&query), "{query}");
        for name in name.find_iter(&query) {
            assert!(!ask(name.as_str()).await.unwrap().is_empty(), "{name:?}");
        }
    }
}

#[tokio::test]
async fn a_failed_attempt_counts_at_its_own_upstream_and_a_withheld_note_as_observed() {
    let upstreams = [("", vec![slow_524()]), ("", vec![Api::Chat.answer("hi", false)])];
    let (gateway, _upstreams) = rig_several("rules.cleanup.holdout = 1.0", upstreams).await;

    gateway.call(Api::Chat, &Api::Chat.prompt("delete node_modules", false)).ask().await;

    for (series, value) in [
        (r#"possibly_billed_usd_total{upstream="a"}"#, Some("0.003")),
        (r#"possibly_billed_usd_total{upstream="b"}"#, None),
        (r#"notes_total{rule="cleanup",mode="observe"}"#, Some("1")),
    ] {
        assert_eq!(gateway.metric(series).await.as_deref(), value, "{series}");
    }
}
