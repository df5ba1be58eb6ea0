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
