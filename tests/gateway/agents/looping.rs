//! Claude Code and Codex, on their default models, with a model that calls one tool for ever.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{answer, api_of, assert_no_way_out, run};
use crate::support::*;

const COMMAND: &str = "cat missing.txt";

fn calling(api: Api, id: &str) -> Reply {
    if api == Api::Messages {
        // Claude Code joins answers that have the same id.
        let usage = json!({"input_tokens": 1000, "output_tokens": 100});
        let message = json!({"id": id, "role": "assistant", "content": [], "usage": usage});
        let call = json!({"type": "tool_use", "id": id, "name": "Bash", "input": {}});
        let input = json!({"type": "input_json_delta", "partial_json": json!({"command": COMMAND}).to_string()});
        return Reply::stream().send(api.events(&[
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": call}),
            json!({"type": "content_block_delta", "index": 0, "delta": input}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}),
            json!({"type": "message_stop"}),
        ]));
    }

    // Codex's shell is a custom tool that takes JavaScript.
    let script = format!("text(await tools.exec_command({}));", json!({"cmd": COMMAND}));
    let call = json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": script});
    let done = json!({"type": "response.output_item.done", "output_index": 0, "item": call});
    Reply::stream().send(api.opening() + &api.events(&[done]) + &api.ending(""))
}

async fn check(command: &str) {
    assert_no_way_out();
    let calls = AtomicUsize::new(0);
    let script = Script::by(move |request| match api_of(request) {
        Some(api) if calls.load(Ordering::Relaxed) > 20 => answer(api, "I give up.", true),
        Some(api) => calling(api, &format!("call_{}", calls.fetch_add(1, Ordering::Relaxed))),
        None => Reply::status(404),
    });
    let (upstream, home) = (ScriptedUpstream::start(script).unwrap(), Home::new());
    home.write("config.toml", "rules.loop.stop_after = 7");

    let flags = format!("--upstream {}", upstream.url());
    let (succeeded, printed, report) = run(&home, &flags, command, "Read the file.").await;

    assert!(!succeeded && report["ended"] == "loop_detected", "{printed}");
    assert_eq!(report["findings"][0]["kind"], "looped", "{report}");
    let records = home.spend("--requests").await;
    let records = records["requests"].as_array().unwrap();
    let (answered, refused): (Vec<_>, Vec<_>) =
        records.iter().partition(|it| it["outcome"] == "ok");
    assert!(answered.len() == 7 && refused.len() <= 2, "{records:?}");
    assert!(records.iter().all(|it| it["cache_miss"].is_null()), "{records:?}");
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn claude() {
    check("claude --permission-mode default --allowedTools=Bash -p").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn codex() {
    check("codex exec --skip-git-repo-check --sandbox danger-full-access").await;
}
