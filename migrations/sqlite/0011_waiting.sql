-- How long a call waited for an upstream: in line, for a rate limit, or in backoff.
ALTER TABLE requests ADD COLUMN queued_ms INTEGER NOT NULL DEFAULT 0;

-- Whether it was answered whole after a failure of the upstream's. Null where an earlier version
-- wrote the record, which counted every further attempt as one.
ALTER TABLE requests ADD COLUMN rescued INTEGER;

-- Each is a scheme, host and port from which an HTTP answer has come.
CREATE TABLE answered_addresses (origin TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

DROP TRIGGER add_to_traffic;

CREATE TRIGGER add_to_traffic AFTER INSERT ON requests WHEN NEW.outcome <> 'running' BEGIN
    INSERT INTO traffic VALUES (
        NEW.started_at - NEW.started_at % 900000, NEW.model, NEW.upstream,
        1, NEW.cost IS NULL, NEW.estimated, NEW.possibly_billed IS NULL,
        NEW.input_tokens, NEW.cache_read_tokens, NEW.cache_write_tokens, NEW.output_tokens,
        coalesce(NEW.cost, 0), coalesce(NEW.possibly_billed, 0),
        coalesce(NEW.rescued, NEW.outcome = 'ok' AND json_array_length(NEW.attempts) > 1),
        NEW.outcome = 'broken' OR NEW.outcome = 'failed' AND NEW.attempts ->> '$[#-1].failure.class' IS NOT 'final'
    ) ON CONFLICT DO UPDATE SET
        requests = requests + excluded.requests,
        unpriced_requests = unpriced_requests + excluded.unpriced_requests,
        estimated_requests = estimated_requests + excluded.estimated_requests,
        unpriced_possibly_billed = unpriced_possibly_billed + excluded.unpriced_possibly_billed,
        input_tokens = input_tokens + excluded.input_tokens,
        cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens,
        cache_write_tokens = cache_write_tokens + excluded.cache_write_tokens,
        output_tokens = output_tokens + excluded.output_tokens,
        cost = cost + excluded.cost,
        possibly_billed = possibly_billed + excluded.possibly_billed,
        rescued = rescued + excluded.rescued,
        lost = lost + excluded.lost;
END;
