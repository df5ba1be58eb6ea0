//! Random fault scripts, in every dialect and both commit modes, against the gateway's promises.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use futures_util::{StreamExt, stream};
use tokio::time::sleep;

use crate::support::*;

const SEED: u64 = 1;
const CALLS: usize = 600;
const MAX_ATTEMPTS: usize = 8;
const MAX_DOUBTFUL: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Act {
    Fail(ScriptedFault),
    Refuse,
    /// Stays silent, before or after its first token, until the client has left.
    Stall {
        has_begun: bool,
    },
    Answer,
}

#[derive(Debug)]
struct Case {
    api: Api,
    streamed: bool,
    commit: &'static str,
    is_late: bool,
    /// One for each attempt that the limits allow, and one more.
    script: Vec<Act>,
}

impl Case {
    fn random(random: &mut Rng) -> Self {
        let failure_rate = [0.3, 0.7, 0.95][random.usize(..3)];
        let act = |random: &mut Rng| match random.u8(..40) {
            _ if random.f64() > failure_rate => Act::Answer,
            0 => Act::Refuse,
            1 => Act::Stall { has_begun: random.bool() },
            2..10 => Act::Fail(ScriptedFault::Edge(524)),
            _ => Act::Fail(ScriptedFault::pick(true, |below| random.usize(..below))),
        };
        Self {
            api: Api::ALL[random.usize(..3)],
            streamed: random.u8(..4) > 0,
            commit: ["first-token", "complete"][random.usize(..2)],
            is_late: random.u8(..10) == 0,
            script: (0..=MAX_ATTEMPTS).map(|_| act(random)).collect(),
        }
    }

    /// The attempts that the promises allow: up to a commit, a final failure, a stall or a limit.
    fn allowed(&self) -> &[Act] {
        let cut_commits = self.streamed && self.commit == "first-token";
        let is_last = |at: &usize| {
            let doubtful = self.script[..=*at]
                .iter()
                .filter(|act| **act == Act::Fail(ScriptedFault::Edge(524)));
            let ends_call = match self.script[*at] {
                Act::Fail(fault) => fault == ScriptedFault::CutInAnswer && cut_commits,
                Act::Refuse | Act::Stall { .. } | Act::Answer => true,
            };
            ends_call || at + 1 == MAX_ATTEMPTS || doubtful.count() == MAX_DOUBTFUL
        };
        &self.script[..=(0..MAX_ATTEMPTS).find(is_last).unwrap()]
    }

    fn reply(&self, attempt: usize, streamed: bool) -> Reply {
        let (api, text) = (self.api, format!("attempt {attempt}"));
        let reply = match self.script[attempt - 1] {
            Act::Fail(fault) => fault.reply(api, streamed, &text),
            Act::Refuse => Reply::json(400, &api.error("invalid_request_error", "no")),
            Act::Stall { has_begun: true } => {
                ScriptedFault::CutInAnswer.reply(api, streamed, &text).hang()
            }
            Act::Stall { has_begun: false } => Reply::nothing().hang(),
            Act::Answer => api.answer(&text, streamed),
        };
        reply.after(millis(if self.is_late && attempt == 1 { 300 } else { 0 }))
    }

    /// The client got exactly one attempt's events, or a visible error. Gives the record's outcome.
    fn check(&self, mut answer: Answer) -> &'static str {
        let (api, text) = (self.api, format!("attempt {}", self.allowed().len()));
        answer.body = answer.without_heartbeats();
        let commits_early = self.streamed && self.commit == "first-token";
        match self.allowed().last().unwrap() {
            Act::Answer if self.streamed => {
                assert_eq!(answer.body, api.answer_body(&text, true), "{self:?}");
            }
            Act::Answer => {
                assert_eq!(answer.json(), api.whole(&text, &api.usage(1000, 100)), "{self:?}");
            }
            Act::Fail(ScriptedFault::CutInAnswer) if commits_early => {
                assert_eq!(answer.broken().0, api.opening() + &api.delta(&text), "{self:?}");
                return "broken";
            }
            _ if answer.status == 200 => {
                assert_eq!(answer.broken().0, "", "{self:?}");
                return "failed";
            }
            _ => {
                assert!(!answer.message().is_empty());
                return "failed";
            }
        }
        "ok"
    }
}

#[tokio::test]
async fn the_promises_hold_under_random_faults() {
    let mut random = Rng::with_seed(SEED);
    let cases: Arc<Vec<Case>> = Arc::new((0..CALLS).map(|_| Case::random(&mut random)).collect());
    let attempts = Arc::new(Mutex::new(vec![0; CALLS]));
    let (scripts, counted) = (Arc::clone(&cases), Arc::clone(&attempts));
    let upstream = ScriptedUpstream::start(Script::by(move |request| {
        let number: usize = request.header("x-case").unwrap().parse().unwrap();
        let attempt = &mut counted.lock().unwrap()[number];
        *attempt += 1;
        scripts[number].reply(*attempt, request.json()["stream"] == true)
    }))
    .unwrap();
    // Beyond loopback each credential has a retry budget of its own, which keeps the cases apart.
    let home = Home::with_config(r#"timeouts = { hold_headers = "150ms", heartbeat = "50ms" }"#);
    let mut gateway = home
        .start(home.command().args(["--listen", "0.0.0.0:0", "--upstream", &upstream.url()]))
        .await;

    let play = async |(number, case): (usize, &Case)| {
        let call = gateway.post(
            &format!("/s/{number:04}{}", case.api.path()),
            case.api.prompt("hello", case.streamed).to_string(),
        );
        let call = call
            .bearer_auth(number)
            .header("x-case", number)
            .header("x-steadygate-commit", case.commit);
        if let Some(Act::Stall { .. }) = case.allowed().last() {
            let stalled = eventually("the stall", async || {
                attempts.lock().unwrap()[number] == case.allowed().len()
            });
            tokio::select! {
                answer = call.ask() => panic!("{case:?} ended: {answer:?}"),
                () = stalled => return "abandoned",
            }
        }
        case.check(call.ask().await)
    };
    let outcomes: Vec<&str> =
        stream::iter(cases.iter().enumerate()).map(play).buffered(24).collect().await;
    // Time for any attempt that should not follow.
    sleep(millis(500)).await;
    gateway.stop().await;

    let records = "SELECT outcome, json_array_length(attempts) FROM requests ORDER BY session";
    let records: Vec<(String, u32)> = home.rows(records);
    assert_eq!(records.len(), CALLS, "one record a call");
    for (number, case) in cases.iter().enumerate() {
        let (outcome, recorded) = &records[number];
        let expected = case.allowed().len();
        assert_eq!(
            (attempts.lock().unwrap()[number], *recorded as usize, &outcome[..]),
            (expected, expected, outcomes[number]),
            "{case:?}"
        );
    }
    for outcome in ["ok", "failed", "broken", "abandoned"] {
        assert!(
            outcomes.iter().filter(|it| **it == outcome).count() >= 10,
            "too few are {outcome}"
        );
    }
    assert!(cases.iter().any(|case| case.allowed().len() == MAX_ATTEMPTS));
}
