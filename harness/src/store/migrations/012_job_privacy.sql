-- How private its turn's request was. An older job goes by its labels alone.
ALTER TABLE jobs ADD COLUMN privacy INTEGER NOT NULL DEFAULT 4;
