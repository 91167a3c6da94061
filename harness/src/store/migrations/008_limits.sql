-- Limits.

-- How often work was taken up again without getting any further.
ALTER TABLE turns ADD COLUMN restarts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE inbox ADD COLUMN tries INTEGER NOT NULL DEFAULT 0;

-- What has been handed in on a day, by one person or by a whole circle.
CREATE TABLE quotas (
  day TEXT NOT NULL,
  whose TEXT NOT NULL,
  messages INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  PRIMARY KEY (day, whose)
) WITHOUT ROWID;
