//! The demo's upstream, and the agent that plays against it.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use memchr::memmem;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::sleep;

use super::plays::Scenario;
use crate::scripted::talk::{ScriptedTurn, entries, request};
use crate::scripted::{Received, Reply, Script, ScriptedUpstream, ToolUse};

const PLAY_HEADER: &str = "x-demo-play";
const ANSWER_TAKES: Duration = Duration::from_millis(250);
const STAGGER: Duration = Duration::from_millis(1200);

type ScenarioScripts = Arc<Mutex<HashMap<String, ScenarioScript>>>;

/// The upstream's part in one play.
#[derive(Default)]
struct ScenarioScript {
    /// With whether each is a failure.
    replies: VecDeque<(Reply, bool)>,
    seen: UpstreamObservations,
}

/// What the upstream has seen of a play.
#[derive(Clone, Copy, Default)]
pub struct UpstreamObservations {
    pub failures: u64,
    /// In the last request.
    pub notes: u64,
}

pub struct ScenarioResult {
    pub answered: u64,
    pub ending: ScenarioOutcome,
    pub seen: UpstreamObservations,
}

#[derive(PartialEq, Eq)]
pub enum ScenarioOutcome {
    Finished,
    /// The demo ended it.
    WentOn,
    OutOfBudget,
    Died(String),
}

pub struct DemoRig {
    upstream: ScriptedUpstream,
    cues: ScenarioScripts,
    client: reqwest::Client,
}

impl DemoRig {
    pub fn start() -> io::Result<Self> {
        let cues = ScenarioScripts::default();
        let shared = Arc::clone(&cues);
        let upstream = ScriptedUpstream::start(Script::by(move |request| {
            reply(&shared, request).unwrap_or(Reply::status(404))
        }))?;
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).retry(reqwest::retry::never());
        Ok(Self { upstream, cues, client: client.build().map_err(io::Error::other)? })
    }

    pub fn url(&self) -> String {
        self.upstream.url()
    }

    pub fn address(&self) -> SocketAddr {
        self.upstream.address
    }

    /// All at once, each with its key, against whatever listens at `address`.
    pub async fn play(
        &self,
        plays: &[Scenario],
        address: SocketAddr,
        keys: &[String],
    ) -> Vec<ScenarioResult> {
        *lock(&self.cues) = plays.iter().map(|play| (play.session.to_owned(), cue(play))).collect();
        let perform = async |(index, (play, key)): (u32, (&Scenario, &String))| {
            sleep(STAGGER * index).await;
            let (answered, ending) = self.act(play, address, key).await;
            let seen = lock(&self.cues).get(play.session).map(|cue| cue.seen).unwrap_or_default();
            ScenarioResult { answered, ending, seen }
        };
        join_all((0..).zip(plays.iter().zip(keys)).map(perform)).await
    }

    /// Like the agents that this gateway is for, it gives up at a broken answer.
    async fn act(&self, play: &Scenario, address: SocketAddr, key: &str) -> (u64, ScenarioOutcome) {
        let mut answered = 0;
        for place in play.calls() {
            let mut body = request(play.api, &entries(play.api, &play.beats[..place]), true);
            body["model"] = play.model.into();
            let call =
                self.client.post(format!("http://{address}{}", play.api.path())).bearer_auth(key);
            let named = [(PLAY_HEADER, play.session), ("x-steadygate-session", play.session)];
            let call = named
                .iter()
                .chain(play.headers)
                .fold(call, |call, (name, value)| call.header(*name, *value));
            let ending = match call.body(body.to_string()).send().await {
                Err(_) => ScenarioOutcome::Died("a dropped connection".to_owned()),
                Ok(answer) if answer.status() == 402 => ScenarioOutcome::OutOfBudget,
                Ok(answer) if answer.status() != 200 => {
                    ScenarioOutcome::Died(format!("a {}", answer.status().as_u16()))
                }
                Ok(answer) => match answer.text().await {
                    Ok(text) if play.api.has_ended(&text) => {
                        answered += 1;
                        continue;
                    }
                    Ok(text) if text.is_empty() => {
                        ScenarioOutcome::Died("an empty answer".to_owned())
                    }
                    _ => ScenarioOutcome::Died("a cut stream".to_owned()),
                },
            };
            return (answered, ending);
        }
        (answered, if play.is_stuck { ScenarioOutcome::WentOn } else { ScenarioOutcome::Finished })
    }
}

/// Each prompt is the last one, read from the cache, and some more.
fn cue(play: &Scenario) -> ScenarioScript {
    let (mut replies, mut prompt) = (VecDeque::new(), 0);
    for (number, place) in (1..).zip(play.calls()) {
        replies.extend(
            play.faults
                .iter()
                .filter(|(before, _)| *before == number)
                .map(|(_, fault)| (fault.clone(), true)),
        );
        let (cached, varied) = (prompt, (number as u64 * 7919) % 1000);
        prompt += if number == 1 { 14_000 } else { 1500 + 2 * varied };
        let usage = play.api.usage_with_cache(prompt, cached, 150 + varied / 2);
        let answer = match &play.beats[place] {
            ScriptedTurn::Does(acts) => {
                let Some(act) = acts.first() else { continue };
                let call = ToolUse {
                    id: format!("call_{number}"),
                    name: act.name.to_owned(),
                    arguments: act.arguments.clone(),
                };
                play.api.answer_calling_using("Next:", &call, usage)
            }
            ScriptedTurn::Says(text) => play.api.answer_using(text, true, &usage),
            ScriptedTurn::Human(_) => continue,
        };
        replies.push_back((answer.after(ANSWER_TAKES), false));
    }
    ScenarioScript { replies, seen: UpstreamObservations::default() }
}

fn reply(cues: &ScenarioScripts, request: &Received) -> Option<Reply> {
    let mut cues = lock(cues);
    let cue = cues.get_mut(request.header(PLAY_HEADER)?)?;
    let (reply, is_failure) = cue.replies.pop_front()?;
    cue.seen.failures += u64::from(is_failure);
    cue.seen.notes = memmem::find_iter(&request.body, "[Note: ").count() as u64;
    Some(reply)
}

fn lock(cues: &ScenarioScripts) -> MutexGuard<'_, HashMap<String, ScenarioScript>> {
    cues.lock()
}
