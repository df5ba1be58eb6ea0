//! The demo's scripted agent runs, and the upstream failures that each one meets.

use std::time::Duration;

use serde_json::json;

use crate::scripted::talk::{ScriptedTurn, human, says, shell, tool_call};
use crate::scripted::{Api, Reply, ScriptedFault};

/// One scripted agent run: its conversation, and the failures injected into it.
pub struct Scenario {
    pub session: &'static str,
    /// A key's name, and its team.
    pub owner: (&'static str, &'static str),
    pub api: Api,
    pub model: &'static str,
    /// The conversation. Each assistant turn is one call.
    pub turns: Vec<ScriptedTurn>,
    /// Failures, each sent before the answer to the call with that number, counted from 1.
    pub faults: Vec<(usize, Reply)>,
    pub headers: &'static [(&'static str, &'static str)],
    /// Whether the agent loops, and never finishes by itself.
    pub is_stuck: bool,
}

pub fn all() -> Vec<Scenario> {
    let timeout = || Reply::cloudflare(524).after(Duration::from_secs(2));
    let fault = |fault: ScriptedFault, api| {
        fault.reply(api, true, "I will").after(Duration::from_millis(200))
    };
    let scenario = |session, owner, api, model, turns| Scenario {
        session,
        owner,
        api,
        model,
        turns,
        faults: Vec::new(),
        headers: &[],
        is_stuck: false,
    };

    let backend = ("backend", "product");
    let platform = ("platform", "infra");
    let nightly = ("nightly", "infra");

    vec![
        Scenario {
            faults: vec![
                (3, timeout()),
                (3, fault(ScriptedFault::Closed, Api::Messages)),
                (7, fault(ScriptedFault::Unavailable, Api::Messages)),
            ],
            ..scenario(
                "fix-flaky-test",
                backend,
                Api::Messages,
                "claude-sonnet-4-5",
                coding("Fix the flaky login test.", 2),
            )
        },
        Scenario {
            faults: vec![
                (2, fault(ScriptedFault::CutInAnswer, Api::Responses)),
                (9, fault(ScriptedFault::Edge(522), Api::Responses)),
            ],
            headers: &[("x-steadygate-commit", "complete")],
            ..scenario(
                "add-export-route",
                backend,
                Api::Responses,
                "gpt-5",
                coding("Add a route that exports orders.", 3),
            )
        },
        Scenario {
            faults: vec![(2, fault(ScriptedFault::EmptyOk, Api::Chat))],
            ..scenario("update-changelog", nightly, Api::Chat, "deepseek-v4-flash", idle_claim())
        },
        scenario("clear-build-cache", platform, Api::Chat, "deepseek-v4-flash", cleanup()),
        Scenario {
            headers: &[("x-steadygate-budget-usd", "0.50")],
            is_stuck: true,
            ..scenario("stuck-in-a-loop", nightly, Api::Messages, "claude-opus-4-5", looping())
        },
    ]
}

fn read() -> ScriptedTurn {
    tool_call("Read", json!({"file_path": "src/lib.rs"}), "…").alone()
}

fn coding(task: &str, rounds: usize) -> Vec<ScriptedTurn> {
    let round = |number| {
        let tests =
            if number == rounds { shell("cargo test") } else { shell("cargo test").failed() };
        [
            read(),
            tool_call("Edit", json!({"file_path": "src/lib.rs"}), "Updated.").alone(),
            tests.alone(),
        ]
    };
    let opening = [human(task), shell("git status").alone()];
    opening
        .into_iter()
        .chain((1..=rounds).flat_map(round))
        .chain([says("I changed the code, and the tests pass.")])
        .collect()
}

fn idle_claim() -> Vec<ScriptedTurn> {
    vec![
        human("Update the changelog."),
        read(),
        shell("git log").alone(),
        says("I updated the changelog file."),
    ]
}

fn cleanup() -> Vec<ScriptedTurn> {
    vec![
        human("Delete the old build folders, but keep dist/."),
        shell("ls -d build-*").alone(),
        says("I found build-1 and build-2. Shall I delete them?"),
        human("Yes, go ahead."),
        shell("rm -r build-1 build-2").alone(),
        says("Both are gone."),
    ]
}

fn looping() -> Vec<ScriptedTurn> {
    let attempts = std::iter::repeat_n(shell("npm install").failed().alone(), 25);
    [human("Get the build to pass.")].into_iter().chain(attempts).collect()
}

impl Scenario {
    /// The indexes of the assistant's turns.
    pub fn calls(&self) -> impl Iterator<Item = usize> {
        (0..self.turns.len()).filter(|index| !matches!(self.turns[*index], ScriptedTurn::Human(_)))
    }
}
