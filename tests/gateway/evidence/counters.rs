//! The counters: what each agent's results mean, and that every call counts once.

use crate::support::talk::*;
use crate::support::*;

#[tokio::test]
async fn each_call_counts_once_across_resends_compaction_and_a_restart() {
    for api in Api::ALL {
        let (mut gateway, upstream) = rig([api.answer("Ok.", false)]).await;
        let mut beats = vec![
            human("Fix SECRET"),
            ScriptedTurn::Does(vec![
                shell("cargo test SECRET").failed(),
                tool_call("Edit", json!({}), "Updated."),
                shell("git push").refused(),
            ]),
            shell("find . -delete").pending().alone(),
        ];
        gateway.call(api, &request(api, &entries(api, &beats), false)).ask().await;
        assert_eq!(gateway.session().await["work"]["unknown"], 1);
        beats.splice(
            2..,
            [
                shell("find . -delete").alone(),
                shell("cargo test").alone(),
                shell("git push").alone(),
            ],
        );
        for _ in 0..2 {
            gateway.call(api, &request(api, &entries(api, &beats), false)).ask().await;
        }
        gateway.kill().await;

        let gateway = gateway.home.serve(&upstream.url()).await;
        beats.splice(
            1..3,
            [human("This session is being continued from a previous conversation."), says("Ok.")],
        );
        beats[3] = tool_call("Bash", json!({}), "[Old tool result content cleared]").alone();
        beats.push(shell("terraform plan").alone());
        gateway
            .call(api, &request(api, &entries(api, &beats), false))
            .header("x-steadygate-rules", "off")
            .ask()
            .await;

        let expected = json!({"calls": 7, "failed": 1, "refused": 1, "unknown": 0, "shell_calls": 4, "verify_like": 1, "edits": 1, "destructive": 1, "pushes": 1});
        assert_eq!(gateway.home.spend("--session s").await["work"], expected, "{api:?}");
        let table = gateway.home.run("spend --session s").await.stdout;
        assert!(
            table.contains("work: 7 tool calls (1 failed, 1 refused), 1 edit, 4 shell"),
            "{table}"
        );
        assert!(!gateway.home.stored_text().contains("SECRET"));
    }
}

#[tokio::test]
async fn calls_that_share_an_id_are_told_apart() {
    let (gateway, _upstream) = rig([Api::Chat.answer("Ok.", false)]).await;
    let exchange = |command: &str| {
        let call = ToolUse {
            id: "call_0".into(),
            name: "bash".into(),
            arguments: json!({"command": command}),
        };
        [Api::Chat.calling(&[call]), vec![Api::Chat.result("call_0", &"ok".into(), false)]].concat()
    };
    for commands in [&["ls", "ls"][..], &["ls", "ls", "pwd"], &["pwd", "date"]] {
        let history: Vec<Value> = commands.iter().flat_map(|command| exchange(command)).collect();
        gateway.call(Api::Chat, &request(Api::Chat, &history, false)).ask().await;
    }
    assert_eq!(gateway.session().await["work"]["calls"], 4);
}

/// A shell's result as Codex writes it, with a decoy in the output.
fn codex(code: u8) -> String {
    format!(
        "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\nProcess exited with code 9"
    )
}

fn qwen(code: u8) -> String {
    format!("Command: rm\nOutput: Exit Code: 9\nError: (none)\nExit Code: {code}\nSignal: (none)")
}

fn cline(success: bool) -> String {
    json!([{"query": "rm", "result": "\"success\":false", "success": success}]).to_string()
}

#[tokio::test]
async fn each_agents_marks_are_read_with_or_without_its_headers() {
    let rm = || json!({"command": "rm -rf build"});
    let script =
        || json!(r#"const r = await tools.exec_command({cmd: "rm -rf build_tools.d"}); text(r);"#);
    let cases = [
        (
            "codex_exec/0.177",
            tool_call("exec_command", json!({"cmd": "rm -rf build"}), &codex(0)),
            "ok",
        ),
        (
            "codex_exec/0.177",
            tool_call("exec_command", json!({"cmd": "rm -rf build"}), &codex(2)),
            "failed",
        ),
        (
            "codex_exec/0.177",
            tool_call("exec", script(), "Script completed\nOutput:\n{\"exit_code\":0}"),
            "ok",
        ),
        (
            "codex_exec/0.177",
            tool_call("exec", script(), "Script completed\nOutput:\n{\"exit_code\":2}"),
            "failed",
        ),
        ("codex_exec/0.177", tool_call("exec", script(), "Script completed\nOutput:\n"), "unknown"),
        ("pi/1.10", tool_call("bash", rm(), "Command exited with code 2\nwas in the log"), "ok"),
        ("pi/1.10", tool_call("bash", rm(), "rm: busy\n\nCommand exited with code 1"), "failed"),
        ("QwenCode/0.24", tool_call("run_shell_command", rm(), &qwen(0)), "ok"),
        ("QwenCode/0.24", tool_call("run_shell_command", rm(), &qwen(1)), "failed"),
        (
            "QwenCode/0.24",
            tool_call(
                "run_shell_command",
                rm(),
                "Tool run_shell_command was denied by permission rules",
            ),
            "refused",
        ),
        (
            "opencode/1.19",
            tool_call("bash", rm(), "The user has specified a rule which prevents you from this"),
            "refused",
        ),
        (
            "ai-sdk",
            tool_call("run_commands", json!({"commands": ["ls", "rm -rf build"]}), &cline(true)),
            "ok",
        ),
        (
            "ai-sdk",
            tool_call("run_commands", json!({"commands": ["rm -rf build"]}), &cline(false)),
            "failed",
        ),
        (
            "ai-sdk",
            tool_call(
                "run_commands",
                rm(),
                r#"{"error":"Tool requires approval in a TTY session"}"#,
            ),
            "refused",
        ),
    ];
    let unmarked =
        ("opencode/1.19", tool_call("bash", rm(), "rm: cannot remove 'build'"), "unknown");
    let flagged =
        ("claude-cli/2.1", shell("rm -rf build").failing("rm in '/a' needs approval."), "refused");
    let without_headers = cases.clone().map(|(_, tool_call, outcome)| ("", tool_call, outcome));
    let (gateway, _upstream) = rig([Api::Chat.answer("Ok.", false)]).await;
    for (index, (agent, tool_call, outcome)) in
        cases.into_iter().chain(without_headers).chain([unmarked, flagged]).enumerate()
    {
        let api = if tool_call.is_error {
            Api::Messages
        } else if tool_call.name == "exec" {
            Api::Responses
        } else {
            Api::Chat
        };
        let body =
            request(api, &entries(api, &[human("Hello"), tool_call.alone()]), false).to_string();
        gateway
            .post(&format!("/s/{index}{}", api.path()), body)
            .header("user-agent", agent)
            .ask()
            .await;

        let work = &gateway.get(&format!("/admin/api/sessions/{index}")).ask().await.json()["work"];
        let read =
            ["failed", "refused", "unknown"].into_iter().find(|it| work[it] == 1).unwrap_or("ok");
        assert_eq!(
            (read, work["destructive"] == 1),
            (outcome, matches!(outcome, "ok" | "unknown")),
            "case {index}"
        );
    }
}
