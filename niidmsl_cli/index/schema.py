"""The tables of index.sqlite, which docs/index-file.md describes. A change needs a new version."""

INDEX_VERSION = 1
APPLICATION_ID = int.from_bytes(b"nidx")

SCHEMA = f"""
PRAGMA page_size = 1024;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {INDEX_VERSION};
CREATE TABLE run (settings TEXT NOT NULL);
CREATE TABLE cameras (
    camera INTEGER PRIMARY KEY, name TEXT NOT NULL, source TEXT NOT NULL,
    width INTEGER NOT NULL, height INTEGER NOT NULL, period REAL NOT NULL, offset REAL NOT NULL,
    scale REAL NOT NULL, pixel_aspect TEXT NOT NULL, pixel_width REAL, pixel_height REAL,
    first_number INTEGER NOT NULL, inputs TEXT NOT NULL, zones TEXT,
    frames INTEGER NOT NULL DEFAULT 0, is_finished INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE chunks (
    camera INTEGER NOT NULL, first_frame INTEGER NOT NULL, last_frame INTEGER NOT NULL,
    start_time REAL NOT NULL, end_time REAL NOT NULL, frames BLOB NOT NULL, sightings BLOB NOT NULL,
    PRIMARY KEY (camera, first_frame)
);
CREATE TABLE tracks (
    camera INTEGER NOT NULL, track INTEGER NOT NULL, first_frame INTEGER NOT NULL,
    ended_frame INTEGER, label TEXT, PRIMARY KEY (camera, track)
) WITHOUT ROWID;
CREATE TABLE crops (
    camera INTEGER NOT NULL, track INTEGER NOT NULL, rank INTEGER NOT NULL,
    x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
    jpeg BLOB NOT NULL, PRIMARY KEY (camera, track, rank)
);
CREATE TABLE scenes (
    camera INTEGER NOT NULL, scene INTEGER NOT NULL, backdrop BLOB NOT NULL,
    PRIMARY KEY (camera, scene)
);
CREATE TABLE changes (
    camera INTEGER NOT NULL, frame INTEGER, place INTEGER NOT NULL, state TEXT NOT NULL,
    since_frame INTEGER NOT NULL, since_time REAL NOT NULL,
    x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
    area INTEGER NOT NULL, track INTEGER, crop BLOB NOT NULL
);
CREATE TABLE files (
    camera INTEGER NOT NULL, frame INTEGER NOT NULL, name TEXT NOT NULL, start_time REAL NOT NULL,
    PRIMARY KEY (camera, frame)
) WITHOUT ROWID;
CREATE TABLE clocks (camera INTEGER NOT NULL, time REAL NOT NULL, clock TEXT);
COMMIT;
"""
