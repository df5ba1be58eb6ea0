-- What a budget was charged for attempts without a price. It goes only into the sums that budgets read.
ALTER TABLE requests ADD COLUMN stand_in bigint NOT NULL DEFAULT 0;

CREATE FUNCTION count_stand_ins() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF NOT EXISTS (SELECT FROM added WHERE stand_in > 0) THEN
        RETURN NULL;
    END IF;

    UPDATE sessions s SET possibly_billed = possibly_billed + a.amount
    FROM (SELECT session, owner, sum(stand_in) AS amount FROM added WHERE outcome <> 'running' GROUP BY 1, 2) a
    WHERE (s.session, s.owner) = (a.session, a.owner);

    UPDATE shares s SET possibly_billed = possibly_billed + a.amount
    FROM (SELECT session, owner, node, sum(stand_in) AS amount FROM added WHERE outcome <> 'running' GROUP BY 1, 2, 3) a
    WHERE (s.session, s.owner, s.node) = (a.session, a.owner, a.node);

    UPDATE key_days k SET spend = spend + a.amount
    FROM (SELECT owner, started_at - started_at % 86400000 AS day, node, sum(stand_in) AS amount
        FROM added WHERE outcome <> 'running' GROUP BY 1, 2, 3) a
    WHERE (k.name, k.day, k.node) = (a.owner, a.day, a.node);
    RETURN NULL;
END $$;

-- Triggers run in the order of their names, so count_requests has made and locked those rows.
CREATE TRIGGER count_stand_ins AFTER INSERT ON requests REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION count_stand_ins();

ALTER TABLE requests ADD COLUMN answered_model label, ADD COLUMN estimated_because text;

-- A session's fingerprint follows its conversation as that grows.
CREATE FUNCTION follow_fingerprints() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    UPDATE sessions s SET fingerprint = a.fingerprint
    FROM (SELECT DISTINCT ON (session, owner) session, owner, fingerprint, ended_at FROM added
        WHERE outcome <> 'running' AND fingerprint IS NOT NULL ORDER BY session, owner, ended_at DESC, seq DESC) a
    WHERE (s.session, s.owner) = (a.session, a.owner) AND a.ended_at >= s.last_at
        AND s.fingerprint IS DISTINCT FROM a.fingerprint;
    RETURN NULL;
END $$;

CREATE TRIGGER follow_fingerprints AFTER INSERT ON requests REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION follow_fingerprints();

CREATE OR REPLACE FUNCTION receive_requests(sender text, batch json) RETURNS void LANGUAGE plpgsql AS $$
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
        reasoning_tokens, cost, cost_source, reported_cost, estimated, possibly_billed, queued_ms, rescued,
        stand_in, answered_model, estimated_because, node, seq)
    SELECT id, process, outcome, refusal, started_at, ended_at, first_token_ms, owner,
        session, session_source, fingerprint, subagent, tags, endpoint, model, streamed, status, upstream,
        upstream_model, upstream_request_id, response_id, had_choice, attempts, rules, observed_rules,
        thinking_dropped, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens,
        reasoning_tokens, cost, cost_source, reported_cost, estimated, possibly_billed, coalesce(queued_ms, 0),
        rescued, coalesce(stand_in, 0), answered_model, estimated_because, sender, seq
    FROM unnest(arrivals) ON CONFLICT DO NOTHING;
END $$;
