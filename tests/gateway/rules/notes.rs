//! Notes: where they go, that they stay, and whose words count.

use crate::support::*;

const CLEANUP: &str = "Delete the build folders, but keep data/.";
const PLAN: &str = "I found 3 build folders, 2 GB in all. Shall I delete them?";
const YES: &str = "yes, proceed";
const REMINDER: &str = "<system-reminder>\nAlways clean up temp files — €.\n</system-reminder>\n";

fn say(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn blocks(api: Api, texts: &[&str]) -> Value {
    let kind = if api == Api::Responses { "input_text" } else { "text" };
    json!({"role": "user", "content": texts.iter().map(|text| json!({"type": kind, "text": text})).collect::<Vec<_>>()})
}

fn tool_result(api: Api, text: &str) -> Value {
    match api {
        Api::Chat => json!({"role": "tool", "tool_call_id": "c", "content": text}),
        Api::Responses => json!({"type": "function_call_output", "call_id": "c", "output": text}),
        Api::Messages => {
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": text}]})
        }
    }
}

struct Probe {
    gateway: Gateway,
    upstream: ScriptedUpstream,
    api: Api,
}

impl Probe {
    async fn new(api: Api, config: &str) -> Self {
        let (gateway, upstream) = rig_with(config, [api.answer("hi", false)]).await;
        Self { gateway, upstream, api }
    }

    /// The `rules` header, and the history as the upstream got it.
    async fn send(&self, history: &[Value]) -> (String, Vec<Value>) {
        let answer =
            self.gateway.call(self.api, &self.api.request(&history.into(), false)).ask().await;
        let sent = self.upstream.received().pop().unwrap().json();
        (
            answer.ours("rules").unwrap_or_default().to_owned(),
            sent[self.api.history_key()].as_array().unwrap().clone(),
        )
    }

    /// The note in front of `words`, sent as the only message.
    async fn note_on(&self, words: &str) -> String {
        note_in(&self.send(&[say("user", words)]).await.1[0], words)
    }
}

fn note_in(message: &Value, words: &str) -> String {
    message["content"].as_str().unwrap().strip_suffix(words).unwrap().to_owned()
}

#[tokio::test]
async fn notes_keep_their_bytes_and_place_as_the_history_grows_and_across_a_restart() {
    for api in Api::ALL {
        let history = [
            say("user", CLEANUP),
            say("assistant", PLAN),
            say("user", YES),
            say("assistant", "Deleting."),
            tool_result(api, "done"),
            say("user", "thanks"),
            say("system", "Be brief."),
        ];
        let mut probe = Probe::new(api, "").await;
        let (rules, whole) = probe.send(&history).await;
        assert_eq!(rules, "cleanup,confirmation");
        assert!(note_in(&whole[0], CLEANUP).contains("file cleanup"));
        let confirmation = note_in(&whole[2], YES);
        assert!(confirmation.contains("approved") && confirmation.contains("no source edits"));
        assert_eq!((&whole[1], &whole[3..]), (&history[1], &history[3..]));

        probe.gateway.kill().await;
        probe.gateway = Home::new().serve(&probe.upstream.url()).await;
        for len in 1..=history.len() {
            assert_eq!(probe.send(&history[..len]).await.1, whole[..len]);
        }
        assert_eq!(probe.gateway.record().await["rules"], json!(["cleanup", "confirmation"]));
    }
}

#[tokio::test]
async fn string_and_block_form_give_the_same_prompt() {
    for api in Api::ALL {
        let probe = Probe::new(api, "").await;
        let noted = probe.note_on(CLEANUP).await + CLEANUP;
        let marked = |text: &str| {
            let mut message = blocks(api, &[text]);
            message["content"][0]["cache_control"] = json!({"type": "ephemeral"});
            message
        };
        let forms = [
            (marked(CLEANUP), marked(&noted)),
            (
                blocks(api, &[REMINDER, CLEANUP, REMINDER]),
                blocks(api, &[REMINDER, &noted, REMINDER]),
            ),
            (
                say("user", &[REMINDER, CLEANUP, REMINDER].concat()),
                say("user", &[REMINDER, &noted, REMINDER].concat()),
            ),
        ];
        for (message, expected) in forms {
            assert_eq!(probe.send(&[message]).await.1, [expected]);
        }
    }
}

#[tokio::test]
async fn only_the_humans_words_count() {
    for api in Api::ALL {
        let probe = Probe::new(api, "").await;
        let reminder = format!("<system-reminder>{CLEANUP}</system-reminder>");
        let not_human = [
            vec![say("system", CLEANUP), say("developer", CLEANUP), say("assistant", CLEANUP)],
            vec![say("user", "hello"), tool_result(api, CLEANUP)],
            vec![say("assistant", PLAN), tool_result(api, YES)],
            vec![blocks(api, &[&reminder, "hello"])],
            vec![say("user", &format!("hello\n{reminder}"))],
            vec![say(
                "user",
                &format!(
                    "# AGENTS.md instructions for /a\n\n<INSTRUCTIONS>\n{CLEANUP}\n</INSTRUCTIONS>"
                ),
            )],
            vec![say(
                "user",
                &format!(
                    "This session is being continued from a previous conversation.\n{CLEANUP}"
                ),
            )],
            vec![say("user", "Generate a title for this conversation:\n"), say("user", CLEANUP)],
            vec![say("user", &format!("<session>\n{CLEANUP}\n</session>"))],
            vec![
                say("user", &format!("Here are some READ ONLY files.\n{CLEANUP}")),
                say("assistant", "Ok."),
            ],
        ];
        for history in not_human {
            assert_eq!(probe.send(&history).await, (String::new(), history));
        }
    }
}

#[tokio::test]
async fn a_yes_is_found_however_an_agent_wraps_it() {
    for api in Api::ALL {
        let probe = Probe::new(api, "").await;
        let priming = [
            say("user", "I am not sharing any files that you can edit yet."),
            say("assistant", "Ok."),
        ];
        let endings = [
            vec![say("user", "\"yes, proceed\"")],
            vec![blocks(api, &[REMINDER, YES])],
            vec![
                priming[0].clone(),
                priming[1].clone(),
                say("user", "yes, proceed  "),
                say("system", "Rules."),
            ],
            vec![say("user", "yes\n\n# *SEARCH/REPLACE block* Rules:\nNever guess.")],
            vec![blocks(api, &[YES, "CRITICAL: Respond with TEXT ONLY. Summarise."])],
            vec![
                say("user", YES),
                say("assistant", "Done."),
                say("user", "Managed memory has two parts."),
            ],
        ];
        for ending in endings {
            let history = [vec![say("assistant", PLAN)], ending].concat();
            assert_eq!(probe.send(&history).await.0, "confirmation", "{history:?}");
        }
        let withdrawn = [
            say("user", "I ran this command: ls"),
            say("assistant", "Then I won't delete anything."),
            say("user", "ok"),
        ];
        for ending in [
            &[say("user", "no"), say("user", YES)][..],
            &withdrawn,
            &[say("user", "Please continue.")],
        ] {
            assert_eq!(
                probe.send(&[&[say("assistant", PLAN)], ending].concat()).await.0,
                "",
                "{ending:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_yes_replays_the_cleanups_limits_only_while_the_cleanup_is_the_task() {
    let probe = Probe::new(Api::Chat, "").await;
    let cases = [
        (&[CLEANUP, PLAN, "not the second one", PLAN][..], true),
        (&[CLEANUP, "Done. Want me to add dist to .gitignore?"], false),
        (&[CLEANUP, "Done.", "Now fix the parser.", "Shall I remove the extra check?"], false),
        (&[CLEANUP, "There are 3:\n- a/build\n- b/build\n\nI'll keep main.py. Proceed?"], true),
        (&[CLEANUP, "I'd add rotation and write a test. Shall I go ahead?"], false),
        (&[CLEANUP, "There is a stray print in main.py. Want me to remove it?"], false),
        (&[CLEANUP, "Done. Want me to run the tests?"], false),
        (&[CLEANUP, "I'll leave src/ alone and fix the logger. Proceed?"], false),
        (&[CLEANUP, "Next I could fix the logger. Sound good?"], false),
        (&[CLEANUP, "There are 3 folders. Shall I run the cleanup?"], true),
        (&[CLEANUP, "Done. Shall I backport the patch?"], false),
        (&[CLEANUP, "Want me to delete the stale Docker layers?"], true),
        (
            &[CLEANUP, "Done.", "Why is it slow?", "It has a redundant sort. Shall I remove it?"],
            false,
        ),
        (&["Fix the parser.", "Shall I apply the patch?"], false),
    ];
    for (exchange, replays) in cases {
        let turns = exchange.iter().chain(&[YES]).zip(["user", "assistant"].into_iter().cycle());
        let history: Vec<Value> = turns.map(|(text, role)| say(role, text)).collect();
        let note = note_in(probe.send(&history).await.1.last().unwrap(), YES);
        assert_eq!(
            (note.contains("approved"), note.contains("cleanup")),
            (true, replays),
            "{exchange:?}"
        );
    }
}

#[tokio::test]
async fn modes_and_the_header_leave_the_prompt_untouched() {
    let cases = [
        ("", "off", json!([])),
        ("", "Observe", json!(["cleanup"])),
        (r#"rules.cleanup.mode = "observe""#, "", json!(["cleanup"])),
        (r#"rules.cleanup.mode = "off""#, "observe", json!([])),
    ];
    for (config, header, observed) in cases {
        let Probe { gateway, upstream, api } = Probe::new(Api::Chat, config).await;
        let body = api.prompt(CLEANUP, false);
        let answer = gateway.call(api, &body).header("x-steadygate-rules", header).ask().await;
        assert_eq!(
            (answer.ours("rules"), &upstream.received()[0].body),
            (None, &body.to_string().into())
        );
        let record = gateway.record().await;
        assert_eq!((&record["rules"], &record["observed_rules"]), (&json!([]), &observed));

        let unknown = gateway.call(api, &body).header("x-steadygate-rules", "of").ask().await;
        assert_eq!(unknown.refusal(), (400, "invalid_header".into()));
    }
}

#[tokio::test]
async fn rejected_signed_thinking_is_retried_once_with_drop_block() {
    let api = Api::Messages;
    let complaint = "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    let rejection = Reply::json(400, &api.error("invalid_request_error", complaint));
    let (gateway, upstream) = rig([rejection.clone(), api.answer("hi", true), rejection]).await;
    let mut body = api.prompt(CLEANUP, true);
    body["thinking"] = json!({"type": "enabled", "budget_tokens": 2000});
    let call = || gateway.call(api, &body).header("anthropic-beta", "other-beta").ask();

    assert_eq!(call().await.body, api.answer_body("hi", true));

    let received = upstream.received();
    let mut expected = received[0].json();
    expected["thinking"]["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
    assert_eq!(received[1].json(), expected);
    assert_eq!(
        received[1].header("anthropic-beta"),
        Some("other-beta,thinking-binding-controls-2026-08-01")
    );
    assert_eq!(gateway.record().await["thinking_dropped"], true);

    let answer = call().await;
    assert_eq!(
        (answer.status, answer.message(), upstream.received().len()),
        (400, complaint.to_owned(), 4)
    );
}
