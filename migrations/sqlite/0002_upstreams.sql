-- The name that was sent, if the upstream has another for the model.
ALTER TABLE requests ADD COLUMN upstream_model TEXT;

-- What a later call of the same owner may give as its previous_response_id.
ALTER TABLE requests ADD COLUMN response_id TEXT;

CREATE INDEX requests_by_response ON requests (response_id, owner) WHERE response_id IS NOT NULL;
