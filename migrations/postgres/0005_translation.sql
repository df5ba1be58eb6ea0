-- The last two are lists of names, as JSON.
ALTER TABLE requests
    ADD COLUMN requested_model label,
    ADD COLUMN upstream_dialect text,
    ADD COLUMN dropped_fields text NOT NULL DEFAULT '[]',
    ADD COLUMN repairs text NOT NULL DEFAULT '[]';
