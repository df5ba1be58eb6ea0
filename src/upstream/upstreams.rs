//! All the upstreams under one configuration, as the rest of the gateway uses them.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::Stream;
use serde_json::Value;

use super::answer::Answer;
use super::buffers::Buffers;
use super::calls::forward::{self, ForwardedRequest};
use super::calls::media::{self, MediaAnswer, MediaCall};
use super::calls::metered::{self, Call};
use super::calls::models;
use super::calls::price_list::{self, PriceListError, PriceListRequest};
use super::client::Client;
use super::health::UpstreamStatus;
use super::retry::{AttemptObserver, RepeatedRequests, Unanswered};
use super::routing::{Router, RoutingNeeds, RoutingPlan, SetupError, Upstream};
use super::settings::{
    ChosenBy, Limits, ModelMap, ModelSettings, RetrySettings, Timeouts, UpstreamSettings,
};
use super::transport::{Body, Connector, ResponseHead};
use crate::alerts::Alerts;
use crate::ledger::Ledger;
use crate::wire::{Dialect, ErrorReply};

/// All the upstreams of one configuration: routes calls to them, and runs the calls' attempts.
#[derive(Debug)]
pub struct Upstreams {
    pub timeouts: Timeouts,
    pub limits: Limits,
    pub buffers: Buffers,
    /// The model as which every call that generates is sent, if `--model` names one.
    pub only_model: Option<String>,
    models: ModelMap<ModelSettings>,
    router: Router,
    client: Arc<Client>,
}

/// The tables of the configuration that concern upstreams.
#[derive(Clone, Copy, Debug)]
pub struct UpstreamsConfig<'a> {
    pub upstreams: &'a [UpstreamSettings],
    pub models: &'a ModelMap<ModelSettings>,
    pub only_model: Option<&'a str>,
    pub retry: &'a RetrySettings,
    pub timeouts: Timeouts,
    pub limits: Limits,
}

/// What a first call by hand should name, so that it works at these upstreams.
#[derive(Clone, Debug)]
pub struct ExampleCall {
    /// `None` if only the upstream's own list can tell.
    pub model: Option<String>,
    /// The variable in which a user most likely has the key.
    pub key_variable: &'static str,
}

impl Upstreams {
    /// `answered` holds the addresses that have ever answered.
    pub fn new(
        settings: UpstreamsConfig<'_>,
        answered: &HashSet<String>,
        alerts: &Alerts,
        ledger: &Ledger,
    ) -> Result<Self, SetupError> {
        let UpstreamsConfig { upstreams, models, only_model, retry, timeouts, limits } = settings;
        let all = upstreams.iter().map(|settings| Upstream::new(settings, alerts).map(Arc::new));
        let router = Router::new(all.collect::<Result<_, _>>()?);

        for upstream in &router.upstreams {
            if answered.contains(upstream.settings.url.origin()) {
                upstream.health.note_answer();
            }
        }

        // An agent may never speak the dialect of its HTTPS upstream.
        let needs_roots = upstreams.iter().any(|it| it.url.is_https() && !it.choice.is_agents());
        let connector = Connector::new(timeouts.connect.0, needs_roots);
        let buffers = Buffers::new(limits.buffered);
        let client = Client {
            connector: connector.map_err(|cause| SetupError::Https(cause.to_string()))?,
            retry: retry.clone(),
            timeouts,
            limits,
            buffers: buffers.clone(),
            repeats: RepeatedRequests::new().into(),
            ledger: ledger.clone(),
        };
        Ok(Self {
            timeouts,
            limits,
            buffers,
            only_model: only_model.map(str::to_owned),
            models: models.clone(),
            router,
            client: Arc::new(client),
        })
    }

    /// After a reload: keeps sessions where they are, and what is known of each upstream that is
    /// unchanged.
    pub fn inherit_from(&mut self, earlier: &Self) {
        self.router.inherit_from(&earlier.router);
        self.buffers.inherit_from(&earlier.buffers);

        let client = Arc::make_mut(&mut self.client);
        client.buffers = self.buffers.clone();
        client.repeats = Arc::clone(&earlier.client.repeats);
    }

    pub fn plan(&self, needs: RoutingNeeds<'_>) -> Result<RoutingPlan, ErrorReply> {
        self.router.plan(needs)
    }

    /// The other models to try, in order, while `model` is down.
    pub fn fallbacks_of<'u>(&'u self, model: &'u str) -> impl Iterator<Item = &'u str> {
        let listed = self.models.get(model).into_iter().flat_map(|it| &it.fallbacks);
        listed.map(String::as_str).filter(move |other| *other != model)
    }

    /// For a call that may mean something to one upstream alone, such as the fetch of a file.
    pub fn plan_for_one(&self, needs: RoutingNeeds<'_>) -> Result<RoutingPlan, ErrorReply> {
        self.router.plan_for_one(needs)
    }

    /// Runs a metered call's attempts, until one commits or the policy gives up.
    ///
    /// Dropping the future, as happens when the client leaves, closes the attempt and starts no other.
    pub fn call(
        &self,
        call: Call,
        plan: RoutingPlan,
        observer: &impl AttemptObserver,
    ) -> impl Future<Output = Result<(ResponseHead, Answer), Unanswered>> {
        metered::send_with_retries(&self.client, &self.router, call, plan, observer)
    }

    /// Passes on a request for a route that the gateway does not understand.
    ///
    /// Nothing is known of what such a call does, so it is repeated only if it is a GET or cannot
    /// have arrived.
    pub async fn forward(
        &self,
        request: &ForwardedRequest<'_>,
        plan: RoutingPlan,
        observer: &impl AttemptObserver,
    ) -> Result<(ResponseHead, Body), Unanswered> {
        forward::run(&self.client, &self.client.retry, request, &plan, observer).await
    }

    /// Runs the attempts of a call to a media route, until one commits or the policy gives up.
    pub async fn call_media(
        &self,
        call: &MediaCall<'_>,
        plan: RoutingPlan,
        observer: &impl AttemptObserver,
    ) -> Result<MediaAnswer, Unanswered> {
        media::run(&self.client, call, plan, observer).await
    }

    pub fn stream_body(&self, body: Body) -> impl Stream<Item = io::Result<Bytes>> + use<> {
        forward::pass_on(body, self.timeouts.idle.0)
    }

    pub async fn list_models(
        &self,
        request: &mut ForwardedRequest<'_>,
        needs: RoutingNeeds<'_>,
        is_allowed: impl Fn(&str) -> bool,
        observer: &impl AttemptObserver,
    ) -> Result<Value, Unanswered> {
        let plans = self.router.plans_for_each(needs);
        models::list(&self.client, request, &plans, is_allowed, observer).await
    }

    pub async fn price_list(&self, request: &PriceListRequest) -> Result<Bytes, PriceListError> {
        price_list::fetch(&self.client, request).await
    }

    pub fn statuses(&self) -> Vec<UpstreamStatus> {
        self.iter().map(|upstream| upstream.health.status()).collect()
    }

    pub fn example_call(&self) -> ExampleCall {
        let first = self.iter().next().map(|upstream| &upstream.settings);
        let is_at = |maker| first.is_some_and(|it| it.url.belongs_to(maker));
        let (usual_model, key_variable) = if is_at("anthropic") {
            (Some("claude-haiku-4-5"), "ANTHROPIC_API_KEY")
        } else if is_at("openai") {
            (Some("gpt-4o"), "OPENAI_API_KEY")
        } else {
            (None, "OPENAI_API_KEY")
        };

        let alias = first.and_then(|it| it.models.exact().next()).map(|(name, _)| name);
        let served = first.into_iter().flat_map(|it| it.serves.iter().flatten());
        let mut named = self.only_model.iter().chain(alias).chain(served);
        let model = named.find(|name| !name.contains(['*', '?'])).map(String::as_str);
        ExampleCall { model: model.or(usual_model).map(str::to_owned), key_variable }
    }

    /// The built-in upstream, if none was configured. It must not be sent a model vendor's own key.
    pub fn default_upstream(&self) -> Option<&Upstream> {
        self.iter().find(|upstream| upstream.settings.choice == ChosenBy::Nobody)
    }

    /// Whether a call can spend a key that is not its client's.
    pub fn any_has_own_key(&self) -> bool {
        self.iter().any(|upstream| upstream.settings.has_own_key())
    }

    /// Whether some upstream may be shown a client's own credential.
    pub fn any_is_keyless(&self) -> bool {
        self.iter().any(|upstream| !upstream.settings.has_own_key())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Upstream> {
        self.router.upstreams.iter().map(AsRef::as_ref)
    }

    /// Whether an upstream's own list of models would not do for a client of `dialect`.
    pub fn rewrites_model_list(&self, dialect: &'static dyn Dialect) -> bool {
        let is_foreign = |it: &Upstream| {
            let has_same_form = it
                .dialects_for(dialect)
                .next()
                .is_some_and(|it| it.provider() == dialect.provider());
            !has_same_form && !it.settings.choice.is_agents()
        };
        let has_alias = |it: &Upstream| it.settings.models.exact().next().is_some();
        self.iter().any(|it| has_alias(it) || is_foreign(it))
    }

    /// Whether there is a choice. An agent's own upstreams do not count, since each dialect has
    /// only one.
    pub fn has_several(&self) -> bool {
        self.iter().filter(|upstream| !upstream.settings.choice.is_agents()).count() > 1
    }
}
