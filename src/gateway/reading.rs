//! Reads all that a call needs from its body in one job, whose result borrows nothing.

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderMap;

use super::workers::SizeClass;
use super::{Gateway, intake};
use crate::access::Caller;
use crate::agents::{self, Dialogue, SessionIds};
use crate::evidence::{Finding, Run, Work};
use crate::rules::{Mode, Notes, Wishes};
use crate::sessions::Claim;
use crate::wire::{Demand, Endpoint, ErrorReply, Payload, Request, Voice};

/// What a request says outside its conversation, for admitting and metering it.
#[derive(Debug)]
pub struct RequestFacts {
    pub endpoint: &'static Endpoint,
    /// Empty if the request names none.
    pub model: String,
    pub names_other_models: bool,
    pub streamed: bool,
    pub previous_response_id: Option<String>,
    /// Looked for only where an upstream has its own key, since that takes another pass.
    pub unfit_for_own_key: Option<&'static str>,
}

/// A call's body, read.
pub struct Reading {
    pub request: RequestFacts,
    pub demand: Demand,
    pub payload: Payload,
    pub voice: Voice,
    pub claim: Claim,
    /// Without their edits, which are in the payload.
    pub notes: Notes,
    pub calls: Vec<Work>,
    pub findings: Vec<Finding>,
    /// The run that the answer may end.
    pub open_run: Option<Run>,
}

impl RequestFacts {
    /// For a route that is not understood.
    pub fn unmetered(path: &str, model: String) -> Self {
        Self {
            endpoint: Endpoint::unmetered_at(path),
            model,
            names_other_models: false,
            streamed: false,
            previous_response_id: None,
            unfit_for_own_key: None,
        }
    }

    fn of(request: &Request<'_>, have_own_key: bool) -> Self {
        Self {
            endpoint: request.endpoint,
            model: request.model.clone(),
            names_other_models: request.names_other_models(),
            streamed: request.streamed,
            previous_response_id: request.previous_response_id(),
            unfit_for_own_key: have_own_key.then(|| request.unfit_for_shared_key()).flatten(),
        }
    }
}

impl Gateway {
    /// `named` is the session that the client has named.
    pub(super) async fn read_call(
        self: &Arc<Self>,
        (endpoint, model_in_path): (&'static Endpoint, Option<String>),
        body: Bytes,
        headers: &HeaderMap,
        caller: &Caller,
        named: Option<Claim>,
        mut wishes: Wishes,
    ) -> Result<Reading, ErrorReply> {
        let (gateway, size) = (Arc::clone(self), SizeClass::of(body.len()));
        let (agent, session_ids) = (agents::recognise(headers), SessionIds::in_headers(headers));
        let credential_hash = caller.credential_hash;
        if !endpoint.takes_notes {
            wishes.ceiling = Mode::Off;
        }
        let read = move || {
            let mut request =
                Request::parse(endpoint, &body).map_err(|cause| intake::malformed(&cause))?;
            model_in_path.inspect(|model| request.set_model(model));
            let turns = &request.history.turns;
            let dialogue = Dialogue::read(&request.history, agent);
            let claim = named
                .or_else(|| Claim::of_agent(session_ids.or_in_body(&request)))
                .unwrap_or_else(|| Claim::of_history(&credential_hash, &request, &dialogue));
            let (verdicts, evidence) =
                gateway.rules.read(&dialogue, &wishes, Some(&gateway.shortcuts));
            let mut notes = Notes::of(&verdicts, &dialogue);
            Ok(Reading {
                request: RequestFacts::of(&request, gateway.upstreams.have_own_key()),
                demand: request.demand(),
                payload: Payload::new(&body, &request, std::mem::take(&mut notes.edits)),
                voice: Voice { dialect: endpoint.dialect, quirks: agents::quirks(agent, turns) },
                claim,
                notes,
                findings: evidence.findings().collect(),
                calls: evidence.calls,
                open_run: evidence.open_run.filter(|_| endpoint.takes_notes),
            })
        };
        size.run(read).await?
    }

    /// For a body that is only passed on. `None` unless it is a JSON object.
    pub(super) async fn read_forwarded(
        &self,
        counter: Option<&'static Endpoint>,
        body: Bytes,
    ) -> Result<Option<(RequestFacts, Payload)>, ErrorReply> {
        let size = SizeClass::of(body.len());
        let checks_keys = counter.is_some() && self.upstreams.have_own_key();
        let read = move || {
            let request = Request::parse(counter.unwrap_or(Endpoint::UNKNOWN), &body).ok()?;
            let payload = Payload::new(&body, &request, Vec::new());
            Some((RequestFacts::of(&request, checks_keys), payload))
        };
        size.run(read).await
    }
}
