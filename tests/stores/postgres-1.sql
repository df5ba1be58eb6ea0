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
INSERT INTO public._sqlx_migrations VALUES (1, 'fleet', '2026-12-29 21:59:02.586701+00', true, '\x66670718840f3b44a4eef7c663b13d38c604f03ec3faa2d06cd782197ceb30c8f6ad7bc81161be8d9f175df1c9134588', 48430453);
INSERT INTO public.key_salts VALUES ('\x60e4dd08d8ca45a796dffad1fdf678b9391d39ce691749be9150dd2ecd9ed9f4', '726');
INSERT INTO public.key_secrets VALUES ('\x62e6c111928c3b7f8bc297bc31508080aa82b9520f7cb256599bc644ae54d4e8', 'alice', NULL, '742');
INSERT INTO public.keys VALUES ('alice', 200000000000, 'month', '[]', NULL, '{"team":"infra"}', 1798581549451, NULL, NULL, '742');
INSERT INTO public.nodes VALUES ('c3abc35bf8082b8b', 6, 6);
INSERT INTO public.requests VALUES ('01a2c3d0-6ddf-76dc-8657-148333e2b178', '9e4feef08af64924880d2b88f06ec14d', 'ok', NULL, 1798581546465, 1798581546489, 23, 'local', 'priced', 'prefix', NULL, NULL, '{"team":"infra"}', 'chat/completions', 'm', 0, 200, 'mock', NULL, NULL, NULL, 0, '[{"upstream":"mock","start_ms":21,"duration_ms":2,"status":200,"failure":null}]', '["cleanup"]', '[]', 0, 800, 200, 0, 100, 0, 2640000, 'configured', NULL, 0, 0, 'c3abc35bf8082b8b', 1, '731');
INSERT INTO public.requests VALUES ('01a2c3d0-6dfe-761f-8834-063a096836bf', '9e4feef08af64924880d2b88f06ec14d', 'ok', NULL, 1798581546495, 1798581546736, 241, 'local', 'priced', 'prefix', NULL, NULL, '{}', 'chat/completions', 'm', 0, 200, 'mock', NULL, NULL, NULL, 0, '[{"upstream":"mock","start_ms":0,"duration_ms":1,"status":null,"failure":{"class":"transient","kind":"closed","code":null,"possibly_billed":true}},{"upstream":"mock","start_ms":238,"duration_ms":3,"status":200,"failure":null}]', '[]', '[]', 0, 800, 200, 0, 100, 0, 2640000, 'configured', NULL, 0, 1640000, 'c3abc35bf8082b8b', 2, '733');
INSERT INTO public.requests VALUES ('01a2c3d0-6ef4-75ac-9819-1480d21ce82f', '9e4feef08af64924880d2b88f06ec14d', 'ok', NULL, 1798581546740, 1798581546996, 254, 'local', 'mixed', 'prefix', NULL, NULL, '{}', 'chat/completions', 'unknown-model', 0, 200, 'mock', NULL, NULL, NULL, 0, '[{"upstream":"mock","start_ms":252,"duration_ms":3,"status":200,"failure":null}]', '[]', '[]', 0, 800, 200, 0, 100, 0, NULL, NULL, NULL, 0, 0, 'c3abc35bf8082b8b', 3, '736');
INSERT INTO public.requests VALUES ('01a2c3d0-6ff7-766f-8b53-b42a821f363d', '9e4feef08af64924880d2b88f06ec14d', 'failed', NULL, 1798581547000, 1798581547266, NULL, 'local', 'mixed', 'prefix', NULL, NULL, '{}', 'chat/completions', 'm', 0, 503, 'mock', NULL, NULL, NULL, 0, '[{"upstream":"mock","start_ms":0,"duration_ms":2,"status":503,"failure":{"class":"transient","kind":"status","code":null,"possibly_billed":false}},{"upstream":"mock","start_ms":264,"duration_ms":2,"status":503,"failure":{"class":"transient","kind":"status","code":null,"possibly_billed":false}}]', '[]', '[]', 0, 0, 0, 0, 0, 0, 0, NULL, NULL, 0, 0, 'c3abc35bf8082b8b', 4, '739');
INSERT INTO public.requests VALUES ('01a2c3d0-7105-757d-babe-fea62c4451a4', '9e4feef08af64924880d2b88f06ec14d', 'ok', NULL, 1798581547270, 1798581547272, 2, 'local', 'mixed', 'prefix', NULL, NULL, '{}', 'chat/completions', 'm', 0, 200, 'mock', NULL, NULL, NULL, 0, '[{"upstream":"mock","start_ms":0,"duration_ms":2,"status":200,"failure":null}]', '[]', '[]', 0, 800, 200, 0, 100, 0, 2640000, 'configured', NULL, 0, 0, 'c3abc35bf8082b8b', 6, '739');
INSERT INTO public.sessions VALUES ('priced', 'local', 'prefix', NULL, '{"team":"infra"}', 1798581546489, 1798581546465, 1798581546736, NULL, NULL, 0, 5280000, 1640000, 2, '733');
INSERT INTO public.sessions VALUES ('mixed', 'local', 'prefix', NULL, '{}', NULL, 1798581546740, 1798581547272, NULL, NULL, 1, 2640000, 0, 2, '739');
INSERT INTO public.shares VALUES ('priced', 'local', 'c3abc35bf8082b8b', 5280000, 1640000);
INSERT INTO public.shares VALUES ('mixed', 'local', 'c3abc35bf8082b8b', 2640000, 0);
INSERT INTO public.store VALUES ('\x60e4dd08d8ca45a796dffad1fdf678b9391d39ce691749be9150dd2ecd9ed9f4', '\x068780c8b97ac2c316c50e7377ba46968f5a4a959dadff66370b88f895ac6cbf', 0);
INSERT INTO public.tool_calls VALUES ('mixed', 'local', -2722613397892403380, 'ok', 1, 1, 0, 0, 0);
INSERT INTO public.totals VALUES (1798580700000, 'priced', 'local', 'm', 'mock', '{"team":"infra"}', 1, 0, 0, 0, 800, 200, 0, 100, 2640000, 0, '\xa73a727debcc9df969f5e6e78da46de26ffb353549e6d28f1558c6836cf06a77');
INSERT INTO public.totals VALUES (1798580700000, 'priced', 'local', 'm', 'mock', '{}', 1, 0, 0, 0, 800, 200, 0, 100, 2640000, 1640000, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1798580700000, 'mixed', 'local', 'unknown-model', 'mock', '{}', 1, 1, 0, 0, 800, 200, 0, 100, 0, 0, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.totals VALUES (1798580700000, 'mixed', 'local', 'm', 'mock', '{}', 2, 0, 0, 0, 800, 200, 0, 100, 2640000, 0, '\x44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a');
INSERT INTO public.traffic VALUES (1798580700000, 'unknown-model', 'mock', 3, 1, 1, 0, 0, 800, 200, 0, 100, 0, 0, 0, 0);
INSERT INTO public.traffic VALUES (1798580700000, 'm', 'mock', 3, 4, 0, 0, 0, 2400, 600, 0, 300, 7920000, 1640000, 1, 1);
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
