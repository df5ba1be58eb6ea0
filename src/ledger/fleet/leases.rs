//! The table in which a fleet's processes claim parts of their budgets.
//!
//! A process first writes its claims, and then reads the others'. So of two that claim at once, at
//! least one sees the other, and neither needs a lock.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sqlx::PgPool;

use crate::ledger::model::budget::reservation::{FleetBalance, LeaseClaim};
use crate::ledger::model::budget::scope::BudgetScope;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;

/// A claim lasts a little longer than its holder relies on it.
const WRITE: &str = "INSERT INTO leases
    SELECT budget, $1, used, spare, now() + interval '15 s'
    FROM json_to_recordset($2::json) c (budget text, used bigint, spare bigint)
    ON CONFLICT (budget, holder) DO UPDATE
    SET (used, spare, expires_at) = (excluded.used, excluded.spare, excluded.expires_at)";

const READ: &str = "SELECT others.*, CAST(CASE kind
        WHEN 'session' THEN (SELECT cost + possibly_billed FROM sessions s WHERE s.session = c.name AND s.owner = c.owner)
        WHEN 'key' THEN (SELECT sum(spend) FROM key_days d WHERE d.name = c.name AND day >= since AND day < until)
        ELSE (SELECT sum(spend) FROM tag_days d WHERE d.name = c.name AND day >= since AND day < until)
    END AS bigint) AS spend
    FROM json_to_recordset($2::json) c (place bigint, budget text, kind text, name text, owner text, since bigint, until bigint),
    LATERAL (SELECT count(*) AS holders, CAST(sum(used) AS bigint) AS used, CAST(sum(spare) AS bigint) AS spare
        FROM leases l WHERE l.budget = c.budget AND holder <> $1 AND expires_at > now() AND used + spare > 0) others
    ORDER BY place";

/// Replaces `holder`'s claims on these budgets, and gives the balance of each.
pub async fn claim(
    pool: &PgPool,
    holder: &str,
    claims: &[(BudgetScope, LeaseClaim)],
) -> QueryResult<Vec<FleetBalance>> {
    let rows = claims.iter().enumerate().map(as_row).collect::<Value>().to_string();
    Sql::new(WRITE).bind(holder).bind(&rows).execute(pool).await?;
    Sql::new(READ).bind(holder).bind(&rows).all(pool).await
}

/// Deletes the claims that have expired, and all those of `holder`.
pub fn delete(holder: Option<&str>) -> Sql {
    let delete = "DELETE FROM leases WHERE (budget, holder) IN
        (SELECT budget, holder FROM leases WHERE holder = $1 OR expires_at < now() FOR UPDATE SKIP LOCKED)";
    Sql::new(delete).bind(holder.map(str::to_owned))
}

/// The processes of `node` that claim something.
pub fn holders_on(node: &str) -> Sql {
    let holders =
        "SELECT DISTINCT holder FROM leases WHERE starts_with(holder, $1) AND used + spare > 0";
    Sql::new(holders).bind(&format!("{node}/"))
}

fn as_row((place, (scope, claim)): (usize, &(BudgetScope, LeaseClaim))) -> Value {
    let mut row = match scope {
        BudgetScope::Session { id, owner } => {
            json!({"kind": "session", "name": id, "owner": owner})
        }
        BudgetScope::Periodic { subject, bounds: (since, until), .. } => json!({
            "kind": subject.kind(),
            "name": subject.name(),
            "since": since.as_millisecond(),
            "until": until.as_millisecond(),
        }),
    };
    row["place"] = place.into();
    // So that the table holds no name, which would have to be forgotten.
    row["budget"] = hex::encode(Sha256::digest(scope.name())).into();
    row["used"] = claim.used.nanos().into();
    row["spare"] = claim.spare.nanos().into();
    row
}

impl FromRow for FleetBalance {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            spend: row.sum("spend")?,
            others: LeaseClaim { used: row.sum("used")?, spare: row.sum("spare")? },
            other_holders: row.optional_number("holders")?.unwrap_or_default(),
        })
    }
}
