-- What a connector keeps of its service: how far it has read, its rooms, and its encryption keys.
CREATE TABLE channel_items (
    channel TEXT NOT NULL,
    shelf TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, -- JSON
    PRIMARY KEY (channel, shelf, key)
) WITHOUT ROWID;

-- The public keys by which a person in an encrypted chat is known.
CREATE TABLE known_keys (
    identity TEXT PRIMARY KEY,
    keys TEXT NOT NULL, -- a JSON list
    proposed TEXT, -- the list that would replace it, once an owner accepts
    code TEXT -- names that proposal on a card
) WITHOUT ROWID;

-- For the portal's filters, which would otherwise read every turn to find a few.
CREATE INDEX turns_failed ON turns (id) WHERE state = 'failed';
CREATE INDEX turns_by_start ON turns (started);
