-- The portal.

-- What a person has chosen there. It outranks what their chat service says.
ALTER TABLE people ADD COLUMN chosen_name TEXT;
ALTER TABLE people ADD COLUMN chosen_language TEXT;

-- How a record of a portal chat is shown. One without a row has no buttons, and code's words in it are Markdown.
CREATE TABLE portal_posts (
    record INTEGER PRIMARY KEY,
    is_markdown INTEGER NOT NULL,
    buttons TEXT NOT NULL,
    list INTEGER, -- it stands for this list, as that is now
    is_listing INTEGER NOT NULL -- it quotes other records, so it goes when anything is erased
);
CREATE INDEX portal_listings ON portal_posts (record) WHERE is_listing;

-- The last record that a portal chat's person has had on their screen.
ALTER TABLE rooms ADD COLUMN read_to INTEGER NOT NULL DEFAULT 0;
UPDATE rooms SET read_to = (SELECT coalesce(max(id), 0) FROM records);

ALTER TABLE turns ADD COLUMN failure TEXT;
CREATE INDEX calls_by_tool ON calls (tool, turn);
CREATE INDEX calls_refused ON calls (turn) WHERE decision = 'deny';
