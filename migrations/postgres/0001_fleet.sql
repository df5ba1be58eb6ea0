-- The tables that SQLite also has keep its names and types, so that one query serves both: times
-- are milliseconds since 1970, amounts are nanodollars, flags are 0 or 1, and text sorts by bytes.
-- `changed` is the transaction that last wrote a row, by which nodes pull only what is new.

CREATE DOMAIN label AS text COLLATE "C";

CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    NEW.changed = pg_current_xact_id();
    RETURN NEW;
END $$;

CREATE TABLE store (
    -- For the keys that are made here.
    salt bytea NOT NULL,
    -- For owners and fingerprints. The first node brings it, and so keeps its own.
    nodes_salt bytea,
    pruned_before bigint NOT NULL DEFAULT 0
);

INSERT INTO store (salt) VALUES (uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()));

CREATE TABLE nodes (
    node label PRIMARY KEY,
    -- The last entry of its outbox that has arrived, and the last that it will not send again.
    received bigint NOT NULL DEFAULT 0,
    confirmed bigint NOT NULL DEFAULT 0
);

CREATE TABLE requests (
    id label PRIMARY KEY,
    process label NOT NULL,
    outcome label NOT NULL,
    refusal label,
    started_at bigint NOT NULL,
    ended_at bigint NOT NULL,
    first_token_ms bigint,
    owner label NOT NULL,
    session label NOT NULL,
    session_source label NOT NULL,
    fingerprint label,
    subagent label,
    tags label NOT NULL,
    endpoint label NOT NULL,
    model label NOT NULL,
    streamed bigint NOT NULL,
    status bigint,
    upstream label NOT NULL,
    upstream_model label,
    upstream_request_id label,
    response_id label,
    had_choice bigint NOT NULL DEFAULT 0,
    attempts label NOT NULL,
    rules label NOT NULL,
    observed_rules label NOT NULL,
    thinking_dropped bigint NOT NULL,
    input_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    reasoning_tokens bigint NOT NULL,
    cost bigint,
    cost_source label,
    reported_cost bigint,
    estimated bigint NOT NULL,
    possibly_billed bigint,
    -- Who shipped it, and as which entry of its outbox.
    node label NOT NULL DEFAULT '',
    seq bigint NOT NULL DEFAULT 0,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id()
);

CREATE INDEX requests_by_session ON requests (session, owner, id);
CREATE INDEX requests_by_time ON requests (started_at, id);
CREATE INDEX requests_running ON requests (session) WHERE outcome = 'running';
CREATE INDEX requests_by_response ON requests (response_id, owner) WHERE response_id IS NOT NULL;
CREATE INDEX requests_by_subagent ON requests (subagent, owner) WHERE subagent IS NOT NULL;
CREATE INDEX links_by_change ON requests (changed) WHERE response_id IS NOT NULL OR subagent IS NOT NULL;

CREATE TABLE totals (
    quarter bigint NOT NULL,
    session label NOT NULL,
    owner label NOT NULL,
    model label NOT NULL,
    upstream label NOT NULL,
    tags label NOT NULL,
    requests bigint NOT NULL,
    unpriced_requests bigint NOT NULL,
    estimated_requests bigint NOT NULL,
    unpriced_possibly_billed bigint NOT NULL,
    input_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost bigint NOT NULL,
    possibly_billed bigint NOT NULL,
    -- The tags themselves can be too long for an index.
    tags_hash bytea NOT NULL,
    PRIMARY KEY (quarter, session, owner, model, upstream, tags_hash)
) WITH (fillfactor = 80);

CREATE INDEX totals_by_session ON totals (session, owner);

-- Nodes spread over a few stripes, so that they seldom wait for each other's commits.
CREATE TABLE traffic (
    quarter bigint NOT NULL,
    model label NOT NULL,
    upstream label NOT NULL,
    stripe bigint NOT NULL,
    requests bigint NOT NULL,
    unpriced_requests bigint NOT NULL,
    estimated_requests bigint NOT NULL,
    unpriced_possibly_billed bigint NOT NULL,
    input_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost bigint NOT NULL,
    possibly_billed bigint NOT NULL,
    rescued bigint NOT NULL,
    lost bigint NOT NULL,
    PRIMARY KEY (quarter, model, upstream, stripe)
) WITH (fillfactor = 80);

CREATE TABLE sessions (
    session label NOT NULL,
    owner label NOT NULL,
    source label NOT NULL,
    fingerprint label,
    tags label NOT NULL,
    -- When the call with those tags ended.
    tagged_at bigint,
    first_at bigint NOT NULL,
    last_at bigint NOT NULL,
    -- Where it was last answered, of the calls that had a choice.
    upstream label,
    answered_at bigint,
    unpriced_requests bigint NOT NULL,
    cost bigint NOT NULL,
    possibly_billed bigint NOT NULL,
    revision bigint NOT NULL DEFAULT 1,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id(),
    PRIMARY KEY (session, owner)
);

CREATE INDEX sessions_by_recency ON sessions (last_at);
CREATE INDEX sessions_by_change ON sessions (changed);

-- Each node's part in a session's sums.
CREATE TABLE shares (
    session label NOT NULL,
    owner label NOT NULL,
    node label NOT NULL,
    cost bigint NOT NULL,
    possibly_billed bigint NOT NULL,
    PRIMARY KEY (session, owner, node)
) WITH (fillfactor = 80);

CREATE TABLE session_budgets (
    session label NOT NULL,
    owner label NOT NULL,
    cap bigint,
    cap_is_granted bigint NOT NULL,
    cap_set_at bigint NOT NULL,
    cap_raised_at bigint NOT NULL,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id(),
    PRIMARY KEY (session, owner)
);

CREATE INDEX session_budgets_by_change ON session_budgets (changed);
CREATE TRIGGER touch BEFORE UPDATE ON session_budgets FOR EACH ROW EXECUTE FUNCTION touch();

CREATE TABLE keys (
    name label PRIMARY KEY,
    budget bigint,
    period label NOT NULL,
    models label NOT NULL,
    rpm bigint,
    tags label NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint,
    revoked_at bigint,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id()
);

CREATE INDEX keys_by_change ON keys (changed);
CREATE TRIGGER touch BEFORE UPDATE ON keys FOR EACH ROW EXECUTE FUNCTION touch();

CREATE TABLE key_secrets (
    hash bytea PRIMARY KEY,
    name label NOT NULL,
    retired_at bigint,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id()
);

CREATE INDEX key_secrets_by_name ON key_secrets (name);
CREATE INDEX key_secrets_by_change ON key_secrets (changed);
CREATE TRIGGER touch BEFORE UPDATE ON key_secrets FOR EACH ROW EXECUTE FUNCTION touch();

CREATE TABLE key_salts (
    salt bytea PRIMARY KEY,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id()
);

INSERT INTO key_salts (salt) SELECT salt FROM store;

-- A row for each node, so that nodes with one busy key do not wait for each other.
CREATE TABLE key_days (
    name label NOT NULL,
    day bigint NOT NULL,
    node label NOT NULL,
    spend bigint NOT NULL,
    unpriced_requests bigint NOT NULL,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id(),
    PRIMARY KEY (name, day, node)
);

CREATE INDEX key_days_by_change ON key_days (changed);

CREATE TABLE reported_costs (
    upstream label NOT NULL,
    model label NOT NULL,
    input_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost bigint NOT NULL,
    last_at bigint NOT NULL,
    changed xid8 NOT NULL DEFAULT pg_current_xact_id(),
    PRIMARY KEY (upstream, model)
);

CREATE INDEX reported_costs_by_change ON reported_costs (changed);

CREATE TABLE tool_calls (
    session label NOT NULL,
    owner label NOT NULL,
    id bigint NOT NULL,
    outcome label NOT NULL,
    is_shell bigint NOT NULL,
    verifies bigint NOT NULL,
    edits bigint NOT NULL,
    destroys bigint NOT NULL,
    pushes bigint NOT NULL,
    PRIMARY KEY (session, owner, id)
);

CREATE TABLE findings (
    session label NOT NULL,
    owner label NOT NULL,
    id bigint NOT NULL,
    kind label NOT NULL,
    rowid bigint GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (session, owner, id)
);

CREATE TABLE alerts (
    id label PRIMARY KEY,
    claimed_at bigint NOT NULL
);

-- Which of a joining node's totals without records have been added.
CREATE TABLE carried_totals (
    node label NOT NULL,
    id bigint NOT NULL,
    PRIMARY KEY (node, id)
);

-- What a record, or a total without records, adds to the sums.
CREATE TYPE addend AS (
    node text, started_at bigint, ended_at bigint, session text, owner text, model text,
    upstream text, tags text, source text, fingerprint text, answered_at bigint, requests bigint,
    unpriced_requests bigint, estimated_requests bigint, unpriced_possibly_billed bigint,
    input_tokens bigint, cache_read_tokens bigint, cache_write_tokens bigint, output_tokens bigint,
    cost bigint, possibly_billed bigint, rescued bigint, lost bigint
);

-- Every node takes these tables, and their rows, in one order, so that no two deadlock.
CREATE FUNCTION add_up(addends addend[]) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO totals AS t
    SELECT started_at - started_at % 900000, session, owner, model, upstream, tags, sum(requests),
        sum(unpriced_requests), sum(estimated_requests), sum(unpriced_possibly_billed),
        sum(input_tokens), sum(cache_read_tokens), sum(cache_write_tokens), sum(output_tokens),
        sum(cost), sum(possibly_billed), sha256(convert_to(tags, 'UTF8'))
    FROM unnest(addends) GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, 3, 4, 5, 6
    ON CONFLICT (quarter, session, owner, model, upstream, tags_hash) DO UPDATE SET
        requests = t.requests + excluded.requests,
        unpriced_requests = t.unpriced_requests + excluded.unpriced_requests,
        estimated_requests = t.estimated_requests + excluded.estimated_requests,
        unpriced_possibly_billed = t.unpriced_possibly_billed + excluded.unpriced_possibly_billed,
        input_tokens = t.input_tokens + excluded.input_tokens,
        cache_read_tokens = t.cache_read_tokens + excluded.cache_read_tokens,
        cache_write_tokens = t.cache_write_tokens + excluded.cache_write_tokens,
        output_tokens = t.output_tokens + excluded.output_tokens,
        cost = t.cost + excluded.cost,
        possibly_billed = t.possibly_billed + excluded.possibly_billed;

    INSERT INTO sessions AS s (session, owner, source, fingerprint, tags, tagged_at, first_at, last_at,
        upstream, answered_at, unpriced_requests, cost, possibly_billed)
    SELECT session, owner, (array_agg(source ORDER BY ordinality))[1], min(fingerprint),
        (array_agg(tags ORDER BY tags = '{}', ended_at DESC, ordinality DESC))[1],
        max(ended_at) FILTER (WHERE tags <> '{}'), min(started_at), max(ended_at),
        (array_agg(upstream ORDER BY answered_at DESC) FILTER (WHERE answered_at IS NOT NULL))[1],
        max(answered_at), sum(unpriced_requests), sum(cost), sum(possibly_billed)
    FROM unnest(addends) WITH ORDINALITY GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (session, owner) DO UPDATE SET
        tags = CASE WHEN excluded.tagged_at >= coalesce(s.tagged_at, 0) THEN excluded.tags ELSE s.tags END,
        tagged_at = greatest(s.tagged_at, excluded.tagged_at),
        first_at = least(s.first_at, excluded.first_at),
        last_at = greatest(s.last_at, excluded.last_at),
        upstream = CASE WHEN excluded.answered_at >= coalesce(s.answered_at, 0) THEN excluded.upstream ELSE s.upstream END,
        answered_at = greatest(s.answered_at, excluded.answered_at),
        unpriced_requests = s.unpriced_requests + excluded.unpriced_requests,
        cost = s.cost + excluded.cost,
        possibly_billed = s.possibly_billed + excluded.possibly_billed,
        revision = s.revision + 1,
        changed = excluded.changed;

    INSERT INTO shares AS s
    SELECT session, owner, node, sum(cost), sum(possibly_billed) FROM unnest(addends) GROUP BY 1, 2, 3
    ON CONFLICT (session, owner, node) DO UPDATE SET
        cost = s.cost + excluded.cost,
        possibly_billed = s.possibly_billed + excluded.possibly_billed;

    INSERT INTO key_days AS k
    SELECT owner, started_at - started_at % 86400000, node, sum(cost + possibly_billed), sum(unpriced_requests)
    FROM unnest(addends) WHERE owner IN (SELECT name FROM keys) GROUP BY 1, 2, 3
    ON CONFLICT (name, day, node) DO UPDATE SET
        spend = k.spend + excluded.spend,
        unpriced_requests = k.unpriced_requests + excluded.unpriced_requests,
        changed = excluded.changed;

    INSERT INTO traffic AS t
    SELECT started_at - started_at % 900000, model, upstream, ascii(node) % 4, sum(requests),
        sum(unpriced_requests), sum(estimated_requests), sum(unpriced_possibly_billed),
        sum(input_tokens), sum(cache_read_tokens), sum(cache_write_tokens), sum(output_tokens),
        sum(cost), sum(possibly_billed), coalesce(sum(rescued), 0), coalesce(sum(lost), 0)
    FROM unnest(addends) GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
    ON CONFLICT (quarter, model, upstream, stripe) DO UPDATE SET
        requests = t.requests + excluded.requests,
        unpriced_requests = t.unpriced_requests + excluded.unpriced_requests,
        estimated_requests = t.estimated_requests + excluded.estimated_requests,
        unpriced_possibly_billed = t.unpriced_possibly_billed + excluded.unpriced_possibly_billed,
        input_tokens = t.input_tokens + excluded.input_tokens,
        cache_read_tokens = t.cache_read_tokens + excluded.cache_read_tokens,
        cache_write_tokens = t.cache_write_tokens + excluded.cache_write_tokens,
        output_tokens = t.output_tokens + excluded.output_tokens,
        cost = t.cost + excluded.cost,
        possibly_billed = t.possibly_billed + excluded.possibly_billed,
        rescued = t.rescued + excluded.rescued,
        lost = t.lost + excluded.lost;
END $$;

CREATE FUNCTION count_requests() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM add_up(array(
        SELECT (node, started_at, ended_at, session, owner, model, upstream, tags, session_source,
            fingerprint, CASE WHEN had_choice = 1 THEN started_at + first_token_ms END, 1,
            (cost IS NULL)::int, estimated, (possibly_billed IS NULL)::int, input_tokens,
            cache_read_tokens, cache_write_tokens, output_tokens, coalesce(cost, 0),
            coalesce(possibly_billed, 0), (outcome = 'ok' AND json_array_length(attempts::json) > 1)::int,
            (outcome = 'broken' OR outcome = 'failed'
                AND attempts::json -> -1 -> 'failure' ->> 'class' IS DISTINCT FROM 'final')::int)::addend
        FROM added WHERE outcome <> 'running' ORDER BY seq
    ));

    -- Once a minute for a model is enough, and more would make all nodes wait for one row.
    INSERT INTO reported_costs
    SELECT DISTINCT ON (upstream, model) upstream, model, input_tokens, cache_read_tokens,
        cache_write_tokens, output_tokens, reported_cost, ended_at
    FROM added a WHERE reported_cost > 0 AND NOT EXISTS (SELECT FROM reported_costs r
        WHERE (r.upstream, r.model) = (a.upstream, a.model) AND r.last_at > a.ended_at - 60000)
    ORDER BY upstream, model, ended_at DESC
    ON CONFLICT (upstream, model) DO UPDATE SET
        (input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost, last_at, changed) =
        (excluded.input_tokens, excluded.cache_read_tokens, excluded.cache_write_tokens,
            excluded.output_tokens, excluded.cost, excluded.last_at, excluded.changed);
    RETURN NULL;
END $$;

CREATE TRIGGER count_requests AFTER INSERT ON requests REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION count_requests();

-- A running call's record gives way to any later one, and a settled one to none. So a batch can be
-- sent any number of times.
CREATE FUNCTION receive_requests(sender text, batch json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    arrivals requests[] = array(SELECT r FROM json_populate_recordset(NULL::requests, batch) r);
BEGIN
    -- A batch that its sender gave up on may still be under way.
    PERFORM FROM nodes WHERE node = sender FOR UPDATE;
    DELETE FROM requests WHERE outcome = 'running' AND id IN (SELECT id FROM unnest(arrivals));
    INSERT INTO requests (id, process, outcome, refusal, started_at, ended_at, first_token_ms, owner,
        session, session_source, fingerprint, subagent, tags, endpoint, model, streamed, status, upstream,
        upstream_model, upstream_request_id, response_id, had_choice, attempts, rules, observed_rules,
        thinking_dropped, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens,
        reasoning_tokens, cost, cost_source, reported_cost, estimated, possibly_billed, node, seq)
    SELECT id, process, outcome, refusal, started_at, ended_at, first_token_ms, owner,
        session, session_source, fingerprint, subagent, tags, endpoint, model, streamed, status, upstream,
        upstream_model, upstream_request_id, response_id, had_choice, attempts, rules, observed_rules,
        thinking_dropped, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens,
        reasoning_tokens, cost, cost_source, reported_cost, estimated, possibly_billed, sender, seq
    FROM unnest(arrivals) ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION receive_pruned_totals(sender text, batch json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    arrivals addend[];
BEGIN
    WITH new AS (
        INSERT INTO carried_totals SELECT sender, (value ->> 'id')::bigint FROM json_array_elements(batch)
        ON CONFLICT DO NOTHING RETURNING id
    )
    SELECT array_agg(json_populate_record(NULL::addend, (value ->> 'addend')::json)) INTO arrivals
    FROM json_array_elements(batch) JOIN new ON id = (value ->> 'id')::bigint;
    PERFORM add_up(arrivals);
END $$;
