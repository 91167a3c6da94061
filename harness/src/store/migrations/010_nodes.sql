-- Other machines that offer commands and files.
CREATE TABLE nodes (
    name TEXT PRIMARY KEY,
    secret TEXT NOT NULL UNIQUE, -- the hash of its code and, once it has joined, of its token
    code_expires INTEGER, -- NULL once it has joined
    is_connected INTEGER NOT NULL DEFAULT 0,
    last_seen INTEGER
);
