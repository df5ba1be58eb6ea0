//! Keeps the upstreams' own price lists current. Calls prompt each fetch, since most often only
//! a client has a credential, and that is never kept.

mod source;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
pub use source::Fetch;
use source::{Asker, Source};

use super::Gateway;
use crate::pricing::{Item, read_listing};
use crate::upstream::{Due, Inquiry, NoList, Upstreams};

#[derive(Debug)]
pub struct PriceLists {
    /// By seller.
    sources: HashMap<String, Mutex<Source>>,
}

impl PriceLists {
    pub fn new(upstreams: &Upstreams) -> Self {
        let sources =
            upstreams.iter().map(|it| (it.seller().to_owned(), Mutex::new(Source::new())));
        Self { sources: sources.collect() }
    }

    /// Why the last fetch of this item's list brought none.
    pub fn trouble(&self, due: &Due<'_>, item: Item<'_>) -> Option<NoList> {
        self.source(item.seller)?.trouble_for(&asker(due, item))
    }

    fn source(&self, seller: &str) -> Option<MutexGuard<'_, Source>> {
        Some(self.sources.get(seller)?.lock())
    }
}

impl Gateway {
    /// Starts a fetch if one is due, and gives the fetch that `item` depends on, if there is one.
    /// A caller that `insists` does not sit out the pause after a failure.
    pub(super) fn ask_for_list(
        self: &Arc<Self>,
        due: &Due<'_>,
        item: Item<'_>,
        insists: bool,
    ) -> Option<Fetch> {
        if self.pricing.is_configured(item) {
            return None;
        }
        let mut source = self.price_lists.source(item.seller)?;
        let is_listed = self.pricing.is_listed(item);
        let asker = asker(due, item);
        if source.start_if_due(&asker, is_listed, insists) {
            self.tasks.spawn(Arc::clone(self).fetch_list(Inquiry::beside(due), asker.clone()));
        }
        source.fetch_for(&asker).filter(|_| !is_listed)
    }

    async fn fetch_list(self: Arc<Self>, inquiry: Inquiry, asker: Asker) {
        let (seller, upstream) = (inquiry.upstream().seller(), &inquiry.upstream().name);
        let body = self.cut_off.run_until_cancelled(self.upstreams.price_list(&inquiry)).await;
        let body = body.unwrap_or(Err(NoList::Unreachable));
        let listing = body.and_then(|body| read_listing(&body).ok_or(NoList::Absent));
        let prices = listing.map(|listing| self.pricing.learn(seller, listing));
        if let Some(mut source) = self.price_lists.source(seller) {
            source.finish(asker, prices.as_ref().err().copied());
        }
        match prices {
            Ok(prices) => {
                tracing::info!(upstream, priced_models = prices.len(), "read the price list");
                if let Err(cause) = crate::ledger::queries::keep_price_list(
                    &self.ledger.local_store(),
                    seller,
                    &prices,
                )
                .await
                {
                    tracing::warn!(%cause, "the price list could not be stored");
                }
            }
            Err(NoList::Absent) => {}
            Err(NoList::Denied) => {
                tracing::warn!(upstream, "the price list was refused to this key");
            }
            Err(NoList::Unreachable) => tracing::warn!(upstream, "the price list did not arrive"),
        }
    }
}

fn asker(due: &Due<'_>, item: Item<'_>) -> Asker {
    (due.credential_hash(), item.model.to_owned())
}
