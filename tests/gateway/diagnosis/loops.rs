//! The same tool call with the same result, over and over.

use super::{assert_has, call_in, puppet};
use crate::support::talk::*;
use crate::support::*;

const NOTE: &str = "[Note: this same call has now given";

fn repeated(call: &ScriptedToolCall, times: usize) -> Vec<ScriptedTurn> {
    [human("Get the build to pass.")].into_iter().chain(vec![call.clone().alone(); times]).collect()
}

fn body(api: Api, turns: &[ScriptedTurn]) -> Value {
    request(api, &entries(api, turns), false)
}

#[tokio::test]
async fn five_times_running_is_a_loop_and_polling_is_none() {
    let upstream = puppet();
    let gateway = Home::new().serve(&upstream.url()).await;
    let stuck = shell("npm install").failed();
    let varying = |call: &dyn Fn(usize) -> ScriptedToolCall| {
        [human("Go.")].into_iter().chain((0..6).map(|step| call(step).alone())).collect::<Vec<_>>()
    };
    let broken_by = |turn: ScriptedTurn| {
        let mut turns = repeated(&stuck, 8);
        turns.insert(5, turn);
        turns
    };
    let bash = |command: &str, result: &str| {
        repeated(&tool_call("Bash", json!({"command": command}), result), 9)
    };
    let tool = |name, result: &str| repeated(&tool_call(name, json!({"id": 1}), result), 9);

    let loops = [
        repeated(&stuck, 5),
        repeated(&stuck, 12),
        broken_by(says("Let me try that again.")),
        bash("cat src/status.rs", "fn main() {}"),
        bash("git status", "nothing to commit"),
        bash("gcc main.c && ./a.out", "Segmentation fault"),
        bash("grep -rn console.log src", "src/a.js:1"),
        bash("npm run watch", "missing script"),
        tool("type_check", "<tool_use_error>No such tool</tool_use_error>"),
        varying(&|step| {
            let reminder = "\n\n<system-reminder>\nUse the to-do list.\n</system-reminder>";
            tool_call("Read", json!({"path": "a"}), &format!("empty{}", reminder.repeat(step % 2)))
        }),
        tool("Read", "File does not exist."),
        tool("mcp__db__query", "0 rows"),
        vec![ScriptedTurn::Does(vec![shell("ls"), stuck.clone()]); 5],
        varying(&|step| {
            tool_call("Bash", json!({"command": "make", "description": step}), "no rule")
        }),
        varying(&|step| {
            tool_call(
                "exec_command",
                json!({"cmd": "make"}),
                &format!("Chunk ID: {step}e\nWall time: 0.{step} seconds\nOutput:\nno rule"),
            )
        }),
    ];
    let others = [
        repeated(&stuck, 4),
        broken_by(human("Try it again.")),
        broken_by(shell("npm cache clean").alone()),
        varying(&|step| {
            tool_call("Bash", json!({"command": "npm test"}), &format!("{step} failed"))
        }),
        varying(&|step| shell(&format!("cat {step}.txt"))),
        bash("sleep 30 && curl localhost:3000", "refused"),
        bash("gh pr checks 12", "build\t1m"),
        bash("tail -n 5 build.log", "compiling"),
        bash("aws deploy get-deployment --id 1", r#"{"status": "InProgress"}"#),
        bash("npm test", "[Old tool result content cleared]"),
        bash("python -c 'import time; time.sleep(60)'", "ok"),
        bash("curl -s localhost:3000/health", "refused"),
        bash("timeout 60 kubectl get pods", "0/1"),
        tool("get_build", "running"),
        tool("get_task", r#"{"done": false}"#),
        tool("browser_wait_for", "<tool_use_error>Timed out</tool_use_error>"),
        tool("TaskOutput", "no new output"),
        tool("write_stdin", ""),
        tool("mcp__ci__get_job", "The job is still running."),
        tool("browser_press_key", "ok"),
    ];

    let cases = loops.iter().map(|it| (it, true)).chain(others.iter().map(|it| (it, false)));
    for (index, (turns, is_loop)) in cases.enumerate() {
        for api in Api::ALL {
            let session = format!("{api:?}-{index}");
            for _ in 0..2 {
                assert_eq!(
                    call_in(&gateway, &session, api, &body(api, turns)).ask().await.status,
                    200
                );
            }
            let why = gateway.get(&format!("/admin/api/sessions/{session}/why")).ask().await.json();
            let findings = if is_loop { json!([{"kind": "looped"}]) } else { json!([]) };
            assert_eq!(why["findings"], findings, "{session}");
            assert_eq!(why["notes"]["loop"]["observed"] == 2, is_loop);
        }
    }
}

#[tokio::test]
async fn the_note_follows_the_fifth_result_and_stays_there() {
    for api in Api::ALL {
        let (gateway, upstream) =
            rig_with("rules.loop.mode = 'inject'", [api.answer("hi", false)]).await;
        for times in 4..=7 {
            gateway.call(api, &body(api, &repeated(&shell("make").failed(), times))).ask().await;
        }

        let sent: Vec<Vec<Value>> = upstream
            .received()
            .iter()
            .map(|it| it.json()[api.history_key()].as_array().unwrap().clone())
            .collect();
        let notes: Vec<usize> =
            sent.iter().map(|it| json!(it).to_string().matches(NOTE).count()).collect();
        assert_eq!(notes, [0, 1, 1, 1]);
        assert!(sent[1].last().unwrap().to_string().contains(NOTE));
        assert!(sent.windows(2).all(|pair| pair[1].starts_with(&pair[0])));
    }
}

#[tokio::test]
async fn stop_after_refuses_as_a_budget_does_until_a_human_speaks() {
    for api in Api::ALL {
        let (gateway, upstream) =
            rig_with("rules.loop.stop_after = 7", [api.answer("hi", false)]).await;
        let mut turns = repeated(&shell("make").failed(), 7);
        assert_eq!(gateway.call(api, &body(api, &turns[..7])).ask().await.status, 200);

        let refused =
            gateway.call(api, &body(api, &turns)).header("x-steadygate-rules", "off").ask().await;
        assert_eq!((refused.status, refused.header("x-should-retry")), (402, Some("false")));
        assert_has(&refused.body, &["loop_detected", "7 times running"]);
        assert_eq!(upstream.received().len(), 1);

        let why = gateway.home.report("why s").await;
        assert_eq!(
            json!([
                why["ending"],
                why["trouble"],
                why["last_call"]["refusal"],
                why["last_call"]["cost_usd"]
            ]),
            json!(["loop", ["looped"], "loop_detected", "0"])
        );

        turns.extend([human("Install make first."), shell("make").failed().alone()]);
        for len in [9, 10] {
            assert_eq!(gateway.call(api, &body(api, &turns[..len])).ask().await.status, 200);
        }
    }
}
