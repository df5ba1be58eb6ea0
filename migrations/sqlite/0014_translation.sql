ALTER TABLE requests ADD COLUMN requested_model TEXT;
ALTER TABLE requests ADD COLUMN upstream_dialect TEXT;

-- Lists of names, as JSON.
ALTER TABLE requests ADD COLUMN dropped_fields TEXT NOT NULL DEFAULT '[]';
ALTER TABLE requests ADD COLUMN repairs TEXT NOT NULL DEFAULT '[]';
