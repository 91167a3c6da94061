-- A person holds trust and preferences; an identity is how one channel knows them.

ALTER TABLE people RENAME TO people_1;
DROP INDEX people_placed;

CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    placed INTEGER, -- NULL until a person places them in a circle
    until INTEGER,
    blocked INTEGER NOT NULL DEFAULT 0,
    given_name TEXT, -- by an owner
    timezone TEXT
);
CREATE INDEX people_placed ON people (placed) WHERE placed IS NOT NULL;

CREATE TABLE identities (
    identity TEXT PRIMARY KEY,
    person INTEGER NOT NULL,
    own_name TEXT, -- by themselves; it identifies nobody
    language TEXT,
    last_seen INTEGER
) WITHOUT ROWID;
CREATE INDEX identities_by_person ON identities (person);

INSERT INTO identities SELECT identity, row_number() OVER (ORDER BY identity), own_name, language, last_seen FROM people_1;
INSERT INTO people SELECT person, placed, until, blocked, given_name, timezone FROM people_1 JOIN identities USING (identity);
DROP TABLE people_1;

-- A message's id is text in most channels. Only a card's last part, which has the buttons, names its request.

ALTER TABLE shown RENAME TO shown_1;
CREATE TABLE shown (place INTEGER NOT NULL, message TEXT NOT NULL, record INTEGER, approval INTEGER, PRIMARY KEY (place, message)) WITHOUT ROWID;
INSERT INTO shown
SELECT place, message, record,
       iif(message = (SELECT max(message) FROM shown_1 WHERE approval = part.approval AND place = part.place), approval, NULL)
FROM shown_1 part;
DROP TABLE shown_1;
CREATE INDEX shown_cards ON shown (approval) WHERE approval IS NOT NULL;

-- Each channel's updates are told from repeats under its own prefix. Format 1 had one channel.

UPDATE once SET key = 'tg ' || key WHERE key GLOB 'update *';
