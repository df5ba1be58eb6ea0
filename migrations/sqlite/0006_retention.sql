CREATE INDEX requests_by_time ON requests (started_at);

-- Calls that started before this may be in the totals alone.
ALTER TABLE store ADD COLUMN pruned_before INTEGER NOT NULL DEFAULT 0;
