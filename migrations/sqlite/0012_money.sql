-- What a budget was charged for attempts without a price. It goes only into the sums that budgets read.
ALTER TABLE requests ADD COLUMN stand_in INTEGER NOT NULL DEFAULT 0;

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
