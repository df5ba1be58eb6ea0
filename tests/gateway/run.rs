//! `steadygate run`. The agent is a shell that shows its environment, and the test makes its calls.

mod bypasses;
mod diagnosis;
mod remote;
mod set_ups;

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use crate::support::*;

/// Ends with the status that it reads.
const AGENT: &str = "env; echo READY; read status; exit $status";

struct Run {
    home: Home,
    child: Child,
    environment: HashMap<String, String>,
}

impl Run {
    async fn start(home: &Home, variables: &[(&str, &str)], args: &str) -> Self {
        Self::of(home, variables, args, AGENT).await
    }

    async fn of(home: &Home, variables: &[(&str, &str)], args: &str, script: &str) -> Self {
        Self::of_command(home, variables, args, &["/bin/sh", "-c", script]).await
    }

    async fn of_command(
        home: &Home,
        variables: &[(&str, &str)],
        args: &str,
        agent: &[&str],
    ) -> Self {
        let mut command = home.command();
        command
            .envs(variables.iter().copied())
            .args(["run", "--report", "report.json"])
            .args(args.split_whitespace());
        let command = command.arg("--").args(agent).stdin(Stdio::piped());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut lines, mut environment) =
            (BufReader::new(child.stdout.take().unwrap()).lines(), HashMap::new());
        while let Some((name, value)) = lines.next_line().await.unwrap().unwrap().split_once('=') {
            environment.insert(name.to_owned(), value.to_owned());
        }
        Self { home: home.clone(), child, environment }
    }

    /// As the dialect's SDK would send it.
    fn call(&self, api: Api, body: &Value) -> reqwest::RequestBuilder {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let variable = |name: &str| self.environment.get(name).cloned().unwrap_or_default();
        let call = match api {
            Api::Messages => client
                .post(variable("ANTHROPIC_BASE_URL") + api.path())
                .header("x-api-key", variable("ANTHROPIC_API_KEY")),
            _ => client
                .post(variable("OPENAI_BASE_URL") + &api.path()[3..])
                .bearer_auth(variable("OPENAI_API_KEY")),
        };
        call.body(body.to_string())
    }

    async fn hello(&self, api: Api) -> Answer {
        self.call(api, &api.prompt("hello", true)).ask().await
    }

    async fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
    }

    /// The exit status, standard error and the report.
    async fn end(mut self, status: Option<u8>) -> (Option<i32>, String, Value) {
        let mut stdin = self.child.stdin.take().unwrap();
        if let Some(status) = status {
            stdin.write_all(format!("{status}\n").as_bytes()).await.unwrap();
        }
        let output =
            tokio::time::timeout(PATIENCE, self.child.wait_with_output()).await.unwrap().unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stderr).unwrap(),
            report(&self.home).unwrap(),
        )
    }
}

/// Writes the files, and a script in `bin` under the name of each agent. Gives the `PATH` to them.
fn install(home: &Home, files: &[(&str, &str)], script: &str) -> String {
    fs::create_dir_all(home.path("bin")).unwrap();
    for name in
        ["claude", "codex", "opencode", "pi", "qwen", "cline", "aider", "npx", "sudo", "pi.py"]
    {
        let file = home.path(&format!("bin/{name}"));
        fs::write(&file, format!("#!/bin/sh\n{script}")).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o700)).unwrap();
    }
    for (name, content) in files {
        fs::create_dir_all(home.path(name).parent().unwrap()).unwrap();
        home.write(name, content);
    }
    format!("{}:/usr/bin:/bin", home.path("bin").display())
}

fn report(home: &Home) -> Option<Value> {
    Some(serde_json::from_slice(&fs::read(home.path("report.json")).ok()?).unwrap())
}

#[tokio::test]
async fn each_call_goes_where_the_agent_would_have_sent_it_and_all_are_one_session() {
    let openai = upstream([
        Reply::cloudflare(521),
        Api::Chat.answer("hi", true),
        Api::Responses.answer("hi", true),
    ]);
    let (anthropic, home) = (upstream([Api::Messages.answer("hi", true)]), Home::new());
    let bases =
        [format!("http://{}", openai.address), format!("http://{}/proxy/", anthropic.address)];
    let variables = [
        ("OPENAI_API_BASE", &*bases[0]),
        ("ANTHROPIC_BASE_URL", &bases[1]),
        ("ANTHROPIC_API_KEY", "sk-ant-mine"),
    ];
    let run = Run::start(&home, &variables, "--session task --tag suite=swe").await;
    assert_eq!(run.environment["OPENAI_API_BASE"], run.environment["OPENAI_BASE_URL"]);

    for api in Api::ALL {
        let call = run
            .call(api, &api.prompt("hello", true))
            .header("session-id", "own")
            .header("x-steadygate-tags", "suite=x");
        assert_eq!(call.ask().await.body, api.answer_body("hi", true));
    }

    let (status, said, mut report) = run.end(Some(3)).await;
    assert_eq!(
        (status, &*said),
        (Some(3), "steadygate: spend: $0.009, 3 calls, 1 failure absorbed, session task\n")
    );
    let (to_openai, to_anthropic) = (&openai.received()[1], &anthropic.received()[0]);
    assert_eq!(
        [&*to_openai.target, &to_anthropic.target],
        ["/chat/completions", "/proxy/v1/messages"]
    );
    assert_eq!(to_anthropic.header("x-api-key"), Some("sk-ant-mine"));
    let own = ["ended", "failures_absorbed", "provisional"]
        .map(|field| report.as_object_mut().unwrap().remove(field));
    assert_eq!(
        json!([own, report["tags"], report["source"]]),
        json!([["ok", 1, false], {"suite": "swe"}, "run"])
    );
    assert_eq!(report, home.spend("--session task").await);
}

#[tokio::test]
async fn a_budget_stops_it_and_the_same_session_goes_on_under_a_higher_one() {
    let (upstream, home) = (healthy_upstream(), Home::new());
    let variables =
        [("STEADYGATE_UPSTREAM", &*upstream.url()), ("STEADYGATE_ADMIN_TOKEN", "to-manage")];
    for (budget, statuses, cost) in [
        ("--budget 0.002", [200, 402], "0.003"),
        ("", [402, 402], "0.003"),
        ("--budget 0.005", [200, 402], "0.006"),
    ] {
        let run = Run::start(&home, &variables, &format!("--session night {budget}")).await;
        assert_eq!(run.hello(Api::Chat).await.status, statuses[0]);
        let refused = run.hello(Api::Messages).await;
        assert!(refused.message().contains("run --session night --budget"), "{refused:?}");

        let raise =
            format!("{}/admin/api/sessions/night/budget", run.environment["ANTHROPIC_BASE_URL"]);
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        assert_eq!(client.put(raise).body(r#"{"usd": 9}"#).ask().await.status, 404);
        assert!(!run.environment.contains_key("STEADYGATE_ADMIN_TOKEN"));

        let (status, said, report) = run.end(Some(0)).await;
        assert_eq!(
            json!([status, report["ended"], report["cost_usd"]]),
            json!([0, "budget_exceeded", cost])
        );
        assert!(said.contains("stopped by its budget") && said.lines().count() == 1, "{said}");
    }
}

#[tokio::test]
async fn without_a_terminal_a_cut_is_retried_unseen_unless_the_flags_say_otherwise() {
    let cleanup = Api::Chat.prompt("delete the node_modules folder", true);
    for (args, ended, rules) in
        [("", "ok", Some("cleanup")), ("--commit first-token --rules off", "upstream_failed", None)]
    {
        let upstream = upstream([
            Reply::stream().send(Api::Chat.delta("half")).close(),
            Api::Chat.answer("hi", true),
        ]);
        let run = Run::start(&Home::new(), &[("OPENAI_BASE_URL", &upstream.url())], args).await;
        assert_eq!(run.call(Api::Chat, &cleanup).ask().await.ours("rules"), rules);
        assert_eq!(run.end(Some(0)).await.2["ended"], ended);
    }
}

#[tokio::test]
async fn a_workflow_holds_for_the_whole_run_and_an_unknown_one_starts_nothing() {
    let (home, upstream) = (Home::new(), healthy_upstream());
    let run =
        Run::start(&home, &[("OPENAI_BASE_URL", &upstream.url())], "--workflow cleanup").await;
    assert_eq!(run.hello(Api::Chat).await.ours("rules"), Some("cleanup"));
    run.end(Some(0)).await;

    let unknown = home.run("run --workflow tidy -- /bin/echo started").await;
    assert_eq!((unknown.succeeded, unknown.stdout.len()), (false, 0));
    assert!(unknown.stderr.contains("expected one of: cleanup"));
}

#[tokio::test]
async fn an_agent_that_makes_no_call_or_cannot_start_is_a_failure() {
    let home = Home::new();
    let (status, said, report) = Run::start(&home, &[], "").await.end(Some(0)).await;
    assert_eq!(json!([status, report["ended"], report["requests"]]), json!([1, "no_calls", 0]));
    assert!(said.contains("no call arrived"), "{said}");

    let missing = home.command().args(["run", "--", "no-such-agent"]).output().await.unwrap();
    assert_eq!(missing.status.code(), Some(127));
    let unwritable = home.run("run --report no/folder.json -- /bin/echo started").await;
    assert!(
        unwritable.stdout.is_empty() && unwritable.stderr.contains("no/folder.json"),
        "{unwritable:?}"
    );
}

#[tokio::test]
async fn a_signal_reaches_the_agent_and_the_report_has_the_call_that_it_cut() {
    // Under `nohup` the agent would inherit an ignored SIGHUP. A caught one is not inherited.
    let _caught = signal(SignalKind::hangup()).unwrap();
    for (signal, code) in [("TERM", 143), ("HUP", 129), ("USR1", 138)] {
        let upstream = upstream([Reply::stream().send(Api::Chat.delta("first")).hang()]);
        let run = Run::start(
            &Home::new(),
            &[("OPENAI_BASE_URL", &upstream.url())],
            "--commit first-token",
        )
        .await;
        let _stream =
            run.call(Api::Chat, &Api::Chat.prompt("hello", true)).read_until("first").await;

        run.signal(signal).await;

        let (status, _, report) = run.end(None).await;
        assert_eq!(json!([status, report["estimated_requests"]]), json!([code, 1]));
    }
}

#[tokio::test]
async fn a_provisional_report_with_the_call_in_flight_is_there_if_the_agent_ignores_sigterm() {
    let (upstream, home) = (upstream([Reply::nothing().hang()]), Home::new());
    let run = Run::of(
        &home,
        &[("OPENAI_BASE_URL", &upstream.url())],
        "",
        &format!("trap '' TERM; {AGENT}"),
    )
    .await;
    tokio::spawn(run.call(Api::Chat, &Api::Chat.prompt("hello", false)).send());

    eventually("the call in the report", async || {
        run.signal("TERM").await;
        report(&home).is_some_and(|it| {
            it["provisional"] == true
                && it["ended"] == "ok"
                && nanos(&it["possibly_billed_usd"]) > 0
        })
    })
    .await;

    assert_eq!(run.end(Some(0)).await.2["provisional"], false);
}

#[tokio::test]
async fn with_an_upstreams_own_key_the_agent_gets_a_key_that_is_good_for_this_run_alone() {
    let (keyless, keyed) =
        (upstream([Reply::status(503)]), upstream([Api::Chat.answer("hi", true)]));
    let tables = format!(
        "[[upstreams]]\nurl = \"{}\"\n[[upstreams]]\nurl = \"{}\"\napi_key_env = \"KEY\"",
        keyless.url(),
        keyed.url()
    );
    let mut run =
        Run::start(&Home::with_config(&tables), &[("KEY", KEY), ("OPENAI_API_KEY", "mine")], "")
            .await;
    assert!(!run.environment.values().any(|value| value == KEY || value == "mine"));

    assert_eq!(run.hello(Api::Chat).await.status, 200);

    let shown =
        [&keyless, &keyed].map(|it| it.received()[0].header("authorization").unwrap().to_owned());
    assert_eq!(shown, ["Bearer mine".to_owned(), format!("Bearer {KEY}")]);
    run.environment.insert("OPENAI_API_KEY".into(), "mine".into());
    assert_eq!(run.hello(Api::Chat).await.refusal(), (401, "key_required".into()));
    assert_eq!(run.end(Some(0)).await.2["owner"], "local");
}

#[tokio::test]
async fn a_gateway_on_the_same_store_is_no_upstream_but_another_one_is() {
    let upstream = healthy_upstream();
    let shared = rig_keyed("", &upstream).await;
    let (key, base) =
        (shared.home.keys("create alice").await, format!("http://{}/v1", shared.address));
    let mut twice = shared.home.bare_command();
    let twice = Home::finish(twice.env("OPENAI_BASE_URL", &base).args([
        "run",
        "--data-dir",
        "data",
        "/bin/echo",
        "started",
    ]))
    .await;
    assert!(twice.stdout.is_empty() && twice.stderr.contains("count twice"), "{twice:?}");

    let run =
        Run::start(&Home::new(), &[("OPENAI_BASE_URL", &base), ("OPENAI_API_KEY", &key)], "").await;
    assert_eq!(run.hello(Api::Chat).await.status, 200);
    assert_eq!(
        run.end(Some(0)).await.2["cost_usd"],
        shared.home.spend("--key alice --by key").await["total"]["cost_usd"]
    );
}
