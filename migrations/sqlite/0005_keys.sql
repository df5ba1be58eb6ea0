-- A key's name is the owner of its sessions.
CREATE TABLE keys (
    name TEXT NOT NULL PRIMARY KEY,
    budget INTEGER,
    period TEXT NOT NULL,
    -- A JSON list of patterns; empty for every model.
    models TEXT NOT NULL,
    rpm INTEGER,
    tags TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
) STRICT, WITHOUT ROWID;

CREATE TABLE key_secrets (
    -- Salted.
    hash BLOB NOT NULL PRIMARY KEY,
    name TEXT NOT NULL,
    -- When it stops working, once another has replaced it.
    retired_at INTEGER
) STRICT, WITHOUT ROWID;

CREATE INDEX key_secrets_by_name ON key_secrets (name);

-- What counts against a key's budget, by the day (UTC) on which calls started.
CREATE TABLE key_days (
    name TEXT NOT NULL,
    day INTEGER NOT NULL,
    spend INTEGER NOT NULL,
    unpriced_requests INTEGER NOT NULL,
    PRIMARY KEY (name, day)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER add_to_key_days AFTER INSERT ON requests
WHEN NEW.outcome <> 'running' AND NEW.owner IN (SELECT name FROM keys) BEGIN
    INSERT INTO key_days VALUES (
        NEW.owner, NEW.started_at - NEW.started_at % 86400000,
        coalesce(NEW.cost, 0) + coalesce(NEW.possibly_billed, 0), NEW.cost IS NULL
    ) ON CONFLICT DO UPDATE SET
        spend = spend + excluded.spend,
        unpriced_requests = unpriced_requests + excluded.unpriced_requests;
END;
