-- What each upstream's own price list last said, as JSON by model.
CREATE TABLE price_lists (
    seller TEXT NOT NULL PRIMARY KEY,
    prices TEXT NOT NULL
) STRICT;

-- The last cost that an upstream reported for a model, from which a budget can infer a price.
CREATE TABLE reported_costs (
    upstream TEXT NOT NULL,
    model TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    PRIMARY KEY (upstream, model)
) STRICT, WITHOUT ROWID;

INSERT OR REPLACE INTO reported_costs
SELECT upstream, model, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reported_cost
FROM requests WHERE reported_cost > 0 ORDER BY rowid;

CREATE TRIGGER keep_reported_cost AFTER INSERT ON requests WHEN NEW.reported_cost > 0 BEGIN
    INSERT INTO reported_costs VALUES (
        NEW.upstream, NEW.model, NEW.input_tokens, NEW.cache_read_tokens, NEW.cache_write_tokens,
        NEW.output_tokens, NEW.reported_cost
    ) ON CONFLICT DO UPDATE SET
        input_tokens = excluded.input_tokens,
        cache_read_tokens = excluded.cache_read_tokens,
        cache_write_tokens = excluded.cache_write_tokens,
        output_tokens = excluded.output_tokens,
        cost = excluded.cost;
END;
