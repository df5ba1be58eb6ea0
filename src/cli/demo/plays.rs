//! The demo's agent runs, and the failures that await each.

use std::time::Duration;

use serde_json::json;

use crate::scripted::talk::{Beat, act, human, says, shell};
use crate::scripted::{Api, Fault, Reply};

pub struct Play {
    pub session: &'static str,
    /// A key's name, and its team.
    pub owner: (&'static str, &'static str),
    pub api: Api,
    pub model: &'static str,
    /// Each beat of the assistant's is one call.
    pub beats: Vec<Beat>,
    /// Before the answer to the call with this number, from 1.
    pub faults: Vec<(usize, Reply)>,
    pub headers: &'static [(&'static str, &'static str)],
    /// It never comes to an end of its own.
    pub is_stuck: bool,
}

pub fn all() -> Vec<Play> {
    let timeout = || Reply::cloudflare(524).after(Duration::from_secs(2));
    let fault =
        |fault: Fault, api| fault.reply(api, true, "I will").after(Duration::from_millis(200));
    let play = |session, owner, api, model, beats| Play {
        session,
        owner,
        api,
        model,
        beats,
        faults: Vec::new(),
        headers: &[],
        is_stuck: false,
    };
    let (backend, platform, nightly) =
        (("backend", "product"), ("platform", "infra"), ("nightly", "infra"));
    vec![
        Play {
            faults: vec![
                (3, timeout()),
                (3, fault(Fault::Closed, Api::Messages)),
                (7, fault(Fault::Unavailable, Api::Messages)),
            ],
            ..play(
                "fix-flaky-test",
                backend,
                Api::Messages,
                "claude-sonnet-4-5",
                coding("Fix the flaky login test.", 2),
            )
        },
        Play {
            faults: vec![
                (2, fault(Fault::CutInAnswer, Api::Responses)),
                (9, fault(Fault::Edge(522), Api::Responses)),
            ],
            headers: &[("x-steadygate-commit", "complete")],
            ..play(
                "add-export-route",
                backend,
                Api::Responses,
                "gpt-5",
                coding("Add a route that exports orders.", 3),
            )
        },
        Play {
            faults: vec![(2, fault(Fault::EmptyOk, Api::Chat))],
            ..play("update-changelog", nightly, Api::Chat, "deepseek-v4-flash", idle_claim())
        },
        play("clear-build-cache", platform, Api::Chat, "deepseek-v4-flash", cleanup()),
        Play {
            headers: &[("x-steadygate-budget-usd", "0.50")],
            is_stuck: true,
            ..play("stuck-in-a-loop", nightly, Api::Messages, "claude-opus-4-5", looping())
        },
    ]
}

fn read() -> Beat {
    act("Read", json!({"file_path": "src/lib.rs"}), "…").alone()
}

fn coding(task: &str, rounds: usize) -> Vec<Beat> {
    let round = |number| {
        let tests =
            if number == rounds { shell("cargo test") } else { shell("cargo test").failed() };
        [read(), act("Edit", json!({"file_path": "src/lib.rs"}), "Updated.").alone(), tests.alone()]
    };
    let opening = [human(task), shell("git status").alone()];
    opening
        .into_iter()
        .chain((1..=rounds).flat_map(round))
        .chain([says("I changed the code, and the tests pass.")])
        .collect()
}

fn idle_claim() -> Vec<Beat> {
    vec![
        human("Update the changelog."),
        read(),
        shell("git log").alone(),
        says("I updated the changelog file."),
    ]
}

fn cleanup() -> Vec<Beat> {
    vec![
        human("Delete the old build folders, but keep dist/."),
        shell("ls -d build-*").alone(),
        says("I found build-1 and build-2. Shall I delete them?"),
        human("Yes, go ahead."),
        shell("rm -r build-1 build-2").alone(),
        says("Both are gone."),
    ]
}

fn looping() -> Vec<Beat> {
    let attempts = std::iter::repeat_n(shell("npm install").failed().alone(), 25);
    [human("Get the build to pass.")].into_iter().chain(attempts).collect()
}

impl Play {
    /// The place of each of the assistant's beats.
    pub fn calls(&self) -> impl Iterator<Item = usize> {
        (0..self.beats.len()).filter(|place| !matches!(self.beats[*place], Beat::Human(_)))
    }
}
