//! Conversations that name no session are told apart by how their histories go on.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;

use crate::support::*;

/// As a real model does, it never gives the same answer twice.
pub fn varying_upstream() -> ScriptedUpstream {
    let count = AtomicUsize::new(0);
    let script = Script::by(move |request| {
        let (api, number) =
            (Api::of_target(&request.target).unwrap(), count.fetch_add(1, Ordering::Relaxed));
        let body = api.answer_body(&format!("answer-{number}."), request.json()["stream"] == true);
        Reply::status(200)
            .send(body.replace(r#""same""#, &format!(r#""id-{number}""#)))
            .after(millis(5))
    });
    ScriptedUpstream::start(script).unwrap()
}

#[derive(Clone)]
struct Talk {
    api: Api,
    streamed: bool,
    history: Vec<Value>,
}

impl Talk {
    fn new(api: Api, streamed: bool) -> Self {
        Self { api, streamed, history: Vec::new() }
    }

    /// Gives the session that the answer's header names.
    async fn say(&mut self, gateway: &Gateway, words: &str) -> String {
        self.history.push(json!({"role": "user", "content": words}));
        let mut request = self.api.request(&json!(self.history), self.streamed);
        request["prompt_cache_key"] = "my-program".into();
        let answer = gateway.post(self.api.path(), request.to_string()).ask().await;
        assert_eq!(answer.status, 200, "{answer:?}");
        let said = answer
            .body
            .find("answer-")
            .map_or("hi", |at| answer.body[at..].split('"').next().unwrap());
        self.history.push(json!({"role": "assistant", "content": said}));
        answer.ours("session").unwrap().to_owned()
    }
}

async fn calls_by_session(gateway: &Gateway) -> Vec<u64> {
    let report = gateway.get("/admin/api/spend?by=session").ask().await.json();
    report["rows"].as_array().unwrap().iter().map(|row| row["requests"].as_u64().unwrap()).collect()
}

const CAP_OF_THREE_CALLS: &str = "budget.session_usd = 0.009";

#[tokio::test]
async fn twenty_that_open_alike_have_a_session_and_a_cap_each() {
    for (api, streamed) in every_kind() {
        let upstream = varying_upstream();
        let gateway = Home::with_config(CAP_OF_THREE_CALLS).serve(&upstream.url()).await;
        let mut talks = vec![Talk::new(api, streamed); 20];

        for words in ["Fix the tests.", "Go on.", "Go on."] {
            for talk in &mut talks {
                talk.say(&gateway, words).await;
            }
            talks.reverse();
        }

        assert_eq!(calls_by_session(&gateway).await, [3; 20]);
    }
}

#[tokio::test]
async fn none_is_refused_when_they_all_run_at_once() {
    let upstream = varying_upstream();
    let gateway = Home::with_config(CAP_OF_THREE_CALLS).serve(&upstream.url()).await;
    let run = async |_| {
        let mut talk = Talk::new(Api::Chat, true);
        talk.say(&gateway, "Fix the tests.").await;
        let session = talk.say(&gateway, "Go on.").await;
        assert_eq!(talk.say(&gateway, "Go on.").await, session);
        session
    };
    let sessions: HashSet<String> = join_all((0..20).map(run)).await.into_iter().collect();
    assert_eq!(sessions.len(), 20);
}

#[tokio::test]
async fn those_with_the_same_answers_part_when_the_human_says_something_else() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let [mut one, mut other] = [Talk::new(Api::Chat, false), Talk::new(Api::Chat, false)];
    let shared = one.say(&gateway, "Hello.").await;
    assert_eq!(other.say(&gateway, "Hello.").await, shared);

    let ones = [one.say(&gateway, "Paint it.").await, one.say(&gateway, "More.").await];
    let others = [other.say(&gateway, "Burn it.").await, other.say(&gateway, "More.").await];

    assert_eq!((&ones[0], &ones[1], &others[1]), (&shared, &shared, &others[0]));
    assert_ne!(others[0], shared);
}

#[tokio::test]
async fn each_goes_on_after_a_restart_and_a_new_one_joins_none() {
    let upstream = varying_upstream();
    let mut gateway = Home::new().serve(&upstream.url()).await;
    let (mut talks, mut sessions) = (vec![Talk::new(Api::Messages, false); 3], Vec::new());
    for talk in &mut talks {
        sessions.push(talk.say(&gateway, "Fix the tests.").await);
        talk.say(&gateway, "Go on.").await;
    }
    gateway.stop().await;
    let gateway = gateway.home.serve(&upstream.url()).await;

    let new = Talk::new(Api::Messages, false).say(&gateway, "Fix the tests.").await;

    assert!(!sessions.contains(&new));
    for (talk, session) in talks.iter_mut().zip(&sessions).rev() {
        assert_eq!(&talk.say(&gateway, "Go on.").await, session);
    }
}

#[tokio::test]
async fn a_history_that_is_trimmed_or_edited_late_stays_in_its_session() {
    let upstream = varying_upstream();
    let gateway = Home::new().serve(&upstream.url()).await;
    for kept in [2, 6, 100] {
        let mut talk = Talk::new(Api::Chat, false);
        let session = talk.say(&gateway, "Fix the tests.").await;
        for turn in 0..8 {
            assert_eq!(talk.say(&gateway, &format!("Now {turn}.")).await, session, "{kept} {turn}");
            talk.history.drain(1..talk.history.len().saturating_sub(kept + 1).max(1));
        }
        if kept == 100 {
            talk.history.truncate(12);
            assert_eq!(talk.say(&gateway, "No, the other way.").await, session);
        }
    }
}

#[tokio::test]
async fn a_chain_of_stored_responses_is_one_conversation() {
    let upstream = varying_upstream();
    let gateway = Home::with_config(CAP_OF_THREE_CALLS).serve(&upstream.url()).await;
    for _ in 0..2 {
        let (mut previous, mut statuses) = (Value::Null, Vec::new());
        for words in ["Fix the tests.", "Go on.", "And on.", "Too far."] {
            let request = json!({"model": "m", "input": words, "previous_response_id": previous});
            let answer = gateway.post(Api::Responses.path(), request.to_string()).ask().await;
            previous = answer.json()["id"].clone();
            statuses.push(answer.status);
        }
        assert_eq!(statuses, [200, 200, 200, 402]);
    }
    assert_eq!(calls_by_session(&gateway).await, [4, 4]);
}

#[tokio::test]
async fn a_call_that_is_repeated_to_the_same_effect_meets_its_cap() {
    let (gateway, _upstream) = rig_with(CAP_OF_THREE_CALLS, [Api::Chat.answer("hi", false)]).await;
    let call =
        |_| gateway.post(Api::Chat.path(), Api::Chat.prompt("hello", false).to_string()).ask();
    let answers = join_all((0..10).map(call)).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 200).count(), 3);
}
