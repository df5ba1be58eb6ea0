-- Several upstreams could have taken the call, so its session stays with the one that answered.
ALTER TABLE requests ADD COLUMN had_choice INTEGER NOT NULL DEFAULT 0;

-- When the operator last set the cap. A lower one from before that no longer counts.
ALTER TABLE session_budgets ADD COLUMN cap_raised_at INTEGER NOT NULL DEFAULT 0;
UPDATE session_budgets SET cap_raised_at = cap_set_at WHERE cap_is_granted OR cap IS NULL;

ALTER TABLE alerts ADD COLUMN claimed_at INTEGER NOT NULL DEFAULT 0;

-- Beside store.salt: those with which other stores of the fleet have hashed their keys.
CREATE TABLE key_salts (
    salt BLOB NOT NULL PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- It has its one row once the store is a node's in a fleet.
CREATE TABLE membership (
    node TEXT NOT NULL,
    -- Records from before this are the store's own history, and stay when they have been shipped.
    joined_at INTEGER NOT NULL,
    -- The last entry of the outbox that Postgres has had. If it knows of fewer, it has lost some.
    shipped INTEGER NOT NULL DEFAULT 0,
    -- The Postgres snapshot of the last pull that brought anything. NULL: there has been none.
    cursor TEXT
) STRICT;

-- Names the rows that Postgres has yet to get. Each is shipped as it then stands.
CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The row's table, and its key there.
    source TEXT NOT NULL,
    session TEXT,
    owner TEXT,
    id ANY,
    -- Postgres would not take it, so it waits for another try behind the others.
    is_refused INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX outbox_by_standing ON outbox (is_refused, seq);

CREATE TRIGGER ship_request AFTER INSERT ON requests WHEN EXISTS (SELECT 1 FROM membership) BEGIN
    INSERT INTO outbox (source, id) VALUES ('requests', NEW.id);
END;

CREATE TRIGGER ship_tool_call AFTER INSERT ON tool_calls WHEN EXISTS (SELECT 1 FROM membership) BEGIN
    INSERT INTO outbox (source, session, owner, id) VALUES ('tool_calls', NEW.session, NEW.owner, NEW.id);
END;

CREATE TRIGGER ship_tool_result AFTER UPDATE ON tool_calls WHEN EXISTS (SELECT 1 FROM membership) BEGIN
    INSERT INTO outbox (source, session, owner, id) VALUES ('tool_calls', NEW.session, NEW.owner, NEW.id);
END;

CREATE TRIGGER ship_finding AFTER INSERT ON findings WHEN EXISTS (SELECT 1 FROM membership) BEGIN
    INSERT INTO outbox (source, session, owner, id) VALUES ('findings', NEW.session, NEW.owner, NEW.id);
END;

-- The part of each total that had lost its records to pruning when the store joined.
CREATE TABLE pruned_totals (
    id INTEGER PRIMARY KEY,
    -- As JSON, in the shape of the type `addend` in Postgres.
    addend TEXT NOT NULL
) STRICT;

-- The tables below hold what was last pulled. Each `own_` column is this node's part of the sum
-- beside it, so what the node has recorded beyond that is still to be added.

CREATE TABLE fleet_sessions (
    session TEXT NOT NULL,
    owner TEXT NOT NULL,
    revision INTEGER NOT NULL,
    fingerprint TEXT,
    last_at INTEGER NOT NULL,
    upstream TEXT,
    answered_at INTEGER,
    unpriced_requests INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    own_cost INTEGER NOT NULL,
    possibly_billed INTEGER NOT NULL,
    own_possibly_billed INTEGER NOT NULL,
    PRIMARY KEY (session, owner)
) STRICT, WITHOUT ROWID;

CREATE INDEX fleet_sessions_by_recency ON fleet_sessions (last_at);
CREATE INDEX fleet_sessions_by_fingerprint ON fleet_sessions (fingerprint) WHERE fingerprint IS NOT NULL;

CREATE TABLE fleet_key_days (
    name TEXT NOT NULL,
    day INTEGER NOT NULL,
    spend INTEGER NOT NULL,
    own_spend INTEGER NOT NULL,
    PRIMARY KEY (name, day)
) STRICT, WITHOUT ROWID;

-- What other nodes' calls may be referred to by: a response's id leads to its upstream, and a
-- subagent's to its session.
CREATE TABLE fleet_links (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    owner TEXT NOT NULL,
    target TEXT NOT NULL,
    last_at INTEGER NOT NULL,
    PRIMARY KEY (kind, id, owner)
) STRICT, WITHOUT ROWID;

CREATE INDEX fleet_links_by_recency ON fleet_links (last_at);
