//! Compares the ledger with a provider's export: by call where their ids match, and otherwise by day
//! and model. Days are in UTC, as every export's are.

mod amounts;
mod calls;
mod dates;
mod differences;
mod export;
mod models;
mod sheet;

use std::collections::BTreeSet;

use calls::LedgerCall;
pub use dates::DateOrder;
use differences::Reconciliation;
pub use export::ProviderExport;

use super::lookup::ReportError;
use crate::ledger::Store;

/// `upstreams` are those whose bill the export is. If none is named, the ids or the names must tell.
pub async fn reconcile(
    store: &Store,
    export: &ProviderExport,
    upstreams: &[String],
) -> Result<Reconciliation, ReportError> {
    let (calls, remarks) = calls::read(store, export).await?;
    let upstreams = choose_upstreams(export, &calls, upstreams)?;
    let mut reconciliation = Reconciliation::of(export, &calls, upstreams);
    reconciliation.remarks.extend(remarks);
    if export.seems_rounded() {
        reconciliation.remarks.push(
            "every amount in the export is in whole cents; if a spreadsheet has rounded them, save it with more decimals".to_owned(),
        );
    }
    Ok(reconciliation)
}

fn choose_upstreams(
    export: &ProviderExport,
    calls: &[LedgerCall],
    named: &[String],
) -> Result<BTreeSet<String>, ReportError> {
    let attempts = || calls.iter().flat_map(|call| &call.attempts);
    let known: BTreeSet<String> = attempts().map(|it| it.upstream.clone()).collect();
    let matched: BTreeSet<String> =
        attempts().filter(|it| it.row.is_some()).map(|it| it.upstream.clone()).collect();
    let mut by_name = known.clone();
    by_name.retain(|name| name.to_lowercase().contains(&export.format.provider.to_lowercase()));

    let chosen = if !named.is_empty() {
        let are_known = known.is_empty() || named.iter().all(|name| known.contains(name));
        are_known.then(|| named.iter().cloned().collect())
    } else if known.len() <= 1 {
        Some(known.clone())
    } else {
        [matched, by_name].into_iter().find(|it| !it.is_empty())
    };
    chosen.ok_or_else(|| ReportError::WhichUpstream(known.into_iter().collect()))
}
