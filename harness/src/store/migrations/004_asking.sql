-- Asking less.

-- How a turn's clean retry ended, if it had one.
ALTER TABLE turns ADD COLUMN retry TEXT;
-- The links that a turn came across, which later turns of its conversation may follow.
ALTER TABLE turns ADD COLUMN links TEXT;

-- For receipts: the hash of what was written, the least trusted circle that reads there, and whether it is a draft.
ALTER TABLE changes ADD COLUMN digest TEXT;
ALTER TABLE changes ADD COLUMN readers INTEGER;
ALTER TABLE changes ADD COLUMN is_draft INTEGER NOT NULL DEFAULT 0;
-- The room to which what was replaced was private, so that undo makes it so again.
ALTER TABLE changes ADD COLUMN was_private_to TEXT;

CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    identity TEXT NOT NULL,
    room INTEGER NOT NULL,
    scope TEXT NOT NULL,
    granted_by TEXT NOT NULL,
    expires INTEGER NOT NULL
);
CREATE INDEX grants_by_identity ON grants (identity, room);

ALTER TABLE people ADD COLUMN deputy_until INTEGER;
-- The owner who has allowed a request that waits for a second one.
ALTER TABLE approvals ADD COLUMN first_owner TEXT;

-- What the guard's first verdict on each call rested on, for `policy replay`.
CREATE TABLE decisions (id INTEGER PRIMARY KEY, turn INTEGER NOT NULL, time INTEGER NOT NULL, grounds TEXT NOT NULL);
CREATE INDEX decisions_by_turn ON decisions (turn);
CREATE INDEX decisions_by_time ON decisions (time);
