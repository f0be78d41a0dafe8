-- A store as version 1 wrote it. Every later release must open it, so it is never edited.
CREATE TABLE packs (id INTEGER PRIMARY KEY, repository TEXT UNIQUE);
CREATE TABLE claims (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pack INTEGER NOT NULL REFERENCES packs,
    text TEXT NOT NULL,
    words TEXT NOT NULL,
    source TEXT NOT NULL,
    date TEXT NOT NULL,
    standing INTEGER NOT NULL,
    review TEXT,
    rule TEXT,
    supersedes INTEGER,
    superseded INTEGER NOT NULL DEFAULT 0,
    uses INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX claims_by_text ON claims (text, pack);
CREATE INDEX claims_by_review ON claims (review, pack) WHERE review IS NOT NULL AND NOT superseded;
CREATE INDEX claims_with_rules ON claims (id) WHERE rule IS NOT NULL;
CREATE VIRTUAL TABLE claim_index USING fts5 (terms, content = '', tokenize = 'ascii');
CREATE TABLE word_counts (
    word TEXT NOT NULL,
    shelf INTEGER NOT NULL,
    claims INTEGER NOT NULL,
    PRIMARY KEY (word, shelf)
) WITHOUT ROWID;
CREATE TABLE work_items (
    id INTEGER PRIMARY KEY,
    pack INTEGER NOT NULL REFERENCES packs,
    title TEXT NOT NULL,
    opened TEXT NOT NULL,
    holder TEXT,
    closed TEXT
);
CREATE TABLE work_steps (
    id INTEGER PRIMARY KEY,
    item INTEGER NOT NULL REFERENCES work_items,
    verb TEXT NOT NULL,
    author TEXT NOT NULL,
    note TEXT,
    time INTEGER NOT NULL,
    receipt TEXT NOT NULL UNIQUE,
    heard INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX work_steps_by_item ON work_steps (item);
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    pack INTEGER NOT NULL REFERENCES packs,
    question TEXT NOT NULL,
    options TEXT NOT NULL,
    members TEXT NOT NULL,
    quorum INTEGER NOT NULL,
    opened TEXT NOT NULL,
    closed INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE ballots (
    decision INTEGER NOT NULL REFERENCES decisions,
    member TEXT NOT NULL,
    choice TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (decision, member)
);
INSERT INTO packs VALUES (0, NULL);
INSERT INTO claims VALUES (1, 0, 'The staging database listens on port 5432.', 'stage databas listen port 5432', 'runbook', '2026-01-05', 0, NULL, NULL, NULL, 1, 0);
INSERT INTO claims VALUES (2, 0, 'The staging database listens on port 5433.', 'stage databas listen port 5433', 'runbook', '2026-02-01', 1, '2026-03-01', NULL, 1, 0, 0);
INSERT INTO claims VALUES (3, 0, 'Destroying infrastructure is for people.', 'destroy infrastructur peopl', 'ada', '2026-12-25', 0, NULL, '{"id":"claim","level":"deny","reason":"Destroying infrastructure is for people.","commands":["terraform destroy"],"reads":[],"writes":[],"examples":[],"counter-examples":[]}', NULL, 0, 0);
INSERT INTO word_counts VALUES ('', 0, 1);
INSERT INTO word_counts VALUES ('', 1, 1);
INSERT INTO word_counts VALUES ('5433', 1, 1);
INSERT INTO word_counts VALUES ('databas', 1, 1);
INSERT INTO word_counts VALUES ('destroy', 0, 1);
INSERT INTO word_counts VALUES ('infrastructur', 0, 1);
INSERT INTO word_counts VALUES ('listen', 1, 1);
INSERT INTO word_counts VALUES ('peopl', 0, 1);
INSERT INTO word_counts VALUES ('port', 1, 1);
INSERT INTO word_counts VALUES ('stage', 1, 1);
INSERT INTO work_items VALUES (1, 0, 'Fix the login form', '2026-12-25', 'ada', NULL);
INSERT INTO work_steps VALUES (1, 1, 'take', 'ada', NULL, 1798219120, 'lrw-1ebbcfb6ef93', 0);
INSERT INTO work_steps VALUES (2, 1, 'note', 'ada', 'Found the cause', 1798219120, 'lrw-fb323a2c1d80', 0);
INSERT INTO decisions VALUES (1, 0, 'Which database?', '["sqlite","postgres"]', '["ada","bo"]', 2, '2026-02-01', 0);
INSERT INTO ballots VALUES (1, 'ada', 'sqlite', 'One file');
INSERT INTO claim_index (rowid, terms) VALUES (2, '1xstage 1xdatabas 1xlisten 1xport 1x5433');
INSERT INTO claim_index (rowid, terms) VALUES (3, '0xdestroy 0xinfrastructur 0xpeopl');
PRAGMA user_version = 1;
