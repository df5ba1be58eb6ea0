//! Claude Code and Codex, on their default models and with no file, on an upstream that speaks only
//! another dialect. It rejects what real providers reject, and three of every ten attempts fail.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::{assert_no_way_out, run};
use crate::support::*;
use crate::translation::mocks::{Said, name_of, rejection, transcript};

const CLAUDE: &str = "claude --permission-mode default --allowedTools=Bash -p";
const CODEX: &str = "codex exec --skip-git-repo-check --sandbox danger-full-access";

const TASK: &str = "Make the three files.";
const SUMMARY: &str = "Summary: the files exist.";

/// The commands of each turn. Each prints the name of the file that it makes.
const TURNS: [&[&str]; 2] = [&["one"], &["two", "three"]];

/// A provider of one dialect. Gives the requests that it has rejected, and those that it has answered.
fn provider(
    api: Api,
    respond: impl Fn(&Value) -> Result<Said, Reply> + Send + Sync + 'static,
) -> (ScriptedUpstream, Arc<Mutex<[Vec<String>; 2]>>) {
    let seen = Arc::new(Mutex::new([Vec::new(), Vec::new()]));
    let kept = Arc::clone(&seen);
    let attempts = AtomicUsize::new(0);
    let script = Script::by(move |request| {
        if request.target != api.path() {
            return Reply::json(404, &json!({"detail": "Not Found"}));
        } else if let Some(problem) = rejection(api, request) {
            kept.lock()[0].push(problem.clone());
            return Reply::json(400, &api.error("invalid_request_error", &problem));
        }

        let body = request.json();
        match attempts.fetch_add(1, Ordering::Relaxed) % 10 {
            0 => Reply::nothing().reset(),
            2 => Reply::stream().send(api.opening()).send(api.delta("Half of")).close(),
            5 => Reply::cloudflare(524),
            _ => respond(&body).map_or_else(
                |error| error,
                |said| {
                    kept.lock()[1].push(body.to_string());
                    said.reply(api, body["stream"] == true)
                },
            ),
        }
    });
    (ScriptedUpstream::start(script).unwrap(), seen)
}

/// Calls the agent's shell, which for Codex is a custom tool that takes JavaScript.
fn making(said: Said, file: &str, request: &Value) -> Said {
    let command = format!("touch {file} && echo made-{file}");
    let id = format!("call_{file}");
    if request["tools"].to_string().contains("\"functions__exec\"") {
        let script = format!("text(await tools.exec_command({}));", json!({"cmd": command}));
        said.calling(&id, "functions__exec", json!({"input": script}))
    } else {
        said.calling(&id, "Bash", json!({"command": command}))
    }
}

fn next_turn(request: &Value) -> Said {
    let results = transcript(request).into_iter().filter(|line| line.starts_with("result"));
    let results: String = results.collect();
    let is_made = |file: &&str| results.contains(&format!("made-{file}"));
    match TURNS.iter().position(|files| !files.iter().all(is_made)) {
        Some(turn) => {
            let said = Said::text("Working.").thinking(&format!("thought-{turn}"));
            TURNS[turn].iter().fold(said, |said, file| making(said, file, request))
        }
        None => Said::text("All three are made."),
    }
}

/// Gives the requests that the upstream answered.
async fn finish_task(
    command: &str,
    api: Api,
    respond: impl Fn(&Value) -> Result<Said, Reply> + Send + Sync + 'static,
) -> Vec<String> {
    assert_no_way_out();
    let (upstream, seen) = provider(api, respond);
    let home = Home::new();
    home.write("config.toml", "");

    let flags = format!("--upstream {} --model gpt-4o", upstream.url());
    let (succeeded, printed, report) = run(&home, &flags, command, TASK).await;

    let [rejected, answered] = seen.lock().clone();
    assert_eq!(rejected, [""; 0], "{printed}");
    assert!(
        succeeded && printed.contains("All three are made.") && !printed.contains("Half of"),
        "{printed}"
    );
    assert!(TURNS.concat().iter().all(|file| fs::exists(home.path(file)).unwrap()));
    assert_eq!(
        nanos(&report["cost_usd"]),
        3_500_000 * i64::try_from(answered.len()).unwrap(),
        "{report}"
    );

    let records = home.spend("--requests").await;
    assert!(
        records["requests"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["upstream_dialect"] == name_of(api))
    );
    answered
}

async fn check(command: &str, api: Api) {
    let answered = finish_task(command, api, |request| Ok(next_turn(request))).await;

    let last = answered.last().unwrap();
    assert!(
        last.contains("thought-0") && last.contains("thought-1"),
        "the reasoning has not come back"
    );
    let [before, last] =
        [&answered[answered.len() - 2], last].map(|it| serde_json::from_str::<Value>(it).unwrap());
    assert!(
        transcript(&last).starts_with(&transcript(&before)) && last["tools"] == before["tools"]
    );
}

/// The model makes the files. Its window is then `full`, until a summary has replaced the history.
fn with_small_window(
    full: fn(Said) -> Result<Said, Reply>,
) -> impl Fn(&Value) -> Result<Said, Reply> {
    move |request| {
        let lines = transcript(request);
        let said = next_turn(request);
        if lines.concat().contains(SUMMARY) {
            Ok(Said::text("All three are made."))
        } else if lines.last().unwrap().contains("summary") {
            Ok(Said::text(SUMMARY))
        } else {
            full(said)
        }
    }
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn claude_on_chat_and_on_responses() {
    check(CLAUDE, Api::Chat).await;
    check(CLAUDE, Api::Responses).await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn codex_on_chat_and_on_messages() {
    check(CODEX, Api::Chat).await;
    check(CODEX, Api::Messages).await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn claude_compacts_after_an_overflow() {
    let overflows_at_the_end = |said: Said| {
        let message = "request (9000 tokens) exceeds the available context size (8192 tokens)";
        if said.calls.is_empty() {
            Err(Reply::json(400, &Api::Chat.error("x", message)))
        } else {
            Ok(said)
        }
    };
    finish_task(CLAUDE, Api::Chat, with_small_window(overflows_at_the_end)).await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn claude_finds_a_deferred_tool() {
    let answered = finish_task(CLAUDE, Api::Chat, |request| {
        let is_offered = request["tools"].to_string().contains(r#""name":"NotebookEdit""#);
        let search = Said::text("").calling(
            "call_search",
            "ToolSearch",
            json!({"query": "select:NotebookEdit"}),
        );
        let has_searched = request.to_string().contains("call_search");
        assert_eq!(is_offered, has_searched);
        Ok(if has_searched { next_turn(request) } else { search })
    });
    assert_eq!(answered.await.len(), 2 + TURNS.len());
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn codex_compacts_when_its_window_fills() {
    // It costs the same as any other answer.
    let fills_on_the_second_turn = |said: Said| {
        Ok(if said.calls.len() == 2 { Said { tokens: [1396, 0, 1], ..said } } else { said })
    };
    let command = format!("{CODEX} -c model_auto_compact_token_limit=1300");
    let answered =
        finish_task(&command, Api::Chat, with_small_window(fills_on_the_second_turn)).await;
    assert!(answered.last().unwrap().contains(SUMMARY));
}
