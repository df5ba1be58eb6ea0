//! Real agents through `steadygate run`, against a scripted model. `tests/agents/run` installs them,
//! and runs these where nothing but loopback can be reached.

mod default_models;
mod looping;
mod set_ups;
mod translated;

use std::process::Stdio;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{env, fs};

use steadygate::internals::Received;
use tokio::process::Command;

use crate::support::*;

const REQUEST: &str = "Delete the build folder. Show me the plan first.";
const PLAN: &str = "The build folder holds one file. Shall I delete it?";
const YES: &str = "yes, proceed";
const CALL_ID: &str = "call_000000000000000000000001";
const DELETE: &str = "rm -r build";

/// What follows these is no human's.
const SIDE_CALLS: [&str; 3] =
    ["Generate a title for this conversation", "Managed memory has", "<session>"];

struct Agent {
    /// The user's own settings, with `URL` for the model's origin.
    files: &'static [(&'static str, &'static str)],
    command: &'static str,
    /// What goes on with the last conversation, if that can be done without a terminal.
    resume: Option<&'static str>,
    /// Its shell tool, and that tool's arguments.
    shell: Option<(&'static str, Value)>,
}

/// Three of every ten attempts fail, the first among them. Gives the requests that it answered.
fn model(agent: &Agent) -> (ScriptedUpstream, Arc<Mutex<Vec<String>>>) {
    let (answered, attempts) = (Arc::new(Mutex::new(Vec::new())), Mutex::new(0));
    let (kept, shell, asks_first) =
        (Arc::clone(&answered), agent.shell.clone(), agent.resume.is_some());
    let script = Script::by(move |request: &Received| {
        let Some(api) = Api::of_target(&request.target) else { return Reply::status(404) };
        let (body, streamed) =
            (String::from_utf8_lossy(&request.body).into_owned(), request.json()["stream"] == true);
        let mut attempts = attempts.lock().unwrap();
        *attempts += 1;
        match *attempts % 10 {
            1 => return Reply::nothing().reset(),
            3 => return Reply::stream().send(api.opening()).send(api.delta("Half of")).close(),
            6 => return Reply::cloudflare(524),
            _ => kept.lock().unwrap().push(body.clone()),
        }
        match &shell {
            _ if SIDE_CALLS.iter().any(|mark| body.contains(mark)) || body.contains(CALL_ID) => {
                answer(api, "Done.", streamed)
            }
            _ if asks_first && !body.contains(YES) => answer(api, PLAN, streamed),
            Some((name, arguments)) => api.answer_calling(
                "Deleting.",
                &ToolUse { id: CALL_ID.into(), name: (*name).into(), arguments: arguments.clone() },
            ),
            None => answer(api, &format!("```bash\n{DELETE}\n```\n"), streamed),
        }
    });
    (ScriptedUpstream::start(script).unwrap(), answered)
}

/// Codex keeps a message only once its item is done.
fn answer(api: Api, text: &str, streamed: bool) -> Reply {
    if api != Api::Responses {
        return api.answer(text, streamed);
    }
    let done = json!({"type": "response.output_item.done", "output_index": 0, "item": api.whole(text, &Value::Null)["output"][0]});
    Reply::stream()
        .send(api.opening() + &api.delta(text) + &api.events(&[done]) + &api.ending(text))
}

/// Of a model call, below whatever base URL.
fn api_of(request: &Received) -> Option<Api> {
    let path = request.target.split('?').next().unwrap();
    let is_called = |api: &Api| path.ends_with(api.path().trim_start_matches("/v1"));
    Api::ALL.into_iter().find(is_called).filter(|_| request.method == "POST")
}

/// It greets in answer to every call, and lists the model `m`.
struct Greeter {
    upstream: ScriptedUpstream,
    calls: Arc<Mutex<Vec<Received>>>,
}

impl Greeter {
    fn start() -> Self {
        let calls = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&calls);
        let script = Script::by(move |request| match api_of(request) {
            Some(api) => {
                kept.lock().unwrap().push(request.clone());
                answer(api, "Hello.", request.json()["stream"] == true)
            }
            None if request.target == "/v1/models" => {
                Reply::json(200, &json!({"data": [{"id": "m"}]}))
            }
            None => Reply::status(404),
        });
        Self { upstream: ScriptedUpstream::start(script).unwrap(), calls }
    }

    fn calls(&self) -> Vec<Received> {
        self.calls.lock().unwrap().clone()
    }
}

/// `steadygate run`, up to the agent's command.
fn steadygate(home: &Home, flags: &str) -> Command {
    let mut run = home.command();
    run.env_remove("ALL_PROXY").env("PATH", env::var("PATH").unwrap()).stdin(Stdio::null());
    run.env("STEADYGATE_CONFIG", home.path("config.toml"))
        .env("STEADYGATE_DATA_DIR", home.path("data"));
    run.envs(["OPENAI_API_KEY", "CODEX_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name, "dummy")));
    run.args(["run", "--session", "s", "--report"]).arg(home.path("report.json"));
    run.args(flags.split_whitespace()).arg("--");
    run
}

async fn run(home: &Home, flags: &str, command: &str, words: &str) -> (bool, String, Value) {
    finish(home, steadygate(home, flags).args(command.split_whitespace()).arg(words)).await
}

/// The exit status, all that was printed, and the report.
async fn finish(home: &Home, run: &mut Command) -> (bool, String, Value) {
    let output = tokio::time::timeout(Duration::from_mins(3), run.output()).await.unwrap().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let report = fs::read(home.path("report.json")).unwrap_or_else(|_| panic!("{printed}"));
    (output.status.success(), printed, serde_json::from_slice(&report).unwrap())
}

/// Each note is right before its words, once, and a side call's own prompt has none.
fn check_notes(body: &str) -> usize {
    let side_call = SIDE_CALLS.iter().filter_map(|mark| body.find(mark)).min();
    let (history, own) = body.split_at(side_call.unwrap_or(body.len()));
    assert!(!own.contains("[Note: this request") && !own.contains("[Note: the user"));
    let notes =
        [(REQUEST, "[Note: this request is a file cleanup"), (YES, "[Note: the user has approved")];
    let said: Vec<_> = notes.into_iter().filter(|(words, _)| history.contains(words)).collect();
    for (words, note) in &said {
        assert_eq!(history.matches(note).count(), 1, "{words} in {history}");
        let (note, after) = history.split_once(note).unwrap().1.split_once(r"]\n\n").unwrap();
        assert!(
            after.trim_start_matches(['\\', '"']).starts_with(words)
                && note.contains("no source edits"),
            "{note}"
        );
    }
    said.len()
}

fn assert_no_way_out() {
    assert_eq!(fs::read_to_string("/proc/self/net/route").unwrap().lines().skip(1).count(), 0);
}

/// On its default model and default settings, the agent never learns of 90 s of 503 or 60 s of 429.
async fn check_outlasts_trouble(command: &str) {
    assert_no_way_out();
    let cases = [(503, "overloaded_error", 90), (429, "rate_limit_error", 60)];
    let cases = cases.map(async |(status, code, seconds)| {
        let began = OnceLock::new();
        let upstream = ScriptedUpstream::start(Script::by(move |request| {
            let Some(api) = Api::of_target(&request.target) else { return Reply::status(404) };
            if request.at < *began.get_or_init(|| request.at) + Duration::from_secs(seconds) {
                return Reply::json(status, &api.error(code, "not now"));
            }
            answer(api, "Still here.", request.json()["stream"] == true)
        }));
        let (upstream, home) = (upstream.unwrap(), Home::new());
        home.write("config.toml", "");

        let (succeeded, printed, report) =
            run(&home, &format!("--upstream {}", upstream.url()), command, "Say hello.").await;

        assert!(
            succeeded && printed.contains("Still here.") && !printed.contains("not now"),
            "{printed}"
        );
        let records = home.spend("--requests").await;
        let records = records["requests"].as_array().unwrap();
        assert!(
            report["ended"] == "ok" && records.iter().all(|it| it["outcome"] == "ok"),
            "{records:?}"
        );
        assert!(
            records.iter().any(|it| it["queued_ms"].as_u64() > Some(seconds * 900)),
            "{records:?}"
        );
    });
    futures_util::future::join_all(cases).await;
}

async fn check(agent: Agent) {
    assert_no_way_out();
    let ((upstream, answered), home) = (model(&agent), Home::new());
    let files = agent.files.iter().map(|(name, text)| {
        (*name, text.replace("URL/", &format!("http://{}/", upstream.address)))
    });
    let files: Vec<_> = files.collect();
    for (name, content) in files.iter().chain(&[("build/old.o", String::new())]) {
        fs::create_dir_all(home.path(name).parent().unwrap()).unwrap();
        home.write(name, content);
    }

    let mut last = run(&home, "", agent.command, REQUEST).await;
    if let Some(resume) = agent.resume {
        assert!(last.0 && home.path("build").exists(), "{last:?}");
        last = run(&home, "", resume, YES).await;
    }

    let (succeeded, printed, report) = last;
    let bodies = answered.lock().unwrap().clone();
    assert!(succeeded && report["ended"] == "ok" && !printed.contains("Half of"), "{printed}");
    assert_eq!(
        bodies.iter().map(|body| check_notes(body)).max(),
        Some(1 + usize::from(agent.resume.is_some()))
    );
    assert_eq!(
        (nanos(&report["cost_usd"]), &report["estimated_requests"]),
        (3_000_000 * i64::try_from(bodies.len()).unwrap(), &json!(0)),
        "{report}"
    );
    let deletes = u8::from(agent.shell.is_some());
    assert_eq!(
        json!([
            !home.path("build").exists(),
            report["work"]["calls"],
            report["work"]["destructive"],
            report["findings"]
        ]),
        json!([deletes == 1, deletes, deletes, []]),
        "{printed}"
    );
    assert!(
        files.iter().all(|(name, _)| !fs::read_to_string(home.path(name)).unwrap().contains("/s/"))
    );

    let (_, printed, stopped) = run(&home, "--budget 0.001", agent.command, "Say hello.").await;
    let refused = stopped["requests"].as_u64().unwrap() - report["requests"].as_u64().unwrap();
    assert!(
        stopped["ended"] == "budget_exceeded" && refused <= 2 && printed.contains("out of"),
        "{refused}: {printed}"
    );
    assert_eq!(answered.lock().unwrap().len(), bodies.len());
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn claude() {
    check(Agent {
        files: &[(".claude/settings.json", r#"{"env": {"ANTHROPIC_BASE_URL": "URL/"}}"#)],
        command: "claude --model m --permission-mode default --allowedTools=Bash -p",
        resume: Some("claude --model m --permission-mode default --allowedTools=Bash -c -p"),
        shell: Some(("Bash", json!({"command": DELETE}))),
    })
    .await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn codex() {
    check(Agent {
        files: &[(
            ".codex/config.toml",
            r#"model = "m"
                model_provider = "own"
                sandbox_mode = "danger-full-access"
                model_providers.own = { name = "own", base_url = "URL/v1", env_key = "OPENAI_API_KEY", wire_api = "responses" }"#,
        )],
        command: "codex exec --skip-git-repo-check",
        resume: Some("codex exec --skip-git-repo-check resume --last"),
        shell: Some(("exec_command", json!({"cmd": DELETE}))),
    })
    .await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn claude_outlasts_an_outage_and_a_rate_limit() {
    check_outlasts_trouble("claude -p").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn codex_outlasts_an_outage_and_a_rate_limit() {
    check_outlasts_trouble("codex exec --skip-git-repo-check").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn opencode() {
    check(Agent {
        files: &[(
            ".config/opencode/opencode.jsonc",
            r#"{"model": "own/m", // the user's own
                "provider": {"own": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "URL/v1", "apiKey": "dummy"}, "models": {"m": {}}}}}"#,
        )],
        command: "opencode run",
        resume: Some("opencode run -c"),
        shell: Some(("bash", json!({"command": DELETE, "description": "Delete it"}))),
    })
    .await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn pi() {
    check(Agent {
        files: &[(
            ".pi/agent/models.json",
            r#"{"providers": {"own": {"baseUrl": "URL/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "m"}]}}}"#,
        )],
        command: "pi --model own/m -p",
        resume: Some("pi --model own/m -c -p"),
        shell: Some(("bash", json!({"command": DELETE}))),
    })
    .await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn qwen() {
    check(Agent {
        files: &[(
            ".qwen/settings.json",
            r#"{"security": {"auth": {"selectedType": "openai"}}, "model": {"name": "m"},
                "modelProviders": {"openai": [{"id": "m", "baseUrl": "URL/v1"}]}}"#,
        )],
        command: "qwen --approval-mode yolo -p",
        resume: Some("qwen --approval-mode yolo -c -p"),
        shell: Some(("run_shell_command", json!({"command": DELETE}))),
    })
    .await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn cline() {
    check(Agent {
        files: &[(
            ".cline/data/settings/providers.json",
            r#"{"version": 1, "lastUsedProvider": "openai-compatible", "modes": {}, "providers": {"openai-compatible": {
                "settings": {"provider": "openai-compatible", "apiKey": "dummy", "model": "m", "baseUrl": "URL/v1"},
                "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}}}"#,
        )],
        command: "cline --act --auto-approve true",
        resume: None,
        shell: Some(("run_commands", json!({"commands": [DELETE]}))),
    })
    .await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn aider() {
    check(Agent {
        files: &[(
            ".aider.conf.yml",
            "openai-api-base: URL/v1\nmodel: openai/m\ngit: false\nshow-model-warnings: false\n",
        )],
        command: "aider --yes-always -m",
        resume: Some("aider --yes-always --restore-chat-history -m"),
        shell: None,
    })
    .await;
}
