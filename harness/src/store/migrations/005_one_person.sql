-- One person, one memory.

-- The row that a linked identity had of its own, which unlinking gives back.
ALTER TABLE identities ADD COLUMN former_person INTEGER;
-- When it last wrote to circlet in a chat service's direct chat.
ALTER TABLE identities ADD COLUMN last_chat INTEGER;
UPDATE identities SET last_chat = last_seen WHERE identity IN (SELECT address FROM rooms) AND identity NOT GLOB 'agent:*' AND identity NOT GLOB 'portal:*';
-- Taken off the trust list, so that whoever is given this name next is somebody else.
ALTER TABLE identities ADD COLUMN is_removed INTEGER NOT NULL DEFAULT 0;

-- Links that people have asked for, from the code to the last press.
CREATE TABLE links (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    asker TEXT NOT NULL,
    room INTEGER NOT NULL,
    code_hash TEXT UNIQUE, -- NULL once it is used
    other TEXT,
    is_confirmed INTEGER NOT NULL DEFAULT 0,
    expires INTEGER NOT NULL
);

-- A note that a newer one has replaced. It is in no prompt and no index.
ALTER TABLE records ADD COLUMN replaced_by INTEGER;
CREATE INDEX records_replaced ON records (replaced_by) WHERE replaced_by IS NOT NULL;
DROP INDEX records_notes;
CREATE INDEX records_notes ON records (place) WHERE role = 'note';
-- The turns that saved a note which was there already. Their calls hold its words.
CREATE TABLE note_repeats (note INTEGER NOT NULL, turn INTEGER NOT NULL);
CREATE INDEX note_repeats_by_note ON note_repeats (note);
CREATE INDEX note_repeats_by_turn ON note_repeats (turn);

-- The record after which a long conversation's history begins. It moves in large steps.
ALTER TABLE rooms ADD COLUMN history_start INTEGER NOT NULL DEFAULT 0;
-- The least trusted circle that may have given a group its title, if it was renamed after circlet came.
ALTER TABLE rooms ADD COLUMN renamed_by INTEGER;
