//! What may go upstream at all, and what may go to an upstream with its own key.

use http::header::UPGRADE;
use http::{HeaderMap, StatusCode};

use super::Gateway;
use super::reading::RequestFacts;
use super::route::Route;
use crate::access::Caller;
use crate::ledger::Session;
use crate::upstream::{Needs, Plan};
use crate::wire::{Dialect, ErrorReply};

/// Escaped and below an upstream's base, it must still fit in the 64 KiB that a URL can hold.
const MAX_URL_LEN: usize = 16 << 10;

/// What a request's body means for where it may go.
#[derive(Debug, Default)]
pub struct Clearance {
    unfit_for_own_key: Option<&'static str>,
    continues_at: Option<String>,
}

impl Gateway {
    /// Who is calling, if what they send may go upstream at all.
    pub(super) async fn admit(
        &self,
        headers: &mut HeaderMap,
        route: &Route,
    ) -> Result<Caller, ErrorReply> {
        if headers.get(UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
            // On this status agents fall back to HTTP at once.
            let message = "WebSockets are not served. Send the call over HTTP.";
            return Err(ErrorReply::new(
                StatusCode::UPGRADE_REQUIRED,
                "websocket_unsupported",
                message,
            ));
        }
        if route.path.len() + route.query.as_deref().map_or(0, str::len) > MAX_URL_LEN {
            let message =
                format!("the URL is over the limit of {MAX_URL_LEN} bytes. Send a shorter one.");
            return Err(ErrorReply::new(StatusCode::URI_TOO_LONG, "url_too_long", message));
        }
        let pass = self.run.as_ref().and_then(|run| run.read_pass(route));
        let mut caller =
            self.access.authenticate(headers, route.query.as_deref(), pass.is_some()).await?;
        caller.detour = pass.and_then(|pass| pass.detour);
        if let Some(upstream) = self.upstreams.default_upstream().filter(|_| caller.has_makers_key)
        {
            let message = format!(
                "this is an Anthropic or OpenAI key, and the default upstream, {}, is neither, so it \
                was not sent. Start the gateway with --upstream https://api.anthropic.com or \
                --upstream https://api.openai.com.",
                upstream.settings.url
            );
            return Err(ErrorReply::new(StatusCode::BAD_REQUEST, "upstream_not_chosen", message));
        }
        if self.upstreams.have_own_key() && route.has_dot_segment() {
            let message =
                "a path may hold no `.` or `..` segment while an upstream has its own key.";
            return Err(ErrorReply::new(
                StatusCode::BAD_REQUEST,
                "not_allowed_with_upstream_key",
                message,
            ));
        }
        Ok(caller)
    }

    pub(super) async fn clear(
        &self,
        request: &RequestFacts,
        caller: &Caller,
    ) -> Result<Clearance, ErrorReply> {
        check_model(Some(request), caller)?;
        let mut clearance = Clearance::default();
        if self.upstreams.have_own_key() {
            clearance.unfit_for_own_key = request.unfit_for_own_key;
        } else if !self.upstreams.are_several() {
            return Ok(clearance);
        }
        if let Some(id) = &request.previous_response_id {
            let upstream = self.ledger.lookups.upstream_of_response(&caller.owner, id).await;
            clearance.continues_at = upstream.map_err(|_| cannot_check_response())?;
            if clearance.continues_at.is_none() {
                let unknown = "a `previous_response_id` that this gateway did not give you";
                clearance.unfit_for_own_key.get_or_insert(unknown);
            }
        }
        Ok(clearance)
    }

    /// A session stays on the upstream that last answered it, on whichever node.
    pub(super) async fn plan(
        &self,
        needs: Needs<'_>,
        session: &Session,
    ) -> Result<Plan, ErrorReply> {
        let home = if self.upstreams.are_several() {
            self.ledger.lookups.last_upstream(session).await
        } else {
            None
        };
        self.upstreams.plan(Needs {
            session: Some(&session.id),
            home_in_fleet: home.as_ref(),
            ..needs
        })
    }
}

impl Clearance {
    pub fn needs<'a>(&'a self, caller: &'a Caller, request: &'a RequestFacts) -> Needs<'a> {
        Needs {
            model: Some(&request.model),
            runs_model: true,
            dialect_is_guess: false,
            continues_at: self.continues_at.as_deref(),
            unfit_for_own_key: self.unfit_for_own_key,
            ..needs_of(caller, request.endpoint.dialect)
        }
    }
}

fn cannot_check_response() -> ErrorReply {
    let message =
        "the store cannot be read, so `previous_response_id` cannot be checked. Try again.";
    ErrorReply::passing(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", message)
}

/// `None` stands for a body that cannot be read, and so may name any model.
pub fn check_model(request: Option<&RequestFacts>, caller: &Caller) -> Result<(), ErrorReply> {
    let Some(key) = caller.key().filter(|key| !key.models.is_empty()) else { return Ok(()) };
    let asked_for = match request {
        None => "a body that is not plain JSON, which may name any model".to_owned(),
        Some(request) if request.names_other_models => "a list of models".to_owned(),
        Some(request) if key.allows(&request.model) => return Ok(()),
        Some(request) => format!("the model {:?}", request.model),
    };
    let message = format!(
        "key {name} may not use {asked_for}, only one of: {}. `steadygate keys update {name} --models` changes that.",
        key.models.join(", "),
        name = key.name
    );
    Err(ErrorReply::new(StatusCode::FORBIDDEN, "model_not_allowed", message))
}

/// The needs of a call that any upstream may take.
pub fn needs_of<'a>(caller: &'a Caller, dialect: &'a dyn Dialect) -> Needs<'a> {
    Needs {
        owner: &caller.owner,
        credential_hash: caller.credential_hash,
        model: None,
        runs_model: false,
        dialect,
        dialect_is_guess: true,
        session: None,
        home_in_fleet: None,
        continues_at: None,
        detour: caller.detour,
        unfit_for_own_key: None,
    }
}
