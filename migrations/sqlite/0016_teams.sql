-- All that pricing read for the call, as JSON.
ALTER TABLE requests ADD COLUMN billing TEXT;

-- A name here is a whole tag, such as team=infra.
CREATE TABLE tag_budgets (
    name TEXT NOT NULL PRIMARY KEY,
    -- NULL: it has been removed.
    budget INTEGER,
    period TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- As `key_days`, for every tag, so that a new budget knows what its period has already cost.
CREATE TABLE tag_days (
    name TEXT NOT NULL,
    day INTEGER NOT NULL,
    spend INTEGER NOT NULL,
    unpriced_requests INTEGER NOT NULL,
    PRIMARY KEY (name, day)
) STRICT, WITHOUT ROWID;

CREATE TABLE fleet_tag_days (
    name TEXT NOT NULL,
    day INTEGER NOT NULL,
    spend INTEGER NOT NULL,
    own_spend INTEGER NOT NULL,
    PRIMARY KEY (name, day)
) STRICT, WITHOUT ROWID;

-- A node counts only the calls whose records it has, since Postgres knows only those as its own.
INSERT INTO tag_days
SELECT tag.key || '=' || tag.value, day, sum(spend), sum(unpriced) FROM (
    SELECT tags, quarter - quarter % 86400000 AS day, cost + possibly_billed AS spend, unpriced_requests AS unpriced
    FROM totals WHERE NOT EXISTS (SELECT 1 FROM membership) AND quarter >= (unixepoch() - 33 * 86400) * 1000
    UNION ALL
    SELECT tags, started_at - started_at % 86400000,
        stand_in + is_node * (coalesce(cost, 0) + coalesce(possibly_billed, 0)), is_node AND cost IS NULL
    FROM requests, (SELECT EXISTS (SELECT 1 FROM membership) AS is_node)
    WHERE outcome <> 'running' AND started_at >= (unixepoch() - 33 * 86400) * 1000
) calls, json_each(calls.tags) tag GROUP BY 1, 2;

-- Its one row counts the times that spend was corrected, and so may have fallen.
CREATE TABLE spend_revision (
    id INTEGER PRIMARY KEY,
    revision INTEGER NOT NULL
) STRICT;

INSERT INTO spend_revision VALUES (1, 0);

-- Each change to a key, a cap or a budget. The terms are JSON.
CREATE TABLE changes (
    id TEXT NOT NULL PRIMARY KEY,
    changed_at INTEGER NOT NULL,
    via TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    owner TEXT,
    action TEXT NOT NULL,
    old_terms TEXT NOT NULL,
    new_terms TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The keys that were forgotten, by a hash of their names that is salted with the id.
CREATE TABLE forgotten (
    id TEXT NOT NULL PRIMARY KEY,
    name_hash TEXT NOT NULL,
    forgotten_at INTEGER NOT NULL,
    -- A gateway on this folder has seen to the calls that ended later.
    is_erased INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
