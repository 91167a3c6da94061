-- Labels follow data: whatever a turn makes keeps the authors of what the turn was shown.

ALTER TABLE records ADD COLUMN authors TEXT; -- NULL in older records, whose authors are presumed from their circles

ALTER TABLE rooms ADD COLUMN floor_authors TEXT NOT NULL DEFAULT '{}';
UPDATE rooms SET floor_authors = '{"outsiders":true}' WHERE floor > 1;
ALTER TABLE rooms ADD COLUMN unknown_readers INTEGER;

-- An older task that a terminal session made asks as that session would have by default.
ALTER TABLE tasks ADD COLUMN inherited TEXT NOT NULL DEFAULT '';
UPDATE tasks SET inherited = json_object(
    'authors', json_object('people', json_array(identity), 'outsiders', json(iif(influence > circle, 'true', 'false'))),
    'restraints', json_object('mode', iif(identity = 'cli' AND origin IS NOT NULL, 'ask', NULL)));

-- These were granted by cards that said "Allow once".
DROP TABLE task_releases;

-- Files and folders that hold words of anyone but an owner, or that are private to a room.
CREATE TABLE file_labels (
    path TEXT PRIMARY KEY, -- from the workspace, or absolute outside it
    authorship TEXT NOT NULL,
    private_to TEXT,
    labelled INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO file_labels
SELECT path,
       json_object('influence', influence, 'authors', json_object('outsiders', json(iif(influence > 1, 'true', 'false')))),
       json_object('place', place, 'kind', kind, 'privacy', privacy), 0
FROM inbox_files;
DROP TABLE inbox_files;

-- Other files from before are labelled on first need, since that takes the policy and the disk.
INSERT INTO meta SELECT 'unlabelled-files-until', CAST(unixepoch('subsec') * 1000 AS INTEGER) + 1 WHERE EXISTS (SELECT 1 FROM turns);

-- Commands under way whose changes to files have yet to be labelled.
CREATE TABLE file_scans (id INTEGER PRIMARY KEY AUTOINCREMENT, scan TEXT NOT NULL);

ALTER TABLE changes ADD COLUMN authorship TEXT; -- of what was replaced, for undo; NULL for an owner's words

-- The last that is known of someone's joining or leaving a group.
CREATE TABLE movements (
    place INTEGER NOT NULL,
    identity TEXT NOT NULL,
    has_joined INTEGER NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (place, identity)
) WITHOUT ROWID;

-- An untrusted server's tools, as an owner has accepted them and as it offers them now.
CREATE TABLE tool_pins (server TEXT PRIMARY KEY, accepted TEXT NOT NULL, offered TEXT NOT NULL) WITHOUT ROWID;
