-- As commit 280d85e wrote it, for the invented collection in tests/streams/format3.
CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
REPLACE INTO settings VALUES('double_screening',1);
CREATE TABLE hand_outs (
                reviewer TEXT PRIMARY KEY, id TEXT NOT NULL, strategy TEXT NOT NULL,
                until REAL NOT NULL);
CREATE TABLE skips (
                reviewer TEXT NOT NULL, id TEXT NOT NULL, note TEXT NOT NULL,
                put_aside INTEGER NOT NULL, PRIMARY KEY (reviewer, id));
REPLACE INTO skips VALUES('a','59','An invented note.',1);
CREATE TABLE steps (
                position INTEGER PRIMARY KEY, reviewer TEXT NOT NULL, id TEXT NOT NULL,
                start INTEGER NOT NULL, stop INTEGER NOT NULL, speaker TEXT NOT NULL);
REPLACE INTO steps VALUES(1,'a','59',0,0,'');
CREATE TABLE undone (id TEXT NOT NULL, start INTEGER NOT NULL, stop INTEGER NOT NULL);
CREATE INDEX undone_by_id ON undone (id);
CREATE INDEX steps_by_reviewer ON steps (reviewer);
CREATE TABLE visits (reviewer TEXT PRIMARY KEY, last_seen REAL NOT NULL);
REPLACE INTO visits VALUES('',1.79917956760902881616e+09);
REPLACE INTO visits VALUES('a',1.79917956767762684819e+09);
PRAGMA application_id = 1280525906;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
