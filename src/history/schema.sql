-- Version 1 of the history file. docs/history.md describes it. Times are Unix milliseconds.
PRAGMA application_id = 0x6c616774;
PRAGMA user_version = 1;

CREATE TABLE cluster (
    id TEXT NOT NULL
) STRICT;

CREATE TABLE events (
    at INTEGER NOT NULL,
    group_name TEXT NOT NULL,
    kind TEXT NOT NULL,
    distinction TEXT NOT NULL,
    subject TEXT,
    summary TEXT NOT NULL,
    replayed INTEGER NOT NULL,
    PRIMARY KEY (at, group_name, kind, distinction)
) STRICT, WITHOUT ROWID;
CREATE INDEX events_by_group ON events (group_name, at);

CREATE TABLE lag (
    at INTEGER NOT NULL,
    group_name TEXT NOT NULL,
    offsets INTEGER,
    millis INTEGER,
    read_per_second REAL,
    written_per_second REAL,
    PRIMARY KEY (at, group_name)
) STRICT, WITHOUT ROWID;
CREATE INDEX lag_by_group ON lag (group_name, at);
