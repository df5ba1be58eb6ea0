SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE TYPE public.addend AS (
	node text,
	started_at bigint,
	ended_at bigint,
	session text,
	owner text,
	model text,
	upstream text,
	tags text,
	source text,
	fingerprint text,
	answered_at bigint,
	requests bigint,
	unpriced_requests bigint,
	estimated_requests bigint,
	unpriced_possibly_billed bigint,
	input_tokens bigint,
	cache_read_tokens bigint,
	cache_write_tokens bigint,
	output_tokens bigint,
	cost bigint,
	possibly_billed bigint,
	rescued bigint,
	lost bigint
);
CREATE DOMAIN public.label AS text COLLATE pg_catalog."C";
CREATE FUNCTION public.add_up(addends public.addend[]) RETURNS void
    LANGUAGE plpgsql
    AS $$ BEGIN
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
CREATE FUNCTION public.count_requests() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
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
CREATE FUNCTION public.receive_pruned_totals(sender text, batch json) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION public.receive_requests(sender text, batch json) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION public.touch() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
    NEW.changed = pg_current_xact_id();
    RETURN NEW;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.alerts (
    id public.label NOT NULL,
    claimed_at bigint NOT NULL
);
CREATE TABLE public.carried_totals (
    node public.label NOT NULL,
    id bigint NOT NULL
);
CREATE TABLE public.findings (
    session public.label NOT NULL,
    owner public.label NOT NULL,
    id bigint NOT NULL,
    kind public.label NOT NULL,
    rowid bigint NOT NULL
);
ALTER TABLE public.findings ALTER COLUMN rowid ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.findings_rowid_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.key_days (
    name public.label NOT NULL,
    day bigint NOT NULL,
    node public.label NOT NULL,
    spend bigint NOT NULL,
    unpriced_requests bigint NOT NULL,
    changed xid8 DEFAULT pg_current_xact_id() NOT NULL
);
CREATE TABLE public.key_salts (
    salt bytea NOT NULL,
    changed xid8 DEFAULT pg_current_xact_id() NOT NULL
);
CREATE TABLE public.key_secrets (
    hash bytea NOT NULL,
    name public.label NOT NULL,
    retired_at bigint,
    changed xid8 DEFAULT pg_current_xact_id() NOT NULL
);
CREATE TABLE public.keys (
    name public.label NOT NULL,
    budget bigint,
    period public.label NOT NULL,
    models public.label NOT NULL,
    rpm bigint,
    tags public.label NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint,
    revoked_at bigint,
    changed xid8 DEFAULT pg_current_xact_id() NOT NULL
);
CREATE TABLE public.nodes (
    node public.label NOT NULL,
    received bigint DEFAULT 0 NOT NULL,
    confirmed bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.reported_costs (
    upstream public.label NOT NULL,
    model public.label NOT NULL,
    input_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost bigint NOT NULL,
    last_at bigint NOT NULL,
    changed xid8 DEFAULT pg_current_xact_id() NOT NULL
);
CREATE TABLE public.requests (
    id public.label NOT NULL,
    process public.label NOT NULL,
    outcome public.label NOT NULL,
    refusal public.label,
    started_at bigint NOT NULL,
    ended_at bigint NOT NULL,
    first_token_ms bigint,
    owner public.label NOT NULL,
    session public.label NOT NULL,
    session_source public.label NOT NULL,
    fingerprint public.label,
    subagent public.label,
    tags public.label NOT NULL,
    endpoint public.label NOT NULL,
    model public.label NOT NULL,
    streamed bigint NOT NULL,
    status bigint,
    upstream public.label NOT NULL,
    upstream_model public.label,
    upstream_request_id public.label,
    response_id public.label,
    had_choice bigint DEFAULT 0 NOT NULL,
    attempts public.label NOT NULL,
    rules public.label NOT NULL,
    observed_rules public.label NOT NULL,
    thinking_dropped bigint NOT NULL,
    input_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    reasoning_tokens bigint NOT NULL,
    cost bigint,
    cost_source public.label,
    reported_cost bigint,
    estimated bigint NOT NULL,
    possibly_billed bigint,
    node public.label DEFAULT ''::text NOT NULL,
    seq bigint DEFAULT 0 NOT NULL,
    changed xid8 DEFAULT pg_current_xact_id() NOT NULL
);
CREATE TABLE public.session_budgets (
    session public.label NOT NULL,
    owner public.label NOT NULL,
    cap bigint,
    cap_is_granted bigint NOT NULL,
    cap_set_at bigint NOT NULL,
    cap_raised_at bigint NOT NULL,
    changed xid8 DEFAULT pg_current_xact_id() NOT NULL
);
CREATE TABLE public.sessions (
    session public.label NOT NULL,
    owner public.label NOT NULL,
    source public.label NOT NULL,
    fingerprint public.label,
    tags public.label NOT NULL,
    tagged_at bigint,
    first_at bigint NOT NULL,
    last_at bigint NOT NULL,
    upstream public.label,
    answered_at bigint,
    unpriced_requests bigint NOT NULL,
    cost bigint NOT NULL,
    possibly_billed bigint NOT NULL,
    revision bigint DEFAULT 1 NOT NULL,
    changed xid8 DEFAULT pg_current_xact_id() NOT NULL
);
CREATE TABLE public.shares (
    session public.label NOT NULL,
    owner public.label NOT NULL,
    node public.label NOT NULL,
    cost bigint NOT NULL,
    possibly_billed bigint NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE public.store (
    salt bytea NOT NULL,
    nodes_salt bytea,
    pruned_before bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.tool_calls (
    session public.label NOT NULL,
    owner public.label NOT NULL,
    id bigint NOT NULL,
    outcome public.label NOT NULL,
    is_shell bigint NOT NULL,
    verifies bigint NOT NULL,
    edits bigint NOT NULL,
    destroys bigint NOT NULL,
    pushes bigint NOT NULL
);
CREATE TABLE public.totals (
    quarter bigint NOT NULL,
    session public.label NOT NULL,
    owner public.label NOT NULL,
    model public.label NOT NULL,
    upstream public.label NOT NULL,
    tags public.label NOT NULL,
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
    tags_hash bytea NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE public.traffic (
    quarter bigint NOT NULL,
    model public.label NOT NULL,
    upstream public.label NOT NULL,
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
    lost bigint NOT NULL
)
WITH (fillfactor='80');
INSERT INTO public._sqlx_migrations VALUES (1, 'fleet', '2026-12-31 10:06:56.390103+00', true, '\x66670718840f3b44a4eef7c663b13d38c604f03ec3faa2d06cd782197ceb30c8f6ad7bc81161be8d9f175df1c9134588', 57908934);
INSERT INTO public.alerts VALUES ('["local","capped",null,"0.005",80]', 1798711618584);
INSERT INTO public.alerts VALUES ('["local","capped",null,"0.005",100]', 1798711618591);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 1);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 2);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 3);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 4);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 5);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 6);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 7);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 8);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 9);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 10);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 11);
INSERT INTO public.carried_totals VALUES ('f86928eced269f31', 12);
INSERT INTO public.key_days VALUES ('alice', 1790035200000, 'f86928eced269f31', 4400000, 0, '734');
INSERT INTO public.key_days VALUES ('alice', 1790121600000, 'f86928eced269f31', 1500000, 0, '734');
INSERT INTO public.key_days VALUES ('alice', 1790208000000, 'f86928eced269f31', 3700000, 0, '734');
INSERT INTO public.key_days VALUES ('alice', 1790294400000, 'f86928eced269f31', 1900000, 0, '734');
INSERT INTO public.key_days VALUES ('alice', 1790380800000, 'f86928eced269f31', 4100000, 0, '734');
INSERT INTO public.key_days VALUES ('alice', 1798675200000, 'f86928eced269f31', 3000000, 0, '737');
INSERT INTO public.key_salts VALUES ('\x3e5282bf22394f14a1f2510acd54b93be45ce8f9b0a74dd6bab74a79bad63df3', '726');
INSERT INTO public.key_salts VALUES ('\x1f106f19fb24805bd9bbbf405033afe1cfc1b25d0545da9d770a220257660705', '728');
INSERT INTO public.key_secrets VALUES ('\x1ffb3599d64f82b4f7cddd9cf431f50a4f2983d9bc352625249a390eaabf1ff8', 'alice', NULL, '730');
INSERT INTO public.key_secrets VALUES ('\x3e72afabfbaf4701518a29d5d00c6b825b37ad9ce81914cc545739de9a6835c3', 'gone', 0, '730');
INSERT INTO public.keys VALUES ('alice', 1000000000, 'month', '[]', NULL, '{"team":"infra"}', 1798711614097, NULL, NULL, '729');
INSERT INTO public.keys VALUES ('gone', NULL, 'month', '[]', NULL, '{}', 1798711614161, NULL, 1798711614231, '729');
INSERT INTO public.nodes VALUES ('f86928eced269f31', 20, 20);
INSERT INTO public.reported_costs VALUES ('127.0.0.1:25901', 'told', 1000, 0, 0, 100, 7000000, 1798711618554, '744');
INSERT INTO public.requests VALUES ('01a2cb91-2ae2-7008-aa77-1422167be6d8', '2155ae9686bc453ba9475d75ec60a6ac', 'ok', NULL, 1798711618277, 1798711618289, 11, 'alice', 'keyed', 'prefix', NULL, NULL, '{"team":"infra"}', 'chat/completions', 'm', 0, 200, '127.0.0.1:25901', NULL, NULL, NULL, 0, '[{"upstream":"127.0.0.1:25901","start_ms":8,"duration_ms":3,"status":200,"failure":null}]', '[]', '[]', 0, 1000, 0, 0, 100, 0, 3000000, 'configured', NULL, 0, 0, 'f86928eced269f31', 13, '737');
INSERT INTO public.requests VALUES ('01a2cb91-2af5-7539-b7fc-a8c2063c533a', '2155ae9686bc453ba9475d75ec60a6ac', 'ok', NULL, 1798711618294, 1798711618540, 245, 'local', 'l', 'prefix', NULL, NULL, '{}', 'chat/completions', 'listed', 0, 200, '127.0.0.1:25901', NULL, NULL, NULL, 0, '[{"upstream":"127.0.0.1:25901","start_ms":240,"duration_ms":5,"status":200,"failure":null}]', '[]', '[]', 0, 1000, 0, 0, 100, 0, 1500000, 'listed', NULL, 0, 0, 'f86928eced269f31', 14, '739');
INSERT INTO public.requests VALUES ('01a2cb91-2bee-77ed-8a17-f978ad1d168e', '2155ae9686bc453ba9475d75ec60a6ac', 'ok', NULL, 1798711618543, 1798711618554, 11, 'local', 't', 'prefix', NULL, NULL, '{}', 'chat/completions', 'told', 0, 200, '127.0.0.1:25901', NULL, NULL, NULL, 0, '[{"upstream":"127.0.0.1:25901","start_ms":8,"duration_ms":3,"status":200,"failure":null}]', '[]', '[]', 0, 1000, 0, 0, 100, 0, 7000000, 'reported', 7000000, 0, 0, 'f86928eced269f31', 15, '744');
INSERT INTO public.requests VALUES ('01a2cb91-2bff-73af-8952-6b3bea031449', '2155ae9686bc453ba9475d75ec60a6ac', 'ok', NULL, 1798711618559, 1798711618568, 6, 'local', 'u', 'prefix', NULL, NULL, '{}', 'chat/completions', 'nope', 0, 200, '127.0.0.1:25901', NULL, NULL, NULL, 0, '[{"upstream":"127.0.0.1:25901","start_ms":4,"duration_ms":4,"status":200,"failure":null}]', '[]', '[]', 0, 1000, 0, 0, 100, 0, NULL, NULL, NULL, 0, 0, 'f86928eced269f31', 16, '744');
INSERT INTO public.requests VALUES ('01a2cb91-2c0b-7599-a3c2-8776f50f3f64', '2155ae9686bc453ba9475d75ec60a6ac', 'ok', NULL, 1798711618575, 1798711618578, 2, 'local', 'capped', 'prefix', NULL, NULL, '{}', 'chat/completions', 'm', 0, 200, '127.0.0.1:25901', NULL, NULL, NULL, 0, '[{"upstream":"127.0.0.1:25901","start_ms":0,"duration_ms":2,"status":200,"failure":null}]', '[]', '[]', 0, 1000, 0, 0, 100, 0, 3000000, 'configured', NULL, 0, 0, 'f86928eced269f31', 18, '744');
INSERT INTO public.requests VALUES ('01a2cb91-2c15-7133-a59e-30ca0e1bf684', '2155ae9686bc453ba9475d75ec60a6ac', 'ok', NULL, 1798711618581, 1798711618584, 2, 'local', 'capped', 'prefix', NULL, NULL, '{}', 'chat/completions', 'm', 0, 200, '127.0.0.1:25901', NULL, NULL, NULL, 0, '[{"upstream":"127.0.0.1:25901","start_ms":0,"duration_ms":2,"status":200,"failure":null}]', '[]', '[]', 0, 1000, 0, 0, 100, 0, 3000000, 'configured', NULL, 0, 0, 'f86928eced269f31', 19, '744');
INSERT INTO public.requests VALUES ('01a2cb91-2c1d-751d-9349-1c46a103cfcf', '2155ae9686bc453ba9475d75ec60a6ac', 'refused', 'budget_exceeded', 1798711618589, 1798711618590, NULL, 'local', 'capped', 'prefix', NULL, NULL, '{}', 'chat/completions', 'm', 0, 402, '', NULL, NULL, NULL, 0, '[]', '[]', '[]', 0, 0, 0, 0, 0, 0, 0, NULL, NULL, 0, 0, 'f86928eced269f31', 20, '744');
INSERT INTO public.session_budgets VALUES ('capped', 'local', 5000000, 0, 1798711618574, 0, '743');
INSERT INTO public.sessions VALUES ('old-0', 'local', 'header', NULL, '{"team":"é"}', 1790480000900, 1790080000000, 1790480000900, NULL, NULL, 3, 6000000, 4200000, 1, '734');
INSERT INTO public.sessions VALUES ('old-1', 'alice', 'header', NULL, '{"team":"é"}', 1790440000900, 1790040000000, 1790440000900, NULL, NULL, 0, 12000000, 3600000, 1, '734');
INSERT INTO public.sessions VALUES ('keyed', 'alice', 'prefix', NULL, '{"team":"infra"}', 1798711618289, 1798711618277, 1798711618289, NULL, NULL, 0, 3000000, 0, 1, '737');
INSERT INTO public.sessions VALUES ('l', 'local', 'prefix', NULL, '{}', NULL, 1798711618294, 1798711618540, NULL, NULL, 0, 1500000, 0, 1, '739');
INSERT INTO public.sessions VALUES ('capped', 'local', 'prefix', NULL, '{}', NULL, 1798711618575, 1798711618590, NULL, NULL, 0, 6000000, 0, 1, '744');
INSERT INTO public.sessions VALUES ('t', 'local', 'prefix', NULL, '{}', NULL, 1798711618543, 1798711618554, NULL, NULL, 0, 7000000, 0, 1, '744');
INSERT INTO public.sessions VALUES ('u', 'local', 'prefix', NULL, '{}', NULL, 1798711618559, 1798711618568, NULL, NULL, 1, 0, 0, 1, '744');
INSERT INTO public.shares VALUES ('old-0', 'local', 'f86928eced269f31', 6000000, 4200000);
INSERT INTO public.shares VALUES ('old-1', 'alice', 'f86928eced269f31', 12000000, 3600000);
INSERT INTO public.shares VALUES ('keyed', 'alice', 'f86928eced269f31', 3000000, 0);
INSERT INTO public.shares VALUES ('l', 'local', 'f86928eced269f31', 1500000, 0);
INSERT INTO public.shares VALUES ('capped', 'local', 'f86928eced269f31', 6000000, 0);
INSERT INTO public.shares VALUES ('u', 'local', 'f86928eced269f31', 0, 0);
INSERT INTO public.shares VALUES ('t', 'local', 'f86928eced269f31', 7000000, 0);
INSERT INTO public.store VALUES ('\x3e5282bf22394f14a1f2510acd54b93be45ce8f9b0a74dd6bab74a79bad63df3', '\x1f106f19fb24805bd9bbbf405033afe1cfc1b25d0545da9d770a220257660705', 1790480000001);
INSERT INTO public.totals VALUES (1790039700000, 'old-1', 'alice', 'm', 'a', '{}', 1, 0, 0, 0, 1000, 20, 3, 100, 1000000, 100000, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1790079300000, 'old-0', 'local', 'm', 'a', '{}', 1, 0, 0, 0, 1000, 20, 3, 100, 2000000, 200000, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1790119800000, 'old-1', 'alice', 'm', 'a', '{"team":"é"}', 1, 0, 1, 0, 1000, 20, 3, 100, 3000000, 300000, '\xb62e4a3341a01f87be60add882dd2bbf4260bed5c9bdf5040fb50a27c36159b5');
INSERT INTO public.totals VALUES (1790159400000, 'old-0', 'local', 'm', 'a', '{}', 1, 1, 0, 0, 1000, 20, 3, 100, 0, 400000, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1790199900000, 'old-1', 'alice', 'm', 'a', '{}', 1, 0, 0, 0, 1000, 20, 3, 100, 1000000, 500000, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1790239500000, 'old-0', 'local', 'm', 'a', '{"team":"é"}', 1, 0, 1, 0, 1000, 20, 3, 100, 2000000, 600000, '\xb62e4a3341a01f87be60add882dd2bbf4260bed5c9bdf5040fb50a27c36159b5');
INSERT INTO public.totals VALUES (1790280000000, 'old-1', 'alice', 'm', 'a', '{}', 1, 0, 0, 0, 1000, 20, 3, 100, 3000000, 700000, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1790319600000, 'old-0', 'local', 'm', 'a', '{}', 1, 1, 0, 0, 1000, 20, 3, 100, 0, 800000, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1790359200000, 'old-1', 'alice', 'm', 'a', '{"team":"é"}', 1, 0, 1, 0, 1000, 20, 3, 100, 1000000, 900000, '\xb62e4a3341a01f87be60add882dd2bbf4260bed5c9bdf5040fb50a27c36159b5');
INSERT INTO public.totals VALUES (1790399700000, 'old-0', 'local', 'm', 'a', '{}', 1, 0, 0, 0, 1000, 20, 3, 100, 2000000, 1000000, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1790439300000, 'old-1', 'alice', 'm', 'a', '{}', 1, 0, 0, 0, 1000, 20, 3, 100, 3000000, 1100000, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1790479800000, 'old-0', 'local', 'm', 'a', '{"team":"é"}', 1, 1, 1, 0, 1000, 20, 3, 100, 0, 1200000, '\xb62e4a3341a01f87be60add882dd2bbf4260bed5c9bdf5040fb50a27c36159b5');
INSERT INTO public.totals VALUES (1798711200000, 'keyed', 'alice', 'm', '127.0.0.1:25901', '{"team":"infra"}', 1, 0, 0, 0, 1000, 0, 0, 100, 3000000, 0, '\xa73a727debcc9df969f5e6e78da46de26ffb353549e6d28f1558c6836cf06a77');
INSERT INTO public.totals VALUES (1798711200000, 'l', 'local', 'listed', '127.0.0.1:25901', '{}', 1, 0, 0, 0, 1000, 0, 0, 100, 1500000, 0, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1798711200000, 'capped', 'local', 'm', '', '{}', 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1798711200000, 'capped', 'local', 'm', '127.0.0.1:25901', '{}', 2, 0, 0, 0, 2000, 0, 0, 200, 6000000, 0, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1798711200000, 't', 'local', 'told', '127.0.0.1:25901', '{}', 1, 0, 0, 0, 1000, 0, 0, 100, 7000000, 0, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1798711200000, 'u', 'local', 'nope', '127.0.0.1:25901', '{}', 1, 1, 0, 0, 1000, 0, 0, 100, 0, 0, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.traffic VALUES (1790039700000, 'm', 'a', 2, 1, 0, 0, 0, 1000, 20, 3, 100, 1000000, 100000, 0, 0);
INSERT INTO public.traffic VALUES (1790079300000, 'm', 'a', 2, 1, 0, 0, 0, 1000, 20, 3, 100, 2000000, 200000, 0, 0);
INSERT INTO public.traffic VALUES (1790119800000, 'm', 'a', 2, 1, 0, 1, 0, 1000, 20, 3, 100, 3000000, 300000, 0, 0);
INSERT INTO public.traffic VALUES (1790159400000, 'm', 'a', 2, 1, 1, 0, 0, 1000, 20, 3, 100, 0, 400000, 0, 0);
INSERT INTO public.traffic VALUES (1790199900000, 'm', 'a', 2, 1, 0, 0, 0, 1000, 20, 3, 100, 1000000, 500000, 0, 0);
INSERT INTO public.traffic VALUES (1790239500000, 'm', 'a', 2, 1, 0, 1, 0, 1000, 20, 3, 100, 2000000, 600000, 0, 0);
INSERT INTO public.traffic VALUES (1790280000000, 'm', 'a', 2, 1, 0, 0, 0, 1000, 20, 3, 100, 3000000, 700000, 0, 0);
INSERT INTO public.traffic VALUES (1790319600000, 'm', 'a', 2, 1, 1, 0, 0, 1000, 20, 3, 100, 0, 800000, 0, 0);
INSERT INTO public.traffic VALUES (1790359200000, 'm', 'a', 2, 1, 0, 1, 0, 1000, 20, 3, 100, 1000000, 900000, 0, 0);
INSERT INTO public.traffic VALUES (1790399700000, 'm', 'a', 2, 1, 0, 0, 0, 1000, 20, 3, 100, 2000000, 1000000, 0, 0);
INSERT INTO public.traffic VALUES (1790439300000, 'm', 'a', 2, 1, 0, 0, 0, 1000, 20, 3, 100, 3000000, 1100000, 0, 0);
INSERT INTO public.traffic VALUES (1790479800000, 'm', 'a', 2, 1, 1, 1, 0, 1000, 20, 3, 100, 0, 1200000, 0, 0);
INSERT INTO public.traffic VALUES (1798711200000, 'listed', '127.0.0.1:25901', 2, 1, 0, 0, 0, 1000, 0, 0, 100, 1500000, 0, 0, 0);
INSERT INTO public.traffic VALUES (1798711200000, 'm', '', 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.traffic VALUES (1798711200000, 'm', '127.0.0.1:25901', 2, 3, 0, 0, 0, 3000, 0, 0, 300, 9000000, 0, 0, 0);
INSERT INTO public.traffic VALUES (1798711200000, 'nope', '127.0.0.1:25901', 2, 1, 1, 0, 0, 1000, 0, 0, 100, 0, 0, 0, 0);
INSERT INTO public.traffic VALUES (1798711200000, 'told', '127.0.0.1:25901', 2, 1, 0, 0, 0, 1000, 0, 0, 100, 7000000, 0, 0, 0);
SELECT pg_catalog.setval('public.findings_rowid_seq', 1, false);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.carried_totals
    ADD CONSTRAINT carried_totals_pkey PRIMARY KEY (node, id);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (session, owner, id);
ALTER TABLE ONLY public.key_days
    ADD CONSTRAINT key_days_pkey PRIMARY KEY (name, day, node);
ALTER TABLE ONLY public.key_salts
    ADD CONSTRAINT key_salts_pkey PRIMARY KEY (salt);
ALTER TABLE ONLY public.key_secrets
    ADD CONSTRAINT key_secrets_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (node);
ALTER TABLE ONLY public.reported_costs
    ADD CONSTRAINT reported_costs_pkey PRIMARY KEY (upstream, model);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.session_budgets
    ADD CONSTRAINT session_budgets_pkey PRIMARY KEY (session, owner);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (session, owner);
ALTER TABLE ONLY public.shares
    ADD CONSTRAINT shares_pkey PRIMARY KEY (session, owner, node);
ALTER TABLE ONLY public.tool_calls
    ADD CONSTRAINT tool_calls_pkey PRIMARY KEY (session, owner, id);
ALTER TABLE ONLY public.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (quarter, session, owner, model, upstream, tags_hash);
ALTER TABLE ONLY public.traffic
    ADD CONSTRAINT traffic_pkey PRIMARY KEY (quarter, model, upstream, stripe);
CREATE INDEX key_days_by_change ON public.key_days USING btree (changed);
CREATE INDEX key_secrets_by_change ON public.key_secrets USING btree (changed);
CREATE INDEX key_secrets_by_name ON public.key_secrets USING btree (name);
CREATE INDEX keys_by_change ON public.keys USING btree (changed);
CREATE INDEX links_by_change ON public.requests USING btree (changed) WHERE ((response_id IS NOT NULL) OR (subagent IS NOT NULL));
CREATE INDEX reported_costs_by_change ON public.reported_costs USING btree (changed);
CREATE INDEX requests_by_response ON public.requests USING btree (response_id, owner) WHERE (response_id IS NOT NULL);
CREATE INDEX requests_by_session ON public.requests USING btree (session, owner, id);
CREATE INDEX requests_by_subagent ON public.requests USING btree (subagent, owner) WHERE (subagent IS NOT NULL);
CREATE INDEX requests_by_time ON public.requests USING btree (started_at, id);
CREATE INDEX requests_running ON public.requests USING btree (session) WHERE ((outcome)::text = 'running'::text);
CREATE INDEX session_budgets_by_change ON public.session_budgets USING btree (changed);
CREATE INDEX sessions_by_change ON public.sessions USING btree (changed);
CREATE INDEX sessions_by_recency ON public.sessions USING btree (last_at);
CREATE INDEX totals_by_session ON public.totals USING btree (session, owner);
CREATE TRIGGER count_requests AFTER INSERT ON public.requests REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.count_requests();
CREATE TRIGGER touch BEFORE UPDATE ON public.key_secrets FOR EACH ROW EXECUTE FUNCTION public.touch();
CREATE TRIGGER touch BEFORE UPDATE ON public.keys FOR EACH ROW EXECUTE FUNCTION public.touch();
CREATE TRIGGER touch BEFORE UPDATE ON public.session_budgets FOR EACH ROW EXECUTE FUNCTION public.touch();
