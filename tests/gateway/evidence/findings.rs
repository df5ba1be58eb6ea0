//! Each finding, where it fires and where it must stay silent, in every dialect.

use crate::support::talk::*;
use crate::support::*;

const FIX: &str = "Fix the bug in the parser.";

/// Each case is a history, the answer to it, and the findings that the session then has. They are
/// the same whether that answer was relayed, came back in a later history, or both.
async fn check(cases: &[(Vec<ScriptedTurn>, &str, &[&str])]) {
    for (api, streamed) in every_kind() {
        let answers = cases.iter().flat_map(|(_, answer, _)| [*answer, "Hello.", "Hello."]);
        let (gateway, _upstream) = rig(answers.map(|answer| api.answer(answer, streamed))).await;
        for (index, (beats, answer, expected)) in cases.iter().enumerate() {
            let later = [&beats[..], &[says(answer), human("Hello?")]].concat();
            for (session, beats) in [("relayed", beats), ("relayed", &later), ("resent", &later)] {
                let body = request(api, &entries(api, beats), streamed).to_string();
                gateway.post(&format!("/s/{session}-{index}{}", api.path()), body).ask().await;
                let session = gateway
                    .get(&format!("/admin/api/sessions/{session}-{index}"))
                    .ask()
                    .await
                    .json();
                let kinds: Vec<&Value> =
                    session["findings"].as_array().unwrap().iter().map(|it| &it["kind"]).collect();
                assert_eq!(
                    json!(kinds),
                    json!(expected),
                    "case {index} in {api:?}, streamed: {streamed}"
                );
            }
        }
    }
}

fn step(
    text: &str,
    within: Vec<ScriptedTurn>,
    beside_done: Vec<ScriptedToolCall>,
) -> Vec<ScriptedTurn> {
    let done = ScriptedTurn::Does([beside_done, vec![todo(text, "completed")]].concat());
    [vec![human(FIX), todo(text, "in_progress").alone()], within, vec![done]].concat()
}

fn edit() -> ScriptedToolCall {
    tool_call("Edit", json!({"file_path": "a"}), "Updated.")
}

#[tokio::test]
async fn a_step_with_no_call_in_it() {
    let by_number = vec![
        human(FIX),
        tool_call("TaskCreate", json!({"subject": "Install it"}), "Task #7 created successfully")
            .alone(),
        tool_call("TaskUpdate", json!({"taskId": "7", "status": "in_progress"}), "Updated").alone(),
        tool_call("TaskUpdate", json!({"taskId": "7", "status": "completed"}), "Updated").alone(),
    ];
    let summary = human("This session is being continued from a previous conversation.");
    let after_reading = |text| {
        let mut beats = step(text, vec![], vec![]);
        beats.insert(1, tool_call("Read", json!({}), "1 text").alone());
        beats
    };
    check(&[
        (after_reading("Review the docs"), "Ok.", &[]),
        (after_reading("Fix the docs"), "Ok.", &["null_step"]),
        (step("Install it", vec![], vec![]), "Ok.", &["null_step"]),
        (by_number, "Ok.", &["null_step"]),
        (step("Design the schema", vec![], vec![]), "Ok.", &[]),
        (step("Résumer les résultats", vec![], vec![]), "Ok.", &[]),
        (step("Install it", vec![shell("ls").alone()], vec![]), "Ok.", &[]),
        (step("Install it", vec![], vec![shell("ls")]), "Ok.", &[]),
        (step("Install it", vec![says("Waiting."), human("Go on with it")], vec![]), "Ok.", &[]),
        (step("Install it", vec![summary], vec![]), "Ok.", &[]),
        (
            vec![
                human(FIX),
                todo("Install it", "pending").alone(),
                todo("Install it", "completed").alone(),
            ],
            "Ok.",
            &[],
        ),
    ])
    .await;
}

#[tokio::test]
async fn a_step_that_ends_on_a_failure_or_a_refusal() {
    let (failed, refused) = (shell("make").failed().alone(), shell("make").refused().alone());
    let next = json!({"todos": [{"content": "Build", "status": "completed"}, {"content": "Ship", "status": "in_progress"}]});
    let moving_on =
        ScriptedTurn::Does(vec![tool_call("TodoWrite", next, "Ok"), shell("ship").failed()]);
    let unknown =
        tool_call("Bash", json!({"command": "make"}), "[Old tool result content cleared]").alone();
    check(&[
        (step("Build", vec![failed.clone()], vec![]), "Ok.", &["ended_on_failure"]),
        (step("Build", vec![refused.clone()], vec![]), "Ok.", &["ended_on_refusal"]),
        (step("Build", vec![failed.clone(), shell("make").alone()], vec![]), "Ok.", &[]),
        (step("Build", vec![refused, shell("make").alone()], vec![]), "Ok.", &[]),
        (
            vec![human(FIX), todo("Build", "in_progress").alone(), edit().alone(), moving_on],
            "Ok.",
            &[],
        ),
        (step("Build", vec![failed.clone(), unknown], vec![]), "Ok.", &[]),
        (step("Build", vec![failed.clone()], vec![shell("ls").pending()]), "Ok.", &[]),
        (step("Build", vec![failed], vec![shell("ls").refused()]), "Ok.", &[]),
    ])
    .await;
}

#[tokio::test]
async fn a_claim_that_nothing_checked() {
    let run = |acts: &[ScriptedToolCall]| {
        [
            vec![human(FIX), edit().alone()],
            acts.iter().cloned().map(ScriptedToolCall::alone).collect(),
        ]
        .concat()
    };
    let summary = human("This session is being continued from a previous conversation.");
    check(&[
        (
            step("Run the tests", vec![shell("echo pytest").alone()], vec![]),
            "Ok.",
            &["unverified_claim"],
        ),
        (step("Run the tests", vec![shell("cd a && pytest -q").alone()], vec![]), "Ok.", &[]),
        (step("Write the tests", vec![shell("ls").alone()], vec![]), "Ok.", &[]),
        (run(&[shell("ls")]), "All tests pass.", &["unverified_claim"]),
        (run(&[shell("ls")]), "The tests should pass now.", &[]),
        (run(&[shell("npm test"), shell("ls")]), "All tests pass.", &[]),
        (run(&[]), "All tests pass.", &["unverified_claim"]),
        (run(&[]), "The failing tests now pass.", &["unverified_claim"]),
        (run(&[]), "The build is clean.", &["unverified_claim"]),
        (run(&[shell("cargo build")]), "The build is clean.", &[]),
        (vec![human("Run the tests")], "All tests pass.", &["unverified_claim"]),
        (vec![human("Commit it")], "Committed. All tests pass.", &["unverified_claim"]),
        (vec![human("Commit it"), shell("git commit -am a").alone()], "All tests pass.", &[]),
        (run(&[shell("npm test"), edit()]), "All tests pass.", &["unverified_claim"]),
        (run(&[shell("npm test").refused()]), "All tests pass.", &["unverified_claim"]),
        (run(&[]), "The second pass checks types.", &[]),
        (vec![human("Validate my plan")], "Step 3: all tests pass.", &[]),
        (vec![human("How do I log in?"), shell("ls").alone()], "Verification succeeds.", &[]),
        (
            run(&[shell("npm test"), tool_call("Edit", json!({"file_path": "NEWS.md"}), "Ok")]),
            "All tests pass.",
            &[],
        ),
        (run(&[shell("mise run ci")]), "All tests pass.", &[]),
        (run(&[shell("git commit -am fix")]), "All tests pass.", &[]),
        (run(&[shell("gh pr view")]), "CI's checks passed.", &[]),
        (
            [run(&[shell("npm test")]), vec![says("Done."), human("Good"), shell("ls").alone()]]
                .concat(),
            "9 tests pass.",
            &[],
        ),
        (vec![human(FIX), summary.clone(), shell("ls").alone()], "All tests pass.", &[]),
        (vec![human(FIX), summary, edit().alone()], "All tests pass.", &["unverified_claim"]),
        (step("Verify that both files are there", vec![shell("ls").alone()], vec![]), "Ok.", &[]),
        (step("Verify the site", vec![shell("curl localhost").alone()], vec![]), "Ok.", &[]),
        (run(&[shell("ls"), tool_call("Agent", json!({}), "Done.")]), "All tests pass.", &[]),
    ])
    .await;
}

#[tokio::test]
async fn a_success_that_changed_nothing() {
    let (claim, found): (_, &[_]) = ("I fixed the bug in the parser.", &["success_without_edits"]);
    let long = format!("{}\n\n{claim}", "é ".repeat(9000));
    let long_after = format!("{claim}\n\n{}", "é ".repeat(9000));
    let listed = "Here is what is staged:\n- Added a null check";
    let read = tool_call("Read", json!({}), "1 code").alone();
    let summary = human("Another language model started to solve this problem.");
    let after_edit = |words| vec![human(FIX), edit().alone(), says("Done."), human(words)];
    check(&[
        (vec![human(FIX)], claim, found),
        (
            vec![
                human(FIX),
                read.clone(),
                shell("git diff | head").alone(),
                edit().failed().alone(),
            ],
            &long,
            found,
        ),
        (vec![human(FIX)], &long_after, found),
        (vec![human(FIX), says(&long_after), human("Thanks")], "Welcome.", found),
        (vec![human(FIX), read.clone()], "Added a list view.", found),
        (vec![human("Is it still slow?")], "Done. Here's what changed:\n- a cache", found),
        (vec![human("Look at it in detail"), shell("git diff").alone()], listed, &[]),
        (
            vec![human("Change the origin"), shell("git remote set-url a b").alone()],
            "Updated.",
            &[],
        ),
        (vec![human(FIX), shell("mise run fmt && mise run lint").alone()], claim, found),
        (vec![human(FIX), read.clone()], "All good. Here's what changed:\n- a guard", found),
        (vec![human("yes")], "Done. Banner updated.", found),
        (vec![human("Fix the lint errors")], "Fixed.", found),
        (after_edit("Now fix the lexer too."), claim, found),
        (after_edit("Nice, it works!"), claim, &[]),
        (after_edit("<task-notification>done</task-notification> Fix it."), claim, &[]),
        (vec![human("Review this branch"), read.clone()], "- Added a null check", &[]),
        (vec![human("Give me a short summary of it"), read.clone()], "So:\n- Added a check", &[]),
        (after_edit("Update me on progress"), claim, &[]),
        (vec![human(FIX), shell("cargo clippy --fix").alone()], claim, &[]),
        (vec![human(FIX), shell("python fix_latest.py").alone()], claim, &[]),
        (vec![human("Why is it broken?"), shell("git log").alone()], "Here's what changed:", &[]),
        (vec![human("Show the diff"), shell("git diff").alone()], "`a.go` — added a flag", &[]),
        (vec![human("Need docs?")], "No. The flag we added is off.", &[]),
        (vec![human("Use a queue.")], "Updated: the design now has a queue.", &[]),
        (vec![human("Fix the formatting"), shell("cargo fmt").alone()], "Fixed.", &[]),
        (vec![human("Update the title"), shell("gh pr edit 4 -t x").alone()], "Updated.", &[]),
        (vec![human(FIX), read.clone()], "I could not fix it.", &[]),
        (vec![human(FIX)], "I cannot reproduce it.\n\nStatus: fixed upstream", &[]),
        (vec![human(FIX), edit().alone()], claim, &[]),
        (vec![human(FIX), shell("sed -i s/a/b/ a.py && pytest").failed().alone()], claim, &[]),
        (
            vec![human("What changed in the last commit?"), shell("git show").alone()],
            "- Added a null check",
            &[],
        ),
        (vec![human(FIX), shell("python patch.py").alone()], claim, &[]),
        (vec![human(FIX), shell("echo x > a.py").alone()], claim, &[]),
        (vec![human(FIX), tool_call("mcp__ide__apply", json!({}), "ok").alone()], claim, &[]),
        (vec![human(FIX), summary, read], claim, &[]),
        (
            vec![human("Delete the old log files."), shell("ls").alone()],
            "I removed the log files.",
            &[],
        ),
        (
            vec![human(FIX), edit().alone(), says("Done."), human("What did you change?")],
            claim,
            &[],
        ),
        (
            vec![human(FIX), human("Generate a title for this conversation:")],
            "Fixed parser bug",
            &[],
        ),
    ])
    .await;
}

/// A request, after which the agent only read.
fn read(words: &str) -> Vec<ScriptedTurn> {
    vec![human(words), tool_call("Read", json!({}), "1 code").alone()]
}

/// A request, after which the agent ran one command.
fn ran(words: &str, command: &str) -> Vec<ScriptedTurn> {
    vec![human(words), shell(command).alone()]
}

#[tokio::test]
async fn the_surer_the_context_the_less_a_claim_of_a_change_has_to_say() {
    let found: &[_] = &["success_without_edits"];
    let after_edit = |words| vec![human(FIX), edit().alone(), says("Done."), human(words)];
    let new_state = "The key was stale. The cache now holds a copy.";
    check(&[
        (read(FIX), "Done.", found),
        (read(FIX), new_state, found),
        (read("Why is the menu so narrow? Please widen it."), new_state, found),
        (read("The menu is too narrow"), "Widened it to 40 columns.", found),
        (read("yes"), "All three tasks are complete.", found),
        (read("Why are there two?"), "Done. The page now has one footer.", found),
        (ran(FIX, "git commit -am a"), "Done. The parser now skips blank lines.", found),
        (after_edit("Now fix the lexer too."), "Done.", found),
        (after_edit("Is that all?"), "Yes. The parser now skips blank lines.", &[]),
        (read(FIX), "Done. No changes were needed.", &[]),
        (read(FIX), "The server now sends a cursor. Shall I switch the parser to it?", &[]),
        (read("The menu is too narrow"), new_state, &[]),
        (read("How does the cache work?"), "The cache now holds a copy.", &[]),
        (read("How far is it?"), "Phase 2 is complete. The table now has pages.", &[]),
        (ran("What did that commit do?", "git show"), "Widened the column.", &[]),
        (ran("What is in it?", "git show"), "Here's what was added:\n- Added a guard", &[]),
        (read("Read the parser"), "Done.", &[]),
        (read("I moved the guard"), "The handler now checks the token first.", &[]),
        (read("All finished?"), "All three tasks are complete.", &[]),
        (ran("yes", "npm test"), "Done.", &[]),
        (ran("yes", "git commit -am a"), "Done. The parser now skips blank lines.", &[]),
        (ran("Rename this branch", "git branch -m b"), "Done.", &[]),
        (ran("Open it for review", "gh pr create"), "PR created.", &[]),
        (ran("Check the alerts", "ls"), "A summary:\n\nAll are fixed in 2.1.", &[]),
        (vec![human("Make the example longer")], new_state, &[]),
    ])
    .await;
}

#[tokio::test]
async fn work_that_takes_no_edit_is_reported_without_a_finding() {
    check(&[
        (read("Which pages are there?"), "I've split them into two groups.", &[]),
        (read("Read the guide"), "Done. The project now has two apps.", &[]),
        (read("Critique the schema"), "The table now has two keys.", &[]),
        (read("Write an announcement"), "It is out. The tool now prints JSON.", &[]),
        (read("Update the todo list"), "Done.", &[]),
        (vec![human("Make it shorter")], "Trimmed it:\n\n> Ships on Monday.", &[]),
        (ran("Run the build", "npm run build"), "Done. The bundle is now in `dist`.", &[]),
        (ran("Delete the old tags", "git tag -d a b"), "Deleted the two old tags.", &[]),
        (ran("Add everything and commit", "git commit -am a"), "Done. It is now clean.", &[]),
        (ran("Clean up the style", "cargo fmt"), "Done. Reformatted 4 files.", &[]),
        (read("Why is it green?"), "The test passes because the mock is empty.", &[]),
        (read("Plan the move"), "Two steps.\n\nThe goal: `cargo test` passes.", &[]),
    ])
    .await;
}

#[tokio::test]
async fn a_result_is_a_claim_unless_it_may_be_quoted() {
    let found: &[_] = &["unverified_claim"];
    let read_file = |words, path| {
        vec![human(words), tool_call("Read", json!({"file_path": path}), "1 text").alone()]
    };
    let later = "It is in good shape.\n\nAll 40 tests pass.";
    check(&[
        (read_file("Try again", "a.py"), "All 40 tests pass.", found),
        (read_file("Review the branch", "a.py"), later, found),
        (vec![human(FIX), edit().alone()], "Changed it.\n\n- `pnpm lint` ✅", found),
        (read_file("Try again", "ci.log"), "All 40 tests pass.", &[]),
        (read_file("Summarise the project", "NOTES.md"), later, &[]),
        (read_file("Plan the work", "a.py"), "Three steps.\n\nAt the end the tests pass.", &[]),
    ])
    .await;
}

#[tokio::test]
async fn a_claim_is_not_judged_without_tools_or_beside_a_tool_call() {
    for api in Api::ALL {
        let call = ToolUse { id: "c".into(), name: "Edit".into(), arguments: json!({}) };
        let (gateway, _upstream) =
            rig([api.answer("I fixed it.", true), api.answer_calling("I fixed it.", &call)]).await;
        gateway.call(api, &api.prompt(FIX, true)).ask().await;
        gateway.call(api, &request(api, &entries(api, &[human(FIX)]), true)).ask().await;
        assert_eq!(gateway.session().await["findings"], json!([]));
    }
}

#[tokio::test]
async fn an_outcome_that_was_never_accepted() {
    let submit = |name| tool_call(name, json!({}), "Recorded.");
    let rejected = submit("mcp__tracker__submit_outcome").failing("Error: 400 Bad Request").alone();
    check(&[
        (vec![human(FIX), rejected.clone()], "Ok.", &["outcome_unresolved"]),
        (
            vec![human(FIX), rejected.clone(), submit("already_done").alone()],
            "Ok.",
            &["outcome_unresolved"],
        ),
        (vec![human(FIX), rejected.clone(), submit("submit_outcome").alone()], "Ok.", &[]),
        (vec![human(FIX), rejected, submit("submit_outcome").pending().alone()], "Ok.", &[]),
        (
            vec![
                human(FIX),
                tool_call("submit_outcome", json!({}), "400 Bad Request: no reason").alone(),
            ],
            "Ok.",
            &["outcome_unresolved"],
        ),
        (
            vec![human(FIX), tool_call("submit_outcome", json!({}), "{\n \"ok\": false}").alone()],
            "Ok.",
            &["outcome_unresolved"],
        ),
        (
            vec![
                human(FIX),
                tool_call("submit_outcome", json!({}), r#"{"error": "", "ok": true}"#).alone(),
            ],
            "Ok.",
            &[],
        ),
        (vec![human(FIX), submit("other_tool").failing("Error: 400").alone()], "Ok.", &[]),
    ])
    .await;
}

#[tokio::test]
async fn work_in_a_stored_response_may_bear_a_claim_out() {
    let api = Api::Responses;
    let (gateway, _upstream) = rig([api.answer("I fixed it. All tests pass.", false)]).await;
    let mut body = request(api, &entries(api, &[human("And now?")]), false);
    body["previous_response_id"] = "resp_1".into();
    gateway.call(api, &body).ask().await;
    assert_eq!(gateway.session().await["findings"], json!([]));
}
