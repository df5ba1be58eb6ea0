-- All but `side_call` are JSON.
ALTER TABLE requests ADD COLUMN stopped_by TEXT;
ALTER TABLE requests ADD COLUMN cache_miss TEXT;
ALTER TABLE requests ADD COLUMN withheld_rules TEXT NOT NULL DEFAULT '[]';
ALTER TABLE requests ADD COLUMN side_call INTEGER NOT NULL DEFAULT 0;

-- `ending` is that of the call which started last, at `ending_at`.
ALTER TABLE sessions ADD COLUMN ending TEXT;
ALTER TABLE sessions ADD COLUMN ending_at INTEGER;
ALTER TABLE sessions ADD COLUMN calls INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN lost INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN abandoned INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN cache_misses INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN cache_miss_extra INTEGER NOT NULL DEFAULT 0;

ALTER TABLE traffic ADD COLUMN rejected INTEGER NOT NULL DEFAULT 0;
ALTER TABLE traffic ADD COLUMN abandoned INTEGER NOT NULL DEFAULT 0;

CREATE TABLE scores (
    session TEXT NOT NULL,
    owner TEXT NOT NULL,
    -- A number, as JSON. NULL: it has been removed.
    score TEXT,
    set_at INTEGER NOT NULL,
    PRIMARY KEY (session, owner)
) STRICT, WITHOUT ROWID;

-- The new columns of the sums, from the records that are still there.
CREATE TEMPORARY VIEW endings AS
SELECT id, session, owner, model, upstream, started_at, CASE
    WHEN outcome = 'ok' THEN 'answered'
    WHEN outcome = 'refused' AND refusal <> 'cannot_translate' THEN 'budget'
    WHEN outcome = 'refused' OR outcome = 'failed' AND attempts ->> '$[#-1].failure.class' = 'final' THEN 'rejected'
    WHEN outcome IN ('failed', 'broken') THEN 'failed'
    ELSE outcome END AS ending
FROM requests WHERE outcome <> 'running';

UPDATE sessions SET calls = t.calls
FROM (SELECT session, owner, sum(requests) AS calls FROM totals GROUP BY 1, 2) t
WHERE (t.session, t.owner) = (sessions.session, sessions.owner);

-- Beside max(), SQLite takes `ending` from the row that has the maximum.
UPDATE sessions SET ending = e.ending, ending_at = e.ending_at, lost = e.lost, abandoned = e.abandoned
FROM (SELECT session, owner, ending, max(started_at) AS ending_at,
        count(*) FILTER (WHERE ending = 'failed') AS lost,
        count(*) FILTER (WHERE ending = 'abandoned') AS abandoned
    FROM endings GROUP BY 1, 2) e
WHERE (e.session, e.owner) = (sessions.session, sessions.owner);

UPDATE traffic SET rejected = e.rejected, abandoned = e.abandoned
FROM (SELECT started_at - started_at % 900000 AS quarter, model, upstream,
        count(*) FILTER (WHERE ending = 'rejected') AS rejected,
        count(*) FILTER (WHERE ending = 'abandoned') AS abandoned
    FROM endings WHERE ending IN ('rejected', 'abandoned') GROUP BY 1, 2, 3) e
WHERE (e.quarter, e.model, e.upstream) = (traffic.quarter, traffic.model, traffic.upstream);

DROP VIEW endings;

-- Apart from those with a finding, only these can need a look.
CREATE INDEX sessions_in_trouble ON sessions (last_at)
WHERE ending <> 'answered' OR lost > 0 OR abandoned > 0 OR cache_misses > 0;
