-- Times are milliseconds since 1970 (UTC), and amounts are nanodollars.

CREATE TABLE store (
    -- Goes into the hashes that name owners and fingerprints.
    salt BLOB NOT NULL
) STRICT;

INSERT INTO store VALUES (randomblob(32));

-- One row a call. A row whose outcome is 'running' stands in for a call in flight, in case its
-- process dies. It is in no total, and it is the only kind of row that is ever replaced.
CREATE TABLE requests (
    id TEXT NOT NULL PRIMARY KEY,
    process TEXT NOT NULL,
    outcome TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER NOT NULL,
    first_token_ms INTEGER,
    owner TEXT NOT NULL,
    session TEXT NOT NULL,
    session_source TEXT NOT NULL,
    fingerprint TEXT,
    tags TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    model TEXT NOT NULL,
    streamed INTEGER NOT NULL,
    status INTEGER,
    upstream TEXT NOT NULL,
    upstream_request_id TEXT,
    attempts TEXT NOT NULL,
    rules TEXT NOT NULL,
    observed_rules TEXT NOT NULL,
    thinking_dropped INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    reasoning_tokens INTEGER NOT NULL,
    -- NULL: the model has no price.
    cost INTEGER,
    cost_source TEXT,
    reported_cost INTEGER,
    estimated INTEGER NOT NULL,
    -- NULL: an attempt may have been billed, at a price that is not known.
    possibly_billed INTEGER
) STRICT;

CREATE INDEX requests_by_session ON requests (session, owner, id);
CREATE INDEX requests_running ON requests (process) WHERE outcome = 'running';

-- Sums by the quarter hour in which calls started, which is fine enough for every zone's days.
CREATE TABLE totals (
    quarter INTEGER NOT NULL,
    session TEXT NOT NULL,
    owner TEXT NOT NULL,
    model TEXT NOT NULL,
    upstream TEXT NOT NULL,
    tags TEXT NOT NULL,
    requests INTEGER NOT NULL,
    unpriced_requests INTEGER NOT NULL,
    estimated_requests INTEGER NOT NULL,
    unpriced_possibly_billed INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    possibly_billed INTEGER NOT NULL,
    PRIMARY KEY (quarter, session, owner, model, upstream, tags)
) STRICT, WITHOUT ROWID;

CREATE INDEX totals_by_session ON totals (session, owner);

CREATE TABLE sessions (
    session TEXT NOT NULL,
    owner TEXT NOT NULL,
    source TEXT NOT NULL,
    fingerprint TEXT,
    tags TEXT NOT NULL,
    first_at INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    unpriced_requests INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    PRIMARY KEY (session, owner)
) STRICT, WITHOUT ROWID;

CREATE INDEX sessions_by_recency ON sessions (last_at);
CREATE INDEX sessions_by_fingerprint ON sessions (fingerprint, last_at) WHERE fingerprint IS NOT NULL;

CREATE TRIGGER replace_running BEFORE INSERT ON requests BEGIN
    DELETE FROM requests WHERE id = NEW.id AND outcome = 'running';
END;

CREATE TRIGGER add_to_totals AFTER INSERT ON requests WHEN NEW.outcome <> 'running' BEGIN
    INSERT INTO totals VALUES (
        NEW.started_at - NEW.started_at % 900000,
        NEW.session, NEW.owner, NEW.model, NEW.upstream, NEW.tags,
        1, NEW.cost IS NULL, NEW.estimated, NEW.possibly_billed IS NULL,
        NEW.input_tokens, NEW.cache_read_tokens, NEW.cache_write_tokens, NEW.output_tokens,
        coalesce(NEW.cost, 0), coalesce(NEW.possibly_billed, 0)
    ) ON CONFLICT DO UPDATE SET
        requests = requests + 1,
        unpriced_requests = unpriced_requests + excluded.unpriced_requests,
        estimated_requests = estimated_requests + excluded.estimated_requests,
        unpriced_possibly_billed = unpriced_possibly_billed + excluded.unpriced_possibly_billed,
        input_tokens = input_tokens + excluded.input_tokens,
        cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens,
        cache_write_tokens = cache_write_tokens + excluded.cache_write_tokens,
        output_tokens = output_tokens + excluded.output_tokens,
        cost = cost + excluded.cost,
        possibly_billed = possibly_billed + excluded.possibly_billed;

    INSERT INTO sessions VALUES (
        NEW.session, NEW.owner, NEW.session_source, NEW.fingerprint, NEW.tags,
        NEW.started_at, NEW.ended_at, NEW.cost IS NULL, coalesce(NEW.cost, 0)
    ) ON CONFLICT DO UPDATE SET
        tags = iif(excluded.tags = '{}', tags, excluded.tags),
        first_at = min(first_at, excluded.first_at),
        last_at = max(last_at, excluded.last_at),
        unpriced_requests = unpriced_requests + excluded.unpriced_requests,
        cost = cost + excluded.cost;
END;
