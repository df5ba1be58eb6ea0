-- How long a call waited for an upstream: in line, for a rate limit, or in backoff.
ALTER TABLE requests ADD COLUMN queued_ms INTEGER NOT NULL DEFAULT 0;

-- Each is a scheme, host and port from which an HTTP answer has come.
CREATE TABLE answered_addresses (origin TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
