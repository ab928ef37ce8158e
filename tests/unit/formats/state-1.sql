-- A store of `serve --state-dir` in format 1.
PRAGMA application_id = 1113943148;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE entries (
    position INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    resource TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    UNIQUE (kind, resource, key)
);
INSERT INTO "entries" VALUES(1,'item','Table','["1001", "counter"]','{"pk":{"S":"1001"},"sk":{"S":"counter"},"issued":{"N":"8"},"format":{"N":"1"}}',316326602);
INSERT INTO "entries" VALUES(2,'message','CommandsQueue','5f0c7a52-3c1e-4b0e-9a57-0d6f1f1c2b11','{"MessageBody":"{\"format\":1,\"repo\":{\"id\":1001,\"name\":\"acme/engine\"},\"at\":1800000032.0,\"actor\":\"dana\",\"pull\":1,\"kind\":\"push\",\"action\":\"synchronize\",\"head\":\"7957853da5acf01557e31a467d5d4beabf120748\",\"base\":\"main\",\"delivery\":\"00000000-0000-4000-8000-0000000003fa\"}","MessageGroupId":"1001/pull/1"}',11881897);
COMMIT;
