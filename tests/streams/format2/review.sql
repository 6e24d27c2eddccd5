BEGIN TRANSACTION;
CREATE TABLE hand_outs (
                reviewer TEXT PRIMARY KEY, id TEXT NOT NULL, strategy TEXT NOT NULL,
                until REAL NOT NULL);
CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
INSERT INTO "settings" VALUES('double_screening',1);
CREATE TABLE skips (
                reviewer TEXT NOT NULL, id TEXT NOT NULL, note TEXT NOT NULL,
                put_aside INTEGER NOT NULL, PRIMARY KEY (reviewer, id));
INSERT INTO "skips" VALUES('b','30','An invented note.',1);
CREATE TABLE steps (
                position INTEGER PRIMARY KEY, reviewer TEXT NOT NULL, id TEXT NOT NULL,
                start INTEGER NOT NULL, stop INTEGER NOT NULL, speaker TEXT NOT NULL);
INSERT INTO "steps" VALUES(1,'b','30',0,0,'');
INSERT INTO "steps" VALUES(2,'b','0',1,3,'B');
CREATE TABLE undone (id TEXT NOT NULL, start INTEGER NOT NULL, stop INTEGER NOT NULL);
CREATE TABLE visits (reviewer TEXT PRIMARY KEY, last_seen REAL NOT NULL);
INSERT INTO "visits" VALUES('',1.79907119155434322356e+09);
CREATE INDEX undone_by_id ON undone (id);
CREATE INDEX steps_by_reviewer ON steps (reviewer);
COMMIT;
PRAGMA application_id = 1280525906;
PRAGMA user_version = 1;
