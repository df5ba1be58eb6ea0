//! Keeps the upstreams' own price lists current. Calls prompt each fetch, since most often only
//! a client has a credential, and that is never kept.

mod source;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
pub use source::ListFetch;
use source::{ListRequester, PriceListSource};

use crate::gateway::shutdown::Shutdown;
use crate::ledger::{Store, queries};
use crate::pricing::{PricedModel, Pricing, read_listing};
use crate::upstream::{PendingAttempt, PriceListError, PriceListRequest, Upstreams};

/// Fetches the upstreams' price lists, and gives them to `Pricing` and the store.
#[derive(Debug)]
pub struct PriceLists {
    /// By seller.
    sources: HashMap<String, Mutex<PriceListSource>>,
    upstreams: Arc<Upstreams>,
    pricing: Arc<Pricing>,
    store: Store,
    shutdown: Shutdown,
}

impl PriceLists {
    pub fn new(
        upstreams: &Arc<Upstreams>,
        pricing: &Arc<Pricing>,
        store: Store,
        shutdown: &Shutdown,
    ) -> Arc<Self> {
        let sources = upstreams
            .iter()
            .map(|it| (it.price_source_url().to_owned(), Mutex::new(PriceListSource::new())));
        Arc::new(Self {
            sources: sources.collect(),
            upstreams: Arc::clone(upstreams),
            pricing: Arc::clone(pricing),
            store,
            shutdown: shutdown.clone(),
        })
    }

    /// Why the last fetch of this model's price list brought none.
    pub fn last_error(
        &self,
        pending: &PendingAttempt<'_>,
        priced: PricedModel<'_>,
    ) -> Option<PriceListError> {
        self.source(priced.seller)?.last_error_for(&requester_of(pending, priced))
    }

    fn source(&self, seller: &str) -> Option<MutexGuard<'_, PriceListSource>> {
        Some(self.sources.get(seller)?.lock())
    }

    /// Starts a fetch if one is due, and returns the fetch that `priced` depends on, if there is
    /// one. `skips_backoff` ignores the pause after a failed fetch.
    pub fn fetch_if_due(
        self: &Arc<Self>,
        pending: &PendingAttempt<'_>,
        priced: PricedModel<'_>,
        skips_backoff: bool,
    ) -> Option<ListFetch> {
        if self.pricing.is_configured(priced) {
            return None;
        }

        let mut source = self.source(priced.seller)?;
        let is_listed = self.pricing.is_listed(priced);
        let requester = requester_of(pending, priced);
        if source.start_if_due(&requester, is_listed, skips_backoff) {
            self.shutdown.tasks.spawn(
                Arc::clone(self)
                    .fetch_list(PriceListRequest::for_attempt(pending), requester.clone()),
            );
        }
        source.fetch_for(&requester).filter(|_| !is_listed)
    }

    async fn fetch_list(self: Arc<Self>, request: PriceListRequest, requester: ListRequester) {
        let seller = request.upstream().price_source_url();
        let upstream = &request.upstream().name;

        let body =
            self.shutdown.cut_off.run_until_cancelled(self.upstreams.price_list(&request)).await;
        let body = body.unwrap_or(Err(PriceListError::Unreachable));
        let listing = body.and_then(|body| read_listing(&body).ok_or(PriceListError::Absent));
        let prices = listing.map(|listing| self.pricing.learn(seller, listing));
        if let Some(mut source) = self.source(seller) {
            source.finish(requester, prices.as_ref().err().copied());
        }

        match prices {
            Ok(prices) => {
                tracing::info!(upstream, priced_models = prices.len(), "read the price list");
                if let Err(cause) = queries::keep_price_list(&self.store, seller, &prices).await {
                    tracing::warn!(%cause, "the price list could not be stored");
                }
            }
            Err(PriceListError::Absent) => {}
            Err(PriceListError::Denied) => {
                tracing::warn!(upstream, "the price list was refused to this key");
            }
            Err(PriceListError::Unreachable) => {
                tracing::warn!(upstream, "the price list did not arrive");
            }
        }
    }
}

fn requester_of(pending: &PendingAttempt<'_>, priced: PricedModel<'_>) -> ListRequester {
    (pending.credential_hash(), priced.model.to_owned())
}
