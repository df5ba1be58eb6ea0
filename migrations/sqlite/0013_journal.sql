-- From here on the gateway works out the sums and fills the outbox itself.
DROP TRIGGER IF EXISTS replace_running;
DROP TRIGGER IF EXISTS add_to_totals;
DROP TRIGGER IF EXISTS keep_reported_cost;
DROP TRIGGER IF EXISTS add_to_session_budget;
DROP TRIGGER IF EXISTS add_to_key_days;
DROP TRIGGER IF EXISTS add_to_traffic;
DROP TRIGGER IF EXISTS add_stand_in_to_budgets;
DROP TRIGGER IF EXISTS end_reservation;
DROP TRIGGER IF EXISTS follow_fingerprint;
DROP TRIGGER IF EXISTS ship_request;
DROP TRIGGER IF EXISTS ship_tool_call;
DROP TRIGGER IF EXISTS ship_tool_result;
DROP TRIGGER IF EXISTS ship_finding;

-- Without its list of migrations, a version that counts on those triggers cannot open the store.
DROP TABLE IF EXISTS _sqlx_migrations;

-- The sums get the columns that they have in Postgres.
ALTER TABLE sessions ADD COLUMN tagged_at INTEGER;
ALTER TABLE sessions ADD COLUMN upstream TEXT;
ALTER TABLE sessions ADD COLUMN answered_at INTEGER;
ALTER TABLE sessions ADD COLUMN possibly_billed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reported_costs ADD COLUMN last_at INTEGER NOT NULL DEFAULT 0;

UPDATE sessions SET tagged_at = last_at WHERE tags <> '{}';
UPDATE sessions SET possibly_billed = b.possibly_billed FROM session_budgets b
WHERE (b.session, b.owner) = (sessions.session, sessions.owner) AND b.possibly_billed > 0;
ALTER TABLE session_budgets DROP COLUMN possibly_billed;

-- How many bytes of each journal are in the store.
CREATE TABLE journals (
    name TEXT NOT NULL PRIMARY KEY,
    folded INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Lines of journals that were damaged, or that the store would not take. Each start tries them again.
CREATE TABLE rejected_entries (
    process TEXT NOT NULL,
    line BLOB NOT NULL,
    cause TEXT NOT NULL
) STRICT;
