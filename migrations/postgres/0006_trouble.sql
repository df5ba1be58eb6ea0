-- All but `side_call` are JSON.
ALTER TABLE requests
    ADD COLUMN stopped_by label,
    ADD COLUMN cache_miss label,
    ADD COLUMN withheld_rules label NOT NULL DEFAULT '[]',
    ADD COLUMN side_call bigint NOT NULL DEFAULT 0;

-- `ending` is that of the call which started last, at `ending_at`.
ALTER TABLE sessions
    ADD COLUMN ending label,
    ADD COLUMN ending_at bigint,
    ADD COLUMN calls bigint NOT NULL DEFAULT 0,
    ADD COLUMN lost bigint NOT NULL DEFAULT 0,
    ADD COLUMN abandoned bigint NOT NULL DEFAULT 0,
    ADD COLUMN cache_misses bigint NOT NULL DEFAULT 0,
    ADD COLUMN cache_miss_extra bigint NOT NULL DEFAULT 0;

ALTER TABLE traffic
    ADD COLUMN rejected bigint NOT NULL DEFAULT 0,
    ADD COLUMN abandoned bigint NOT NULL DEFAULT 0;

CREATE TABLE scores (
    session label NOT NULL,
    owner label NOT NULL,
    -- A number, as JSON. NULL: it has been removed.
    score label,
    set_at bigint NOT NULL,
    PRIMARY KEY (session, owner)
);

-- The new columns of the sums, from the records that are still there.
CREATE TEMPORARY VIEW endings AS
SELECT id, session, owner, model, upstream, started_at, CASE
    WHEN outcome = 'ok' THEN 'answered'
    WHEN outcome = 'refused' AND refusal <> 'cannot_translate' THEN 'budget'
    WHEN outcome = 'refused' OR outcome = 'failed' AND attempts::json -> -1 -> 'failure' ->> 'class' = 'final' THEN 'rejected'
    WHEN outcome IN ('failed', 'broken') THEN 'failed'
    ELSE outcome END AS ending
FROM requests WHERE outcome <> 'running';

UPDATE sessions SET calls = t.calls
FROM (SELECT session, owner, sum(requests) AS calls FROM totals GROUP BY 1, 2) t
WHERE (t.session, t.owner) = (sessions.session, sessions.owner);

UPDATE sessions SET ending = e.ending, ending_at = e.ending_at, lost = e.lost, abandoned = e.abandoned
FROM (SELECT session, owner, (array_agg(ending ORDER BY started_at DESC, id DESC))[1] AS ending,
        max(started_at) AS ending_at, count(*) FILTER (WHERE ending = 'failed') AS lost,
        count(*) FILTER (WHERE ending = 'abandoned') AS abandoned
    FROM endings GROUP BY 1, 2) e
WHERE (e.session, e.owner) = (sessions.session, sessions.owner);

UPDATE traffic SET rejected = e.rejected, abandoned = e.abandoned
FROM (SELECT started_at - started_at % 900000 AS quarter, model, upstream,
        count(*) FILTER (WHERE ending = 'rejected') AS rejected,
        count(*) FILTER (WHERE ending = 'abandoned') AS abandoned
    FROM endings WHERE ending IN ('rejected', 'abandoned') GROUP BY 1, 2, 3) e
WHERE (e.quarter, e.model, e.upstream) = (traffic.quarter, traffic.model, traffic.upstream)
    AND stripe = (SELECT min(stripe) FROM traffic t
        WHERE (t.quarter, t.model, t.upstream) = (e.quarter, e.model, e.upstream));

DROP VIEW endings;

-- Apart from those with a finding, only these can need a look.
CREATE INDEX sessions_in_trouble ON sessions (last_at)
WHERE ending <> 'answered' OR lost > 0 OR abandoned > 0 OR cache_misses > 0;
