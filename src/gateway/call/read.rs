//! The phase that parses a call's buffered body and runs the rules, in one job whose result borrows nothing.

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderMap;

use super::buffering;
use super::options::CallOptions;
use crate::access::Caller;
use crate::agents::{self, Dialogue, SessionIds};
use crate::evidence::{Finding, RunEvidence, ToolCallEvidence};
use crate::gateway::request_facts::RequestFacts;
use crate::ledger::Session;
use crate::rules::{Notes, RuleMode, Rules, TriggerCache};
use crate::sessions::{self, PromptHashes, SessionClaim};
use crate::upstream::SizeClass;
use crate::wire::{
    ClientProtocol, Endpoint, ErrorReply, NonstandardPath, Payload, Request, RequestedUsage,
};

/// Parses request bodies, and applies one set of rules to them.
#[derive(Debug)]
pub struct RequestReader {
    pub rules: Rules,
    trigger_cache: TriggerCache,
    /// Some upstream has a key of its own, which not every request may spend.
    has_own_key: bool,
}

/// Where a body was sent, and with which headers.
#[derive(Clone, Copy)]
pub struct RequestSource<'a> {
    pub endpoint: &'static Endpoint,
    pub spelling: Option<&'a NonstandardPath>,
    pub headers: &'a HeaderMap,
}

/// All that a call needs from its body.
pub struct ParsedRequest {
    pub facts: RequestFacts,
    pub requested_usage: RequestedUsage,
    /// The body as it goes upstream, once it has its notes.
    pub payload: Payload,
    pub client: ClientProtocol,
    pub notes: Notes,
    pub prompt: Option<PromptHashes>,
    /// How often its last tool calls have been made, if that is too often to go on.
    pub stopped_loop: Option<usize>,
    pub tool_calls: Vec<ToolCallEvidence>,
    pub findings: Vec<Finding>,
    /// Evidence from the agent's turns since the user's last prompt, which this answer may end.
    pub open_run: Option<RunEvidence>,
}

impl ParsedRequest {
    /// Puts the notes into the payload, but for those that a holdout withholds from `session`.
    pub fn annotate(&mut self, rules: &Rules, session: &Session) {
        let is_withheld = |rule: &str| rules.withholds(rule, sessions::holdout_unit(session));
        self.payload.set_notes(self.notes.take_edits(is_withheld));
    }
}

impl RequestReader {
    pub fn new(rules: Rules, has_own_key: bool) -> Self {
        Self { trigger_cache: TriggerCache::new(), rules, has_own_key }
    }

    /// Also gives what the request says of its session.
    pub async fn read(
        self: &Arc<Self>,
        RequestSource { endpoint, spelling, headers }: RequestSource<'_>,
        body: Bytes,
        caller: &Caller,
        options: &CallOptions,
    ) -> Result<(ParsedRequest, SessionClaim), ErrorReply> {
        // A large body is read on another thread, so the job owns all that it uses.
        let reader = Arc::clone(self);
        let size = SizeClass::of(body.len());
        let model_in_path = spelling.and_then(|it| it.model.clone());
        let agent = agents::recognise(headers);
        let session_ids = SessionIds::in_headers(headers);
        let named_session = SessionClaim::named(options.session.clone());
        let credential_hash = caller.credential_hash;
        let mut rule_options = options.rules.clone();
        if !endpoint.takes_notes {
            rule_options.max_mode = RuleMode::Off;
        }

        let job = move || {
            let mut request =
                Request::parse(endpoint, &body).map_err(|cause| buffering::malformed(&cause))?;
            model_in_path.inspect(|model| request.set_model(model));
            let dialogue = Dialogue::read(&request.history, agent);

            let prompt = PromptHashes::of(&request, &dialogue, session_ids.thread.as_deref());
            let claim = named_session
                .or_else(|| SessionClaim::of_agent(session_ids.or_in_body(&request)))
                .unwrap_or_else(|| SessionClaim::of_history(&credential_hash, &request, &dialogue));

            let (verdicts, evidence) =
                reader.rules.evaluate(&dialogue, &rule_options, Some(&reader.trigger_cache));
            let notes = Notes::of(&verdicts, &dialogue);
            // A summary is a way out of a loop.
            let goes_on = endpoint.takes_notes && !dialogue.is_side_call;
            let stopped_loop = reader.rules.stopped_loop(&evidence).filter(|_| goes_on);
            let quirks = agents::quirks(agent, &request.history.turns);

            let parsed = ParsedRequest {
                facts: RequestFacts {
                    is_side_call: dialogue.is_side_call,
                    ..RequestFacts::of(&request, reader.has_own_key)
                },
                requested_usage: request.requested_usage(),
                payload: Payload::new(&body, &request, Vec::new()),
                client: ClientProtocol { dialect: endpoint.dialect, quirks },
                notes,
                prompt,
                stopped_loop,
                findings: evidence.findings().collect(),
                tool_calls: evidence.calls,
                open_run: evidence.open_run.filter(|_| endpoint.takes_notes),
            };
            Ok((parsed, claim))
        };
        size.run(job).await?
    }
}
