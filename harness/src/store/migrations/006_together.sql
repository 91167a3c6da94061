-- Working together.

-- Whoever belongs to an enrolled group has at least its circle. There, `members` holds those who were confirmed so far.
ALTER TABLE rooms ADD COLUMN enrolled INTEGER;
CREATE INDEX rooms_enrolled ON rooms (enrolled) WHERE enrolled IS NOT NULL;
ALTER TABLE people ADD COLUMN enrolled INTEGER; -- the most trusted of their groups' circles
CREATE INDEX people_enrolled ON people (enrolled) WHERE enrolled IS NOT NULL;
ALTER TABLE rooms ADD COLUMN is_private INTEGER NOT NULL DEFAULT 0;
CREATE INDEX rooms_private ON rooms (is_private) WHERE is_private;

ALTER TABLE passes ADD COLUMN uses INTEGER NOT NULL DEFAULT 1;

CREATE INDEX records_published ON records (privacy) WHERE kind = 'published';
-- An older home may have a folder named public that was never meant for everyone.
INSERT INTO meta SELECT 'public-is-unreviewed', 1 WHERE EXISTS (SELECT 1 FROM turns) OR EXISTS (SELECT 1 FROM people);

CREATE TABLE lists (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    homes TEXT NOT NULL,
    creator TEXT NOT NULL,
    authorship TEXT NOT NULL,
    options TEXT NOT NULL,
    closes INTEGER,
    is_closed INTEGER NOT NULL DEFAULT 0,
    turn INTEGER -- the turn that made it
);
CREATE INDEX lists_closing ON lists (closes) WHERE closes IS NOT NULL AND NOT is_closed;

CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    list INTEGER NOT NULL,
    done INTEGER NOT NULL DEFAULT 0,
    ticked_in INTEGER, -- the turn that last set `done`, unless a button has since
    was_done INTEGER -- before that turn
);
CREATE INDEX entries_by_list ON entries (list);
CREATE INDEX entries_ticked ON entries (ticked_in) WHERE ticked_in IS NOT NULL;

-- An entry's words. The last is in force, so undoing or forgetting one brings back the one before.
CREATE TABLE wordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    entry INTEGER NOT NULL,
    text TEXT NOT NULL,
    identity TEXT NOT NULL,
    authorship TEXT NOT NULL,
    time INTEGER NOT NULL,
    turn INTEGER
);
CREATE INDEX wordings_by_entry ON wordings (entry);
CREATE INDEX wordings_by_turn ON wordings (turn) WHERE turn IS NOT NULL;

-- The one message that shows a list in a room. It is NULL until it has been sent.
CREATE TABLE list_messages (list INTEGER NOT NULL, room INTEGER NOT NULL, message TEXT, PRIMARY KEY (list, room)) WITHOUT ROWID;

-- Who has sent something to which room. The words are in the record.
CREATE TABLE relays (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    batch INTEGER NOT NULL,
    sender TEXT NOT NULL,
    room INTEGER NOT NULL,
    record INTEGER,
    state TEXT NOT NULL,
    takes_replies INTEGER NOT NULL,
    reports_arrival INTEGER NOT NULL,
    counted INTEGER -- when it counted against its sender's rate, if it did
);
CREATE INDEX relays_by_batch ON relays (batch, state);
CREATE INDEX relays_by_sender ON relays (sender, counted);
CREATE INDEX relays_by_record ON relays (record) WHERE takes_replies;

CREATE TABLE mutes (identity TEXT NOT NULL, sender TEXT NOT NULL, PRIMARY KEY (identity, sender)) WITHOUT ROWID;
