-- From here on the nodes work out the sums themselves.
DROP TRIGGER count_requests ON requests;
DROP TRIGGER count_stand_ins ON requests;
DROP TRIGGER follow_fingerprints ON requests;
DROP FUNCTION count_requests, count_stand_ins, follow_fingerprints, add_up;

-- An older node's batch that is under way must fail, or its records would be in no sum.
ALTER TABLE requests DROP COLUMN rescued, ALTER COLUMN queued_ms DROP DEFAULT;

-- An older node keeps rows that are refused in this way, and goes on pulling keys and caps.
CREATE OR REPLACE FUNCTION receive_requests(sender text, batch json) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    RAISE 'the database has been upgraded: this node''s records arrive once it is upgraded too';
END $$;

CREATE OR REPLACE FUNCTION receive_pruned_totals(sender text, batch json) RETURNS void LANGUAGE sql
AS 'SELECT receive_requests(sender, batch)';

DROP TYPE addend;
