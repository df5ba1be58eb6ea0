//! What a figure leaves out or only guesses, and what to do about it.

use super::words::{brief, counted, number};
use crate::ledger::Totals;
use crate::money::Usd;
use crate::telemetry::Readings;

/// A note below a total: a figure that is left out or estimated, and advice on it.
pub struct Caveat {
    pub figure: String,
    pub advice: &'static str,
}

pub fn of(totals: &Totals) -> Vec<Caveat> {
    let caveats = [
        (
            totals.unpriced_requests > 0,
            counted(totals.unpriced_requests, "unpriced call"),
            "Not in the cost, since the model has no known price. Add it under [prices] in the configuration, and run steadygate reprice.",
        ),
        (
            totals.estimated_requests > 0,
            counted(totals.estimated_requests, "estimated call"),
            "In the cost, as a guess: most often the call ended before the upstream told its usage. Your provider's bill has the exact amount.",
        ),
        (
            totals.possibly_billed() != Some(Usd::ZERO),
            totals.possibly_billed().map_or("An unknown amount".to_owned(), Usd::brief)
                + " possibly billed",
            "Not in the cost, but counted against budgets: attempts that failed after they may have run. Compare with your provider's bill.",
        ),
    ];

    caveats
        .into_iter()
        .filter(|(applies, ..)| *applies)
        .map(|(_, figure, advice)| Caveat { figure, advice })
        .collect()
}

/// The caveats in a few words each, to show below an amount.
pub fn marks(totals: &Totals) -> Vec<String> {
    let counts = [(totals.unpriced_requests, "unpriced"), (totals.estimated_requests, "estimated")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let mut marks: Vec<String> =
        counts.map(|(count, mark)| format!("{} {mark}", number(count))).collect();

    let possibly_billed = totals.possibly_billed();
    if possibly_billed != Some(Usd::ZERO) {
        marks.push(format!("{} possibly billed", brief(possibly_billed)));
    }
    marks
}

/// Warnings about records that are missing from the store.
pub fn of_stores(Readings { store, fleet, .. }: &Readings) -> Vec<String> {
    let missing = [
        (store.waiting_records, "waiting, since the store cannot be written"),
        (store.rejected_records.unwrap_or(0), "that the store rejects; the log says why"),
        (store.dropped_records, "lost while the data folder could not be written"),
        (
            fleet.as_ref().map_or(0, |it| it.refused_records),
            "that Postgres refuses; the log says why",
        ),
    ];

    let missing = missing.into_iter().filter(|(count, _)| *count > 0);
    missing
        .map(|(count, why)| format!("These figures lack {} {why}.", counted(count, "record")))
        .collect()
}
