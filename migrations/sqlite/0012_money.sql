-- What a budget was charged for attempts without a price. It goes only into the sums that budgets read.
ALTER TABLE requests ADD COLUMN stand_in INTEGER NOT NULL DEFAULT 0;

CREATE TRIGGER add_stand_in_to_budgets AFTER INSERT ON requests
WHEN NEW.outcome <> 'running' AND NEW.stand_in > 0 BEGIN
    INSERT INTO session_budgets (session, owner, possibly_billed)
    VALUES (NEW.session, NEW.owner, NEW.stand_in)
    ON CONFLICT DO UPDATE SET possibly_billed = possibly_billed + excluded.possibly_billed;

    INSERT INTO key_days
    SELECT name, NEW.started_at - NEW.started_at % 86400000, NEW.stand_in, 0 FROM keys WHERE name = NEW.owner
    ON CONFLICT DO UPDATE SET spend = spend + excluded.spend;
END;

ALTER TABLE requests ADD COLUMN answered_model TEXT;
ALTER TABLE requests ADD COLUMN estimated_because TEXT;

-- What each call in flight under a cap has spent and reserved, for the other processes to see.
CREATE TABLE reservations (
    call TEXT NOT NULL,
    budget TEXT NOT NULL,
    process TEXT NOT NULL,
    amount INTEGER NOT NULL,
    PRIMARY KEY (call, budget)
) STRICT, WITHOUT ROWID;

CREATE INDEX reservations_by_budget ON reservations (budget, amount);

CREATE TRIGGER end_reservation AFTER INSERT ON requests WHEN NEW.outcome <> 'running' BEGIN
    DELETE FROM reservations WHERE call = NEW.id;
END;

-- A session's fingerprint follows its conversation as that grows.
CREATE TRIGGER follow_fingerprint AFTER INSERT ON requests
WHEN NEW.outcome <> 'running' AND NEW.fingerprint IS NOT NULL BEGIN
    UPDATE sessions SET fingerprint = NEW.fingerprint
    WHERE session = NEW.session AND owner = NEW.owner AND fingerprint IS NOT NEW.fingerprint;
END;
