-- Format 3: what became of each fetched artifact, and the suite and variant that its name was taken to mean.

ALTER TABLE download_facts ADD COLUMN outcome VARCHAR;
ALTER TABLE download_facts ADD COLUMN workflow VARCHAR;
ALTER TABLE download_facts ADD COLUMN label VARCHAR;
ALTER TABLE download_facts ADD COLUMN suite VARCHAR;
ALTER TABLE download_facts ADD COLUMN variant VARCHAR;
ALTER TABLE download_facts ADD COLUMN build VARCHAR;
ALTER TABLE download_facts ADD COLUMN pull_request VARCHAR;
