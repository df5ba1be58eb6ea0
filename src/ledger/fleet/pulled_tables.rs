//! What is pulled: for each table in the data folder, which rows of Postgres fill it.

use std::time::Duration;

use super::pushed_tables::holds_bytes;
use crate::ledger::queries::keys;
use crate::ledger::store::sql::Sql;
use crate::ledger::store::tables::caps;

/// A table of the data folder that holds a copy of rows in Postgres.
pub struct PulledTable {
    table: &'static str,
    columns: &'static str,
    /// A query with those columns. `$1` is the node, and `{which}` a condition on a table `r`.
    rows: &'static str,
    /// The rows with which a new node starts. `None`: all, and again on each new connection.
    pub recent: Option<(&'static str, Duration)>,
    /// How a row meets the one that the folder has. `None`: it replaces it.
    merge: Option<&'static str>,
}

/// A way in which a later call refers to an earlier one: the column of `requests` that it knows,
/// and the column that it wants.
#[derive(Clone, Copy, Debug)]
pub struct CallLink {
    pub from: &'static str,
    pub to: &'static str,
    /// How long the other node is given to ship it.
    pub max_wait: Duration,
}

impl CallLink {
    /// The next call comes at once, and fails without it.
    pub const RESPONSE: Self =
        Self { from: "response_id", to: "upstream", max_wait: Duration::from_secs(2) };
    /// The same, for a call that names no session.
    pub const SESSION_OF_RESPONSE: Self = Self { to: "session", ..Self::RESPONSE };
    /// Most parents are no subagents, and so are never found.
    pub const SUBAGENT: Self = Self { from: "subagent", to: "session", max_wait: Duration::ZERO };
}

const DAY: Duration = Duration::from_hours(24);
const MONTH: Duration = Duration::from_hours(32 * 24);

pub const CAPS: usize = 5;
pub const SESSIONS: usize = 6;

/// What a node needs most comes first.
pub const ALL: [PulledTable; 13] = [
    PulledTable::whole("key_salts", "salt", "SELECT encode(salt, 'hex') AS salt FROM key_salts r WHERE {which}"),
    PulledTable::whole("keys", keys::COLUMNS, "SELECT * FROM keys r WHERE {which}"),
    PulledTable::whole(
        "key_secrets",
        "hash, name, retired_at",
        "SELECT encode(hash, 'hex') AS hash, name, retired_at FROM key_secrets r WHERE {which}",
    ),
    PulledTable::whole(
        "reported_costs",
        "upstream, model, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost",
        "SELECT * FROM reported_costs r WHERE {which}",
    ),
    PulledTable {
        table: "fleet_key_days",
        columns: "name, day, spend, own_spend",
        rows: "SELECT name, day, sum(spend) AS spend, coalesce(sum(spend) FILTER (WHERE node = $1), 0) AS own_spend
            FROM key_days WHERE (name, day) IN (SELECT name, day FROM key_days r WHERE {which}) GROUP BY name, day",
        recent: Some(("day", MONTH)),
        merge: None,
    },
    PulledTable {
        table: "session_budgets",
        columns: caps::COLUMNS,
        rows: "SELECT * FROM session_budgets r WHERE {which}",
        recent: Some(("cap_set_at", DAY)),
        merge: Some(caps::MERGE),
    },
    PulledTable {
        table: "fleet_sessions",
        columns: "session, owner, revision, fingerprint, last_at, upstream, answered_at, unpriced_requests,
            cost, own_cost, possibly_billed, own_possibly_billed",
        rows: "SELECT r.session, r.owner, revision, fingerprint, last_at, upstream, answered_at, unpriced_requests,
                r.cost, coalesce(s.cost, 0) AS own_cost, r.possibly_billed, coalesce(s.possibly_billed, 0) AS own_possibly_billed
            FROM sessions r LEFT JOIN LATERAL (SELECT * FROM shares s
                WHERE (s.session, s.owner, s.node) = (r.session, r.owner, $1) LIMIT 1) s ON true
            WHERE {which}",
        recent: Some(("last_at", DAY)),
        // A call may fetch its session while a pull brings an older copy.
        merge: Some(
            "ON CONFLICT DO UPDATE SET (revision, fingerprint, last_at, upstream, answered_at, unpriced_requests, cost, own_cost,
                possibly_billed, own_possibly_billed) = (excluded.revision, excluded.fingerprint, excluded.last_at, excluded.upstream,
                excluded.answered_at, excluded.unpriced_requests, excluded.cost, excluded.own_cost,
                excluded.possibly_billed, excluded.own_possibly_billed)
            WHERE excluded.revision > b.revision",
        ),
    },
    PulledTable {
        table: "fleet_links",
        columns: "kind, id, owner, target, last_at",
        rows: "SELECT kind, link.id, owner, target, ended_at AS last_at FROM requests r,
                LATERAL (VALUES ('response_id', response_id, upstream), ('subagent', subagent, session)) link (kind, id, target)
            WHERE (response_id IS NOT NULL OR subagent IS NOT NULL) AND link.id IS NOT NULL AND {which}",
        recent: Some(("started_at", DAY)),
        merge: None,
    },
    // Only the tags that have a budget: what they have spent lately, and all of it when the budget is new.
    PulledTable {
        table: "fleet_tag_days",
        columns: "name, day, spend, own_spend",
        rows: "SELECT name, day, sum(spend) AS spend, coalesce(sum(spend) FILTER (WHERE node = $1), 0) AS own_spend
            FROM tag_days WHERE (name, day) IN (SELECT name, day FROM tag_days r JOIN tag_budgets USING (name)
                WHERE budget IS NOT NULL AND {which}) GROUP BY name, day",
        recent: Some(("day", MONTH)),
        merge: None,
    },
    PulledTable::whole(
        "fleet_tag_days",
        "name, day, spend, own_spend",
        "SELECT name, day, sum(spend) AS spend, coalesce(sum(spend) FILTER (WHERE node = $1), 0) AS own_spend
            FROM tag_days JOIN tag_budgets r USING (name)
            WHERE day >= extract(epoch FROM now() - interval '32 days')::bigint * 1000 AND {which} GROUP BY name, day",
    ),
    PulledTable::whole("tag_budgets", "name, budget, period", "SELECT * FROM tag_budgets r WHERE {which}"),
    PulledTable {
        table: "forgotten",
        columns: "id, name_hash, forgotten_at",
        rows: "SELECT * FROM forgotten r WHERE {which}",
        recent: None,
        merge: Some("ON CONFLICT DO NOTHING"),
    },
    // Last, so that the corrected sums are there when a gateway sees it.
    PulledTable::whole("spend_revision", "id, revision", "SELECT * FROM spend_revision r WHERE {which}"),
];

impl PulledTable {
    const fn whole(table: &'static str, columns: &'static str, rows: &'static str) -> Self {
        Self { table, columns, rows, recent: None, merge: None }
    }

    /// The statement that writes these rows, each given as JSON, to the folder.
    pub fn upsert(&self, rows: &[String]) -> Sql {
        let Self { table, columns, merge, .. } = self;
        let cell = |column: &str| match column.trim() {
            column if holds_bytes(column) => format!("unhex(value ->> '{column}')"),
            column => format!("value ->> '{column}'"),
        };
        let cells: Vec<String> = columns.split(',').map(cell).collect();
        let upsert = format!(
            "INSERT {} INTO {table} AS b ({columns}) SELECT {} FROM jsonb_each($1) WHERE true {}",
            if merge.is_none() { "OR REPLACE" } else { "" },
            cells.join(", "),
            merge.unwrap_or_default()
        );
        Sql::new(upsert).bind(Some(format!("[{}]", rows.join(","))))
    }
}

/// A query for the rows of `ALL[index]` that meet `which`, each as that index and its JSON.
pub fn query(index: usize, which: &str) -> String {
    let rows = ALL[index].rows.replace("{which}", which);
    format!("SELECT {index}::bigint, row_to_json(pulled)::text FROM ({rows}) pulled")
}
