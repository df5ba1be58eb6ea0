-- The code with which a budget ended the call.
ALTER TABLE requests ADD COLUMN refusal TEXT;

-- The id that a subagent gave itself, by which its own subagents name it as their parent.
ALTER TABLE requests ADD COLUMN subagent TEXT;

CREATE INDEX requests_by_subagent ON requests (subagent, owner) WHERE subagent IS NOT NULL;

-- What a session's budget needs beside sessions.cost. A cap can be set before any call has ended.
CREATE TABLE session_budgets (
    session TEXT NOT NULL,
    owner TEXT NOT NULL,
    possibly_billed INTEGER NOT NULL DEFAULT 0,
    -- NULL: the configured default applies.
    cap INTEGER,
    -- The operator has set it, so it may be above that default.
    cap_is_granted INTEGER NOT NULL DEFAULT 0,
    -- Of two changes to the cap, the later wins.
    cap_set_at INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (session, owner)
) STRICT, WITHOUT ROWID;

INSERT INTO session_budgets (session, owner, possibly_billed)
SELECT session, owner, sum(possibly_billed) FROM totals WHERE possibly_billed > 0 GROUP BY session, owner;

CREATE TRIGGER add_to_session_budget AFTER INSERT ON requests
WHEN NEW.outcome <> 'running' AND NEW.possibly_billed > 0 BEGIN
    INSERT INTO session_budgets (session, owner, possibly_billed)
    VALUES (NEW.session, NEW.owner, NEW.possibly_billed)
    ON CONFLICT DO UPDATE SET possibly_billed = possibly_billed + excluded.possibly_billed;
END;

-- Whichever process first puts an alert here is the one that sends it.
CREATE TABLE alerts (
    id TEXT NOT NULL PRIMARY KEY
) STRICT, WITHOUT ROWID;
