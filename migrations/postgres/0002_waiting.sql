ALTER TABLE requests
    ADD COLUMN queued_ms bigint NOT NULL DEFAULT 0,
    -- Null where an earlier version wrote the record, which counted every further attempt as a rescue.
    ADD COLUMN rescued bigint;

CREATE OR REPLACE FUNCTION count_requests() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM add_up(array(
        SELECT (node, started_at, ended_at, session, owner, model, upstream, tags, session_source,
            fingerprint, CASE WHEN had_choice = 1 THEN started_at + first_token_ms END, 1,
            (cost IS NULL)::int, estimated, (possibly_billed IS NULL)::int, input_tokens,
            cache_read_tokens, cache_write_tokens, output_tokens, coalesce(cost, 0),
            coalesce(possibly_billed, 0),
            coalesce(rescued, (outcome = 'ok' AND json_array_length(attempts::json) > 1)::int),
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
