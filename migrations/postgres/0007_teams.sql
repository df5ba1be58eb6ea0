-- All that pricing read for the call, as JSON.
ALTER TABLE requests ADD COLUMN billing text;

-- A name here is a whole tag, such as team=infra.
CREATE TABLE tag_budgets (
    name label PRIMARY KEY,
    -- NULL: it has been removed.
    budget bigint,
    period label NOT NULL,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id()
);

CREATE INDEX tag_budgets_by_change ON tag_budgets (changed);
CREATE TRIGGER touch BEFORE UPDATE ON tag_budgets FOR EACH ROW EXECUTE FUNCTION touch();

-- As `key_days`, for every tag, so that a new budget knows what its period has already cost.
CREATE TABLE tag_days (
    name label NOT NULL,
    day bigint NOT NULL,
    node label NOT NULL,
    spend bigint NOT NULL,
    unpriced_requests bigint NOT NULL,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id(),
    PRIMARY KEY (name, day, node)
);

CREATE INDEX tag_days_by_change ON tag_days (changed);

-- Records are their nodes'. What the totals have beyond them, which was pruned, is no node's.
WITH recent AS (SELECT (extract(epoch FROM now())::bigint - 33 * 86400) * 1000 AS since),
recorded AS (
    SELECT tags, started_at - started_at % 86400000 AS day, node,
        sum(coalesce(cost, 0) + coalesce(possibly_billed, 0)) AS spend, sum(stand_in) AS stand_in,
        count(*) - count(cost) AS unpriced
    FROM requests, recent WHERE outcome <> 'running' AND started_at - started_at % 900000 >= since
    GROUP BY 1, 2, 3
)
INSERT INTO tag_days (name, day, node, spend, unpriced_requests)
SELECT tag.key || '=' || tag.value, day, node, sum(spend), sum(unpriced) FROM (
    SELECT tags, day, node, spend + stand_in AS spend, unpriced FROM recorded
    UNION ALL SELECT tags, day, '', -spend, -unpriced FROM recorded
    UNION ALL SELECT tags, quarter - quarter % 86400000, '', cost + possibly_billed, unpriced_requests
    FROM totals, recent WHERE quarter >= since
) calls, json_each_text(calls.tags::json) tag GROUP BY 1, 2, 3;

-- Its one row counts the times that spend was corrected, and so may have fallen.
CREATE TABLE spend_revision (
    id bigint PRIMARY KEY,
    revision bigint NOT NULL,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id()
);

INSERT INTO spend_revision (id, revision) VALUES (1, 0);
CREATE TRIGGER touch BEFORE UPDATE ON spend_revision FOR EACH ROW EXECUTE FUNCTION touch();

-- Each change to a key, a cap or a budget. The terms are JSON.
CREATE TABLE changes (
    id label PRIMARY KEY,
    changed_at bigint NOT NULL,
    via label NOT NULL,
    kind label NOT NULL,
    name label NOT NULL,
    owner label,
    action label NOT NULL,
    old_terms text NOT NULL,
    new_terms text NOT NULL
);

-- The keys that were forgotten, by a hash of their names that is salted with the id.
CREATE TABLE forgotten (
    id label PRIMARY KEY,
    name_hash label NOT NULL,
    forgotten_at bigint NOT NULL,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id()
);

CREATE INDEX forgotten_by_change ON forgotten (changed);

-- The part of each budget that a process holds. Unlogged, since each is written again within a second.
CREATE UNLOGGED TABLE leases (
    -- A hash of its name.
    budget label NOT NULL,
    holder label NOT NULL,
    -- Spent and not yet shipped, or reserved.
    used bigint NOT NULL,
    spare bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (budget, holder)
) WITH (fillfactor = 50);
