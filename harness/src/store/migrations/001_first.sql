-- Times are Unix milliseconds. Circles are 1 (owner) to 4 (others).

CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
INSERT INTO meta VALUES ('store', lower(hex(randomblob(16))));

CREATE TABLE people (
    identity TEXT PRIMARY KEY,
    placed INTEGER, -- NULL until a person places them in a circle
    until INTEGER,
    blocked INTEGER NOT NULL DEFAULT 0,
    given_name TEXT, -- by an owner
    own_name TEXT, -- by themselves; it identifies nobody
    timezone TEXT,
    language TEXT,
    last_seen INTEGER
) WITHOUT ROWID;
CREATE INDEX people_placed ON people (placed) WHERE placed IS NOT NULL;

-- Bearer tokens, invitations, sign-in links and portal sessions, as hashes.
CREATE TABLE passes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash TEXT NOT NULL UNIQUE,
    purpose TEXT NOT NULL,
    identity TEXT,
    circle INTEGER,
    created INTEGER NOT NULL,
    expires INTEGER,
    last_used INTEGER
);

CREATE TABLE rooms (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    address TEXT NOT NULL UNIQUE,
    place INTEGER, -- a topic's group
    title TEXT,
    audience INTEGER NOT NULL DEFAULT 4,
    reason TEXT NOT NULL DEFAULT 'unchecked',
    checked INTEGER NOT NULL DEFAULT 0,
    conversation_start INTEGER NOT NULL DEFAULT 0, -- a record id
    cleaned_to INTEGER NOT NULL DEFAULT 0, -- a record id
    floor INTEGER NOT NULL DEFAULT 1, -- an agent's lowest influence since its last idle hour
    last_active INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE members (place INTEGER NOT NULL, identity TEXT NOT NULL, PRIMARY KEY (place, identity)) WITHOUT ROWID;
CREATE INDEX members_by_identity ON members (identity);

-- Things to do only once for a while: take an update in, tell someone of a limit.
CREATE TABLE once (key TEXT PRIMARY KEY, until INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    room INTEGER NOT NULL,
    lane TEXT NOT NULL,
    identity TEXT NOT NULL,
    received INTEGER NOT NULL,
    input TEXT NOT NULL
);
CREATE INDEX inbox_by_room ON inbox (room, lane);

CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    room INTEGER NOT NULL,
    identity TEXT NOT NULL,
    tick TEXT NOT NULL,
    labels TEXT NOT NULL,
    circle INTEGER NOT NULL,
    influence INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    recalled INTEGER NOT NULL,
    state TEXT NOT NULL,
    started INTEGER NOT NULL,
    finished INTEGER,
    frame TEXT, -- what an unfinished turn needs to go on
    model TEXT,
    model_calls INTEGER NOT NULL DEFAULT 0,
    model_millis INTEGER NOT NULL DEFAULT 0,
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cost REAL NOT NULL DEFAULT 0,
    needed_recall INTEGER -- the learner's label; NULL where the turn says nothing about it
);
CREATE INDEX turns_by_person ON turns (identity);
CREATE INDEX turns_by_circle ON turns (circle);
CREATE INDEX turns_open ON turns (room) WHERE finished IS NULL;

CREATE TABLE steps (id INTEGER PRIMARY KEY, turn INTEGER NOT NULL, message TEXT NOT NULL);
CREATE INDEX steps_by_turn ON steps (turn);

-- A turn's route: its calls and the hooks that ran.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL,
    time INTEGER NOT NULL,
    tool TEXT NOT NULL,
    summary TEXT NOT NULL,
    decision TEXT NOT NULL,
    rule TEXT NOT NULL,
    exit_code INTEGER,
    millis INTEGER
);
CREATE INDEX calls_by_turn ON calls (turn);
CREATE TABLE hook_runs (turn INTEGER NOT NULL, plugin TEXT NOT NULL, hook TEXT NOT NULL, vetoed INTEGER NOT NULL, millis INTEGER NOT NULL);
CREATE INDEX hook_runs_by_turn ON hook_runs (turn);

CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn INTEGER NOT NULL,
    path TEXT NOT NULL,
    replaced TEXT -- the name under trash/ of what was there; NULL for a new file
);
CREATE INDEX changes_by_turn ON changes (turn);

CREATE TABLE approvals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn INTEGER NOT NULL,
    identity TEXT NOT NULL,
    room INTEGER NOT NULL,
    question TEXT NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    ruling TEXT,
    decided_by TEXT
);
CREATE INDEX approvals_pending ON approvals (expires) WHERE ruling IS NULL;
CREATE INDEX approvals_by_turn ON approvals (turn);

CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    room INTEGER NOT NULL,
    place INTEGER NOT NULL,
    kind TEXT NOT NULL,
    privacy INTEGER NOT NULL,
    influence INTEGER NOT NULL,
    role TEXT NOT NULL,
    identity TEXT,
    author TEXT NOT NULL,
    time INTEGER NOT NULL,
    text TEXT NOT NULL,
    turn INTEGER,
    exchange TEXT, -- a reply's tool calls and their results
    covers INTEGER, -- the last record that a summary or digest stands for
    source_id TEXT,
    fingerprint TEXT
);
CREATE INDEX records_by_room ON records (room);
CREATE INDEX records_by_turn ON records (turn) WHERE turn IS NOT NULL;
CREATE INDEX records_notes ON records (room) WHERE role = 'note';
CREATE INDEX records_summaries ON records (room) WHERE role = 'summary';
CREATE UNIQUE INDEX records_imported ON records (fingerprint) WHERE fingerprint IS NOT NULL;

CREATE TABLE derivations (source INTEGER NOT NULL, record INTEGER NOT NULL, PRIMARY KEY (source, record)) WITHOUT ROWID;
CREATE TABLE erasures (seq INTEGER PRIMARY KEY AUTOINCREMENT, record INTEGER NOT NULL);

CREATE TABLE inbox_files (
    path TEXT PRIMARY KEY, -- from the workspace
    place INTEGER NOT NULL,
    kind TEXT NOT NULL,
    privacy INTEGER NOT NULL,
    influence INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    room INTEGER NOT NULL,
    post TEXT NOT NULL,
    parts_done INTEGER NOT NULL DEFAULT 0,
    created INTEGER NOT NULL
);
CREATE INDEX outbox_by_room ON outbox (room);

-- Which record or request a channel's message shows.
CREATE TABLE shown (place INTEGER NOT NULL, message INTEGER NOT NULL, record INTEGER, approval INTEGER, PRIMARY KEY (place, message)) WITHOUT ROWID;
CREATE INDEX shown_cards ON shown (approval) WHERE approval IS NOT NULL;

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    identity TEXT NOT NULL,
    room INTEGER NOT NULL,
    circle INTEGER NOT NULL,
    influence INTEGER NOT NULL,
    privacy INTEGER NOT NULL,
    errand TEXT NOT NULL,
    text TEXT NOT NULL,
    cron TEXT,
    zone TEXT NOT NULL,
    next INTEGER, -- NULL while paused
    failures INTEGER NOT NULL DEFAULT 0,
    origin INTEGER -- the turn that made it
);
CREATE INDEX tasks_due ON tasks (next) WHERE next IS NOT NULL;
CREATE INDEX tasks_by_person ON tasks (identity);
CREATE TABLE task_releases (task INTEGER NOT NULL, destination TEXT NOT NULL, PRIMARY KEY (task, destination)) WITHOUT ROWID;

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    action TEXT NOT NULL,
    args TEXT NOT NULL,
    resource TEXT NOT NULL,
    turn INTEGER NOT NULL,
    room INTEGER NOT NULL,
    identity TEXT NOT NULL,
    labels TEXT NOT NULL,
    state TEXT NOT NULL,
    created INTEGER NOT NULL
);
CREATE INDEX jobs_by_resource ON jobs (resource, state);

CREATE TABLE usage (
    day TEXT NOT NULL,
    circle INTEGER NOT NULL,
    identity TEXT NOT NULL,
    calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost REAL NOT NULL,
    PRIMARY KEY (day, identity, circle)
) WITHOUT ROWID;

-- Totals for budgets, charts and metrics, so that none of them reads every turn.
CREATE TABLE tallies (
    day TEXT NOT NULL,
    circle INTEGER NOT NULL,
    turns INTEGER NOT NULL,
    refusals INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    cost REAL NOT NULL,
    PRIMARY KEY (day, circle)
) WITHOUT ROWID;

-- Entries on their way to a hash-chained log, and where each log ends.
CREATE TABLE chain_pending (id INTEGER PRIMARY KEY, chain TEXT NOT NULL, entry TEXT NOT NULL);
CREATE TABLE chain_heads (chain TEXT PRIMARY KEY, seq INTEGER NOT NULL, hash TEXT NOT NULL, length INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE plugins (name TEXT PRIMARY KEY, active INTEGER NOT NULL, manifest_sha256 TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE skills (
    name TEXT PRIMARY KEY,
    description TEXT NOT NULL,
    circle INTEGER NOT NULL,
    approved INTEGER NOT NULL,
    proposed_by TEXT
) WITHOUT ROWID;
