-- `totals` without sessions, owners and tags, so that a report which needs none of them reads few rows.
CREATE TABLE traffic (
    quarter INTEGER NOT NULL,
    model TEXT NOT NULL,
    upstream TEXT NOT NULL,
    requests INTEGER NOT NULL,
    unpriced_requests INTEGER NOT NULL,
    estimated_requests INTEGER NOT NULL,
    unpriced_possibly_billed INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    possibly_billed INTEGER NOT NULL,
    -- Calls that were answered whole after a failed attempt.
    rescued INTEGER NOT NULL DEFAULT 0,
    -- Calls that broke off, or that failed for a cause which a retry might have mended.
    lost INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (quarter, model, upstream)
) STRICT, WITHOUT ROWID;

INSERT INTO traffic
SELECT quarter, model, upstream, sum(requests), sum(unpriced_requests), sum(estimated_requests),
    sum(unpriced_possibly_billed), sum(input_tokens), sum(cache_read_tokens), sum(cache_write_tokens),
    sum(output_tokens), sum(cost), sum(possibly_billed), 0, 0
FROM totals GROUP BY quarter, model, upstream;

UPDATE traffic SET rescued = calls.rescued, lost = calls.lost FROM (
    SELECT started_at - started_at % 900000 AS quarter, model, upstream,
        sum(outcome = 'ok' AND json_array_length(attempts) > 1) AS rescued,
        sum(outcome = 'broken' OR outcome = 'failed' AND attempts ->> '$[#-1].failure.class' IS NOT 'final') AS lost
    FROM requests GROUP BY 1, 2, 3
) calls WHERE (traffic.quarter, traffic.model, traffic.upstream) = (calls.quarter, calls.model, calls.upstream);

CREATE TRIGGER add_to_traffic AFTER INSERT ON requests WHEN NEW.outcome <> 'running' BEGIN
    INSERT INTO traffic VALUES (
        NEW.started_at - NEW.started_at % 900000, NEW.model, NEW.upstream,
        1, NEW.cost IS NULL, NEW.estimated, NEW.possibly_billed IS NULL,
        NEW.input_tokens, NEW.cache_read_tokens, NEW.cache_write_tokens, NEW.output_tokens,
        coalesce(NEW.cost, 0), coalesce(NEW.possibly_billed, 0),
        NEW.outcome = 'ok' AND json_array_length(NEW.attempts) > 1,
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
