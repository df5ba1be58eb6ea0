//! The demo's simulated upstream, and the scripted agent that calls it.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use memchr::memmem;
use parking_lot::Mutex;
use tokio::time::sleep;

use super::scenarios::Scenario;
use crate::scripted::talk::{ScriptedTurn, entries, request};
use crate::scripted::{Received, Reply, Script, ScriptedUpstream, ToolUse};

const SCENARIO_HEADER: &str = "x-demo-play";
const ANSWER_DELAY: Duration = Duration::from_millis(250);
const STAGGER: Duration = Duration::from_millis(1200);

/// The upstream's scripts, by the scenario's session.
type ScenarioScripts = Arc<Mutex<HashMap<String, ScenarioScript>>>;

/// The replies that the upstream has left to send in one scenario.
#[derive(Default)]
struct ScenarioScript {
    /// Each reply, and whether it is a failure.
    replies: VecDeque<(Reply, bool)>,
    observed: UpstreamObservations,
}

/// What the upstream has counted during one scenario.
#[derive(Clone, Copy, Default)]
pub struct UpstreamObservations {
    pub failures: u64,
    /// The steering notes in the last request.
    pub notes: u64,
}

/// The result of running one scenario.
pub struct ScenarioResult {
    pub answered: u64,
    pub outcome: ScenarioOutcome,
    pub observed: UpstreamObservations,
}

/// How a scenario's agent ended.
#[derive(PartialEq, Eq)]
pub enum ScenarioOutcome {
    Finished,
    /// The agent was still looping when its script ran out.
    StillRunning,
    OutOfBudget,
    Failed(String),
}

/// The simulated upstream, and the HTTP client that stands in for the agents.
pub struct DemoRig {
    upstream: ScriptedUpstream,
    scripts: ScenarioScripts,
    client: reqwest::Client,
}

impl DemoRig {
    pub fn start() -> io::Result<Self> {
        let scripts = ScenarioScripts::default();
        let shared = Arc::clone(&scripts);
        let upstream = ScriptedUpstream::start(Script::by(move |request| {
            reply(&shared, request).unwrap_or(Reply::status(404))
        }))?;

        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).retry(reqwest::retry::never());
        Ok(Self { upstream, scripts, client: client.build().map_err(io::Error::other)? })
    }

    pub fn url(&self) -> String {
        self.upstream.url()
    }

    pub fn address(&self) -> SocketAddr {
        self.upstream.address
    }

    /// Runs the scenarios concurrently, each with its key, against the server at `address`.
    pub async fn run_all(
        &self,
        scenarios: &[Scenario],
        address: SocketAddr,
        keys: &[String],
    ) -> Vec<ScenarioResult> {
        *self.scripts.lock() = scenarios
            .iter()
            .map(|scenario| (scenario.session.to_owned(), script_for(scenario)))
            .collect();

        let run_one = async |(index, (scenario, key)): (u32, (&Scenario, &String))| {
            sleep(STAGGER * index).await;
            let (answered, outcome) = self.run_agent(scenario, address, key).await;
            let observed = self
                .scripts
                .lock()
                .get(scenario.session)
                .map(|script| script.observed)
                .unwrap_or_default();
            ScenarioResult { answered, outcome, observed }
        };
        join_all((0..).zip(scenarios.iter().zip(keys)).map(run_one)).await
    }

    /// Makes one scenario's calls, and returns how many were answered and how it ended. Like the
    /// agents that this gateway is for, it gives up at the first broken answer.
    async fn run_agent(
        &self,
        scenario: &Scenario,
        address: SocketAddr,
        key: &str,
    ) -> (u64, ScenarioOutcome) {
        let mut answered = 0;
        for index in scenario.calls() {
            let mut body =
                request(scenario.api, &entries(scenario.api, &scenario.turns[..index]), true);
            body["model"] = scenario.model.into();
            let url = format!("http://{address}{}", scenario.api.path());
            let mut call = self.client.post(url).bearer_auth(key);
            let session_headers =
                [(SCENARIO_HEADER, scenario.session), ("x-steadygate-session", scenario.session)];
            for (name, value) in session_headers.iter().chain(scenario.headers) {
                call = call.header(*name, *value);
            }

            let outcome = match call.body(body.to_string()).send().await {
                Err(_) => ScenarioOutcome::Failed("a dropped connection".to_owned()),
                Ok(answer) if answer.status() == 402 => ScenarioOutcome::OutOfBudget,
                Ok(answer) if answer.status() != 200 => {
                    ScenarioOutcome::Failed(format!("a {}", answer.status().as_u16()))
                }
                Ok(answer) => match answer.text().await {
                    Ok(text) if scenario.api.has_ended(&text) => {
                        answered += 1;
                        continue;
                    }
                    Ok(text) if text.is_empty() => {
                        ScenarioOutcome::Failed("an empty answer".to_owned())
                    }
                    _ => ScenarioOutcome::Failed("a cut stream".to_owned()),
                },
            };
            return (answered, outcome);
        }

        (
            answered,
            if scenario.is_stuck {
                ScenarioOutcome::StillRunning
            } else {
                ScenarioOutcome::Finished
            },
        )
    }
}

/// Builds a scenario's replies. Each prompt is the previous one, read from the cache, plus some new
/// tokens.
fn script_for(scenario: &Scenario) -> ScenarioScript {
    let mut replies = VecDeque::new();
    let mut prompt = 0;
    for (number, index) in (1..).zip(scenario.calls()) {
        let faults = scenario.faults.iter().filter(|(before, _)| *before == number);
        replies.extend(faults.map(|(_, fault)| (fault.clone(), true)));

        let cached = prompt;
        let jitter = (number as u64 * 7919) % 1000;
        prompt += if number == 1 { 14_000 } else { 1500 + 2 * jitter };
        let usage = scenario.api.usage_with_cache(prompt, cached, 150 + jitter / 2);

        let answer = match &scenario.turns[index] {
            ScriptedTurn::Does(tool_calls) => {
                let Some(tool_call) = tool_calls.first() else { continue };
                let call = ToolUse {
                    id: format!("call_{number}"),
                    name: tool_call.name.to_owned(),
                    arguments: tool_call.arguments.clone(),
                };
                scenario.api.answer_calling_using("Next:", &call, usage)
            }
            ScriptedTurn::Says(text) => scenario.api.answer_using(text, true, &usage),
            ScriptedTurn::Human(_) => continue,
        };
        replies.push_back((answer.after(ANSWER_DELAY), false));
    }

    ScenarioScript { replies, observed: UpstreamObservations::default() }
}

fn reply(scripts: &ScenarioScripts, request: &Received) -> Option<Reply> {
    let mut scripts = scripts.lock();
    let script = scripts.get_mut(request.header(SCENARIO_HEADER)?)?;
    let (reply, is_failure) = script.replies.pop_front()?;
    script.observed.failures += u64::from(is_failure);
    script.observed.notes = memmem::find_iter(&request.body, "[Note: ").count() as u64;
    Some(reply)
}
