//! Requests within the limits that are too large to be read whole. They pass, and what was not read is
//! unknown. What they cost is measured in `benches/memory.rs`.

#[path = "../../../benches/support/shapes.rs"]
mod shapes;

use crate::relay::proxy::compressed;
use crate::support::talk::*;
use crate::support::*;

const FIX: &str = "Fix the bug in the parser.";
const CLAIM: &str = "I fixed the bug. All tests pass.";
const CLEANUP: &str = "Delete the old logs.";

/// Too long to be read on the runtime's threads.
const LARGE: usize = 600 << 10;

/// A command that only looks, of about this length.
fn listing(len: usize) -> ScriptedToolCall {
    shell(&format!("ls {}", "a".repeat(len)))
}

fn body(api: Api, beats: &[ScriptedTurn]) -> Value {
    request(api, &entries(api, beats), false)
}

/// The session after one call, whose answer claims success.
async fn session_after(api: Api, body: &Value) -> Value {
    let (gateway, _upstream) = rig([api.answer(CLAIM, false)]).await;
    assert_eq!(gateway.call(api, body).ask().await.status, 200);
    gateway.session().await
}

fn has_findings(session: &Value) -> bool {
    session["findings"] != json!([])
}

#[tokio::test]
async fn every_costly_shape_is_answered_and_passed_on_whole() {
    for api in Api::ALL {
        let (gateway, upstream) = rig([api.answer("hi", false)]).await;
        for (name, shape) in shapes::SHAPES {
            let body = shape(api, LARGE);
            let call = gateway.post(api.path(), body.clone());
            let answer = call.header("x-steadygate-rules", "observe").ask().await;
            if name.contains("refused") {
                assert_eq!(answer.status, 400, "{name} in {api:?}");
            } else {
                assert_eq!(answer.status, 200, "{name} in {api:?}");
                assert!(upstream.received().last().unwrap().body == body, "{name} in {api:?}");
            }
        }
    }
}

#[tokio::test]
async fn an_oversized_command_is_unknown_work_and_bears_out_no_finding() {
    for api in Api::ALL {
        let after = async |tool_call: ScriptedToolCall| {
            session_after(api, &body(api, &[human(FIX), tool_call.alone()])).await
        };
        let read = after(listing(100 << 10)).await;
        assert!(read["work"]["unknown"] == 0 && has_findings(&read), "{read}");

        let unread = after(listing(130 << 10)).await;
        for count in ["calls", "shell_calls", "unknown"] {
            assert_eq!(unread["work"][count], 1, "{count} in {api:?}");
        }
        assert!(!has_findings(&unread), "{unread}");

        // It may have edited before it failed.
        let failed = after(listing(130 << 10).failed()).await;
        assert!(failed["work"]["failed"] == 1 && !has_findings(&failed), "{failed}");
    }
}

#[tokio::test]
async fn commands_that_add_up_are_read_until_there_are_too_many() {
    let mut beats = vec![human(FIX)];
    beats.extend((0..45).map(|number| listing((100 << 10) + number).alone()));
    let session = session_after(Api::Chat, &body(Api::Chat, &beats)).await;
    assert_eq!((&session["work"]["calls"], &session["work"]["unknown"]), (&json!(45), &json!(5)));
    assert!(!has_findings(&session), "{session}");
}

#[tokio::test]
async fn a_script_with_too_many_calls_is_not_taken_for_its_first_ones() {
    for (calls, is_read) in [(64, true), (65, false)] {
        let script = "await tools.exec_command({cmd: 'ls'});".repeat(calls);
        let call = tool_call("exec", script.into(), "Script completed\nOutput:\n{\"exit_code\":0}");
        let body = body(Api::Responses, &[human(FIX), call.alone()]);
        let session = session_after(Api::Responses, &body).await;
        assert_eq!((has_findings(&session), session["work"]["unknown"] == 0), (is_read, is_read));
    }
}

#[tokio::test]
async fn a_step_that_an_oversized_list_may_have_begun_is_not_judged() {
    for (len, is_read) in [(10, true), (130 << 10, false)] {
        let beats = [
            todo(&"a".repeat(len), "in_progress").alone(),
            shell("make").alone(),
            todo("Build", "in_progress").alone(),
            todo("Build", "completed").alone(),
        ];
        assert_eq!(
            has_findings(&session_after(Api::Chat, &body(Api::Chat, &beats)).await),
            is_read
        );
    }
}

#[tokio::test]
async fn a_history_that_is_not_read_to_its_end_keeps_its_notes_and_has_no_finding() {
    for api in Api::ALL {
        let mut history = entries(api, &[human(CLEANUP), says("Done."), human(FIX)]);
        let blocks = vec![json!({"type": "text", "text": "a"}); 100_000];
        history.push(json!({"role": "assistant", "content": blocks}));
        history.extend(entries(api, &[tool_call("Edit", json!({}), "Updated.").alone()]));

        let (gateway, _upstream) = rig([api.answer(CLAIM, false)]).await;
        let answer = gateway.call(api, &request(api, &history, false)).ask().await;
        assert_eq!((answer.status, answer.ours("rules")), (200, Some("cleanup")));
        assert!(!has_findings(&gateway.session().await), "{api:?}");
    }
}

#[tokio::test]
async fn an_oversized_message_ends_the_notes_and_moves_none_before_it() {
    let (api, huge) = (Api::Messages, "a".repeat(8 << 20));
    let (gateway, upstream) = rig([api.answer("hi", false), api.answer(CLAIM, false)]).await;
    let beats = [human(CLEANUP), human(FIX), human(&huge), shell("ls").alone(), human(CLEANUP)];
    for len in [1, beats.len()] {
        gateway.call(api, &body(api, &beats[..len])).ask().await;
    }

    let [short, long] = [0, 1].map(|index| upstream.received()[index].json()["messages"].take());
    assert!(short[0] == long[0] && short[0]["content"] != CLEANUP);
    assert_eq!(long.as_array().unwrap().last().unwrap()["content"], CLEANUP);
    let session = gateway.session().await;
    assert!(session["work"]["calls"] == 1 && !has_findings(&session), "{session}");
}

#[tokio::test]
async fn a_yes_to_an_oversized_plan_gets_no_note() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    for (lines, rules) in [(100, Some("confirmation")), (20_000, None)] {
        let plan = "This log is stale.\n".repeat(lines) + "Shall I delete them?";
        let body = body(Api::Chat, &[human("Hello"), says(&plan), human("yes")]);
        assert_eq!(gateway.call(Api::Chat, &body).ask().await.ours("rules"), rules);
    }
}

#[tokio::test]
async fn a_compressed_body_of_any_size_arrives_whole() {
    let (gateway, upstream) = rig([Api::Messages.answer("hi", false)]).await;
    for (encoding, len) in [("gzip", LARGE), ("br", LARGE), ("zstd", 9 << 20)] {
        let body = Api::Messages.prompt(&"a".repeat(len), false).to_string();
        let packed = compressed(encoding, &body).await;
        for path in ["/v1/messages", "/v1/messages/count_tokens"] {
            let call = gateway.post(path, packed.clone()).header("content-encoding", encoding);
            assert_eq!(call.ask().await.status, 200, "{encoding} to {path}");
            assert!(upstream.received().last().unwrap().body == body, "{encoding} to {path}");
        }
    }
}

#[tokio::test]
async fn brotli_with_a_window_beyond_its_standard_is_refused() {
    // A window of 1 GiB, a block that holds `{}` as it is, and an empty last block.
    let packed = vec![0x11, 0x1E, 0x02, 0x00, 0x02, b'{', b'}', 0x03];
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let answer =
        gateway.post(Api::Chat.path(), packed).header("content-encoding", "br").ask().await;
    assert_eq!(answer.refusal(), (400, "unreadable_body".into()));
}
