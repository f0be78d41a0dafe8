-- Pack 0 is the user's. A repository is known by its git folder, which its worktrees share.
CREATE TABLE packs (id INTEGER PRIMARY KEY, repository TEXT UNIQUE);
INSERT INTO packs VALUES (0, NULL);

-- AUTOINCREMENT: a forgotten claim's id must never come to mean another claim.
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
-- How many claims hold a word. The empty word counts them all.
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
-- `heard` says how a conversation learnt of the step: 0 not yet, 1 by its command, 2 by its receipt.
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
