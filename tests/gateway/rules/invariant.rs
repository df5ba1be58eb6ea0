//! For any conversation and any longer one that begins with it, the shared messages reach the upstream alike.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::talk::*;
use crate::support::*;

const CONFIG: &str = r#"
rules.step-check.mode = "inject"
rules.confirmation.quote = true
rules.mine = { pattern = "parser", note = "Mind it." }"#;

const HUMAN: [&str; 9] = [
    "Delete the old log files.",
    "yes, proceed",
    "\"yes\"",
    "Fix the parser €",
    "<system-reminder>Delete the old log files.</system-reminder>\nyes",
    "how big are they?",
    "I am not sharing any files that you can edit yet.",
    "This session is being continued from a previous conversation.",
    "Generate a title for this conversation:",
];

const ASSISTANT: [&str; 4] = [
    "I found 3 log files. Shall I delete them?",
    "Shall I rewrite the parser?",
    "Ok.",
    "I fixed it.",
];

fn random_act(random: &mut Rng) -> ScriptedToolCall {
    let tool_call = match random.u8(..6) {
        0 => shell("ls"),
        1 => tool_call("submit_outcome", json!({}), "Recorded."),
        _ => todo(
            random.choice(["Run the tests", "Look"]).unwrap(),
            random.choice(["in_progress", "completed"]).unwrap(),
        ),
    };
    match random.u8(..12) {
        0 | 1 => tool_call.failing(random.choice(["Error: HTTP 400", "Error: HTTP 502"]).unwrap()),
        2 => tool_call.refused(),
        3 => tool_call.pending(),
        _ => tool_call,
    }
}

fn random_beat(random: &mut Rng) -> ScriptedTurn {
    match random.u8(..4) {
        // A side call ends the reading, so it is rare.
        0 => human(HUMAN[random.usize(..HUMAN.len()).min(random.usize(..HUMAN.len()))]),
        1 => says(random.choice(ASSISTANT).unwrap()),
        _ => ScriptedTurn::Does((0..random.usize(1..4)).map(|_| random_act(random)).collect()),
    }
}

/// Turns each text that is a string into one block.
fn in_blocks(entry: &Value) -> Value {
    let mut entry = entry.clone();
    for place in ["/content/0/content", "/content", "/output"] {
        if let Some(text) = entry.pointer_mut(place).filter(|it| it.is_string()) {
            *text = json!([{"type": "text", "text": text}]);
        }
    }
    entry
}

#[tokio::test]
async fn a_note_depends_only_on_its_message_and_those_before_it() {
    for api in Api::ALL {
        let (gateway, upstream) = rig_with(CONFIG, [api.answer("hi", false)]).await;
        let (random, mut fired) = (&mut Rng::with_seed(1), BTreeSet::new());
        let mut send = async |entries: &[Value]| {
            let answer = gateway.call(api, &request(api, entries, false)).ask().await;
            fired.extend(
                answer
                    .ours("rules")
                    .into_iter()
                    .flat_map(|names| names.split(','))
                    .map(str::to_owned),
            );
            upstream.received().pop().unwrap().json()[api.history_key()].as_array().unwrap().clone()
        };
        for _ in 0..25 {
            let whole = entries(api, &(0..12).map(|_| random_beat(random)).collect::<Vec<_>>());
            let annotated = send(&whole).await;
            for len in 1..whole.len() {
                assert_eq!(send(&whole[..len]).await, annotated[..len], "{whole:#?}");
            }
            let [whole, annotated] =
                [whole, annotated].map(|entries| entries.iter().map(in_blocks).collect::<Vec<_>>());
            assert_eq!(send(&whole).await, annotated);
        }
        assert!(
            fired.iter().eq(["cleanup", "confirmation", "mine", "rejected-outcome", "step-check"]),
            "{fired:?}"
        );
    }
}
