//! Reservations in the data folder's store, by which its processes keep to one cap together.
//! A call's rows go in the transaction that folds its record, so its spend is never out of sight.

use rusqlite::Connection;

use crate::ledger::model::budget::reservation::{ReservationRefusal, SharedReservation};
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::tables::spend;
use crate::money::Usd;

/// Writes the reservation, unless some budget has no room for it.
pub fn write(
    connection: &Connection,
    process: &str,
    reservation: &SharedReservation,
) -> QueryResult<Option<ReservationRefusal>> {
    if let Some(refusal) = check_caps(connection, reservation)? {
        return Ok(Some(refusal));
    }

    // The call's record may have been folded already.
    let write = "INSERT OR REPLACE INTO reservations SELECT ?1, ?2, ?3, ?4
        WHERE NOT EXISTS (SELECT 1 FROM requests WHERE id = ?1 AND outcome <> 'running')";
    for (scope, _) in &reservation.budgets {
        let cells = (&reservation.call, scope.name(), process, reservation.amount.nanos());
        connection.prepare_cached(write)?.execute(cells)?;
    }
    Ok(None)
}

/// The refusal by the first budget that has no room for the reservation, if any.
fn check_caps(
    connection: &Connection,
    reservation: &SharedReservation,
) -> QueryResult<Option<ReservationRefusal>> {
    let Some(must_fit) = reservation.must_fit else { return Ok(None) };
    let mut of_others = connection.prepare_cached(
        "SELECT coalesce(sum(amount), 0) FROM reservations WHERE budget = ? AND call <> ?",
    )?;

    for (scope, cap) in &reservation.budgets {
        let others = of_others.query_row([&scope.name(), &reservation.call], |it| it.get(0))?;
        let spend = spend::budget(connection, scope)?.unwrap_or_default().spend;
        if spend + Usd::from_nanos(others) + must_fit >= *cap {
            return Ok(Some(ReservationRefusal { scope: scope.clone(), cap: *cap, spend }));
        }
    }
    Ok(None)
}
