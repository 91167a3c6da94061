-- Model services and outside servers.

ALTER TABLE usage ADD COLUMN cache_read_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE usage ADD COLUMN cache_write_tokens INTEGER NOT NULL DEFAULT 0;

-- A person's own account with an outside server.
CREATE TABLE logins (
    server TEXT NOT NULL,
    identity TEXT NOT NULL,
    sealed BLOB NOT NULL, -- its tokens, under a key that is not in the store
    tools TEXT, -- an untrusted server's, as it first listed them
    PRIMARY KEY (server, identity)
);
