//! Holds a key to its models: nothing may choose one but the field that is checked.

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use crate::access::Caller;
use crate::gateway::request_facts::RequestFacts;
use crate::gateway::request_url::RequestUrl;
use crate::ledger::Key;
use crate::upstream::SizeClass;
use crate::wire::{ErrorReply, ModelChoices, Path, can_choose_model};

/// Fails if the caller's key may not use the request's model. `None` stands for a body that cannot
/// be read, and so may name any model.
pub fn check_model(request: Option<&RequestFacts>, caller: &Caller) -> Result<(), ErrorReply> {
    let Some(key) = limited_key(caller) else { return Ok(()) };
    let asked_for = match request {
        None => "a body that is not plain JSON, which may name any model".to_owned(),
        Some(request) if request.names_other_models => "a list of models".to_owned(),
        Some(request) if key.allows(&request.model) => return Ok(()),
        Some(request) => format!("the model {:?}", request.model),
    };
    Err(refusal(key, &asked_for))
}

/// Fails if anything else in the request could choose a model that the caller's key may not use.
/// That takes a pass over the body, which only such keys pay for.
pub async fn check_other_choices(
    caller: &Caller,
    url: &RequestUrl,
    headers: &HeaderMap,
    body: &Bytes,
) -> Result<(), ErrorReply> {
    let Some(key) = limited_key(caller) else { return Ok(()) };
    let body = body.clone();
    let choices = SizeClass::of(body.len()).run(move || ModelChoices::of(&body)).await?;

    let query = url.query.as_deref().unwrap_or_default();
    let parameter =
        url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| can_choose_model(name));
    let header = headers.keys().find(|name| can_choose_model(name.as_str()));
    let open_choice = choices
        .open_field
        .or_else(|| parameter.map(|(name, _)| format!("the parameter {name:?}")))
        .or_else(|| header.map(|name| format!("the header {name}")));
    if let Some(choice) = open_choice {
        return Err(refusal(key, &format!("{choice}, which may choose any model")));
    }

    match choices.of_tools.iter().find(|model| !key.allows(model)) {
        Some(model) => Err(refusal(key, &format!("the model {model:?} in a tool"))),
        None => Ok(()),
    }
}

/// Fails if the caller's key is limited, and a form has a `field` that could choose a model.
pub fn check_open_field(field: Option<&str>, caller: &Caller) -> Result<(), ErrorReply> {
    match limited_key(caller).zip(field) {
        Some((key, field)) => {
            Err(refusal(key, &format!("the field {field:?}, which may choose any model")))
        }
        None => Ok(()),
    }
}

/// For a route that is not understood and may run a model. Fails if the caller's key is limited, and
/// the model may come from elsewhere than the body's `model`: from the path, or from a batch's file.
pub fn check_unknown_route(
    path: &str,
    names_model: bool,
    caller: &Caller,
) -> Result<(), ErrorReply> {
    let is_open = !names_model || Path::new(path).segments().any(can_choose_model);
    match limited_key(caller).filter(|_| is_open) {
        Some(key) => Err(refusal(key, "this route, which may run any model")),
        None => Ok(()),
    }
}

pub(super) fn limited_key(caller: &Caller) -> Option<&Key> {
    caller.key().filter(|key| !key.models.is_empty())
}

fn refusal(key: &Key, asked_for: &str) -> ErrorReply {
    let message = format!(
        "key {name} may not use {asked_for}, only one of: {}. `steadygate keys update {name} --models` changes that.",
        key.models.join(", "),
        name = key.name
    );
    ErrorReply::new(StatusCode::FORBIDDEN, "model_not_allowed", message)
}
