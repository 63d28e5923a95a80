-- A study's file. docs/appendix/study.md describes it; store.py holds its version.
-- Times are UTC, in ISO 8601.

CREATE TABLE study (
    table_name TEXT NOT NULL,
    target     TEXT NOT NULL,
    class_0    TEXT NOT NULL,
    class_1    TEXT NOT NULL,
    settings   TEXT NOT NULL,
    join_token TEXT NOT NULL
);

CREATE TABLE pairs (
    pair INTEGER PRIMARY KEY,
    x    TEXT NOT NULL,
    y    TEXT NOT NULL
);

CREATE TABLE draws (
    pair      INTEGER NOT NULL REFERENCES pairs,
    part      TEXT NOT NULL CHECK (part IN ('train', 'validation', 'out')),
    position  INTEGER NOT NULL,
    table_row INTEGER NOT NULL,
    x         REAL,
    y         REAL,
    label     INTEGER NOT NULL CHECK (label IN (0, 1)),
    PRIMARY KEY (pair, part, position)
) WITHOUT ROWID;

CREATE TABLE players (
    player     TEXT PRIMARY KEY,
    kind       TEXT NOT NULL CHECK (kind IN ('algorithm', 'person', 'scripted')),
    nickname   TEXT,
    token_hash TEXT UNIQUE,
    joined_at  TEXT
);

-- What each participant is to draw, in order. Step 0 is the practice round, which has no pair.
CREATE TABLE tasks (
    player      TEXT NOT NULL REFERENCES players,
    step        INTEGER NOT NULL,
    pair        INTEGER REFERENCES pairs,
    size        INTEGER,
    shown_at    TEXT,
    finished_at TEXT,
    PRIMARY KEY (player, step)
);

CREATE TABLE edits (
    edit   INTEGER PRIMARY KEY,
    player TEXT NOT NULL,
    step   INTEGER NOT NULL,
    at     TEXT NOT NULL,
    action TEXT NOT NULL,
    boxes  TEXT NOT NULL,
    id     TEXT, -- The page's name for the edit, by which one sent twice is made once. Null from format 1.
    FOREIGN KEY (player, step) REFERENCES tasks
);
CREATE INDEX edits_by_task ON edits (player, step);

CREATE TABLE rounds (
    player             TEXT NOT NULL REFERENCES players,
    pair               INTEGER NOT NULL REFERENCES pairs,
    size               INTEGER NOT NULL,
    boxes              INTEGER NOT NULL,
    cells              INTEGER NOT NULL,
    d1                 REAL NOT NULL,
    train_rows         INTEGER NOT NULL,
    train_covered      INTEGER NOT NULL,
    train_wrong        INTEGER NOT NULL,
    validation_rows    INTEGER NOT NULL,
    validation_covered INTEGER NOT NULL,
    validation_wrong   INTEGER NOT NULL,
    out_rows           INTEGER NOT NULL,
    out_covered        INTEGER NOT NULL,
    out_wrong          INTEGER NOT NULL,
    rules              TEXT NOT NULL,
    PRIMARY KEY (player, pair, size)
);
