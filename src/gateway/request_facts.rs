//! What a request says outside its conversation.

use crate::wire::{Endpoint, MediaRequest, Request};

/// The fields of a request that routing and metering need, apart from its conversation.
#[derive(Debug)]
pub struct RequestFacts {
    pub endpoint: &'static Endpoint,
    /// Empty if the request names none.
    pub model: String,
    /// What the request names, if `--model` has replaced that.
    pub replaced_model: Option<String>,
    pub names_other_models: bool,
    pub streamed: bool,
    pub is_side_call: bool,
    pub previous_response_id: Option<String>,
    /// What in the request bars it from an upstream's own key. Looked for only where an upstream
    /// has one, since that takes another pass.
    pub unfit_for_own_key: Option<&'static str>,
}

impl RequestFacts {
    /// For a route that is not understood.
    pub fn unmetered(path: &str, model: String) -> Self {
        Self::with_model(Endpoint::unmetered_at(path), model)
    }

    pub fn of_media(request: &MediaRequest) -> Self {
        Self {
            streamed: request.streamed,
            names_other_models: request.names_other_models(),
            ..Self::with_model(&request.route.endpoint, request.model.clone())
        }
    }

    fn with_model(endpoint: &'static Endpoint, model: String) -> Self {
        Self {
            endpoint,
            model,
            replaced_model: None,
            names_other_models: false,
            streamed: false,
            is_side_call: false,
            previous_response_id: None,
            unfit_for_own_key: None,
        }
    }

    /// From here on the call is for `only_model`. Embeddings keep theirs, which no other could replace.
    pub fn replace_model(&mut self, only_model: Option<&str>) {
        if let Some(model) =
            only_model.filter(|_| self.endpoint.generates && !self.model.is_empty())
        {
            self.replaced_model = Some(std::mem::replace(&mut self.model, model.to_owned()));
        }
    }

    pub fn of(request: &Request<'_>, have_own_key: bool) -> Self {
        Self {
            endpoint: request.endpoint,
            model: request.model.clone(),
            replaced_model: None,
            names_other_models: request.names_other_models(),
            streamed: request.streamed,
            is_side_call: false,
            previous_response_id: request.previous_response_id(),
            unfit_for_own_key: have_own_key.then(|| request.unfit_for_shared_key()).flatten(),
        }
    }
}
