BEGIN TRANSACTION;
CREATE TABLE callgate_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT callgate_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "callgate_alembic_version" VALUES('0004');
CREATE TABLE callgate_calls (
	number INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	seconds DOUBLE NOT NULL, 
	attempts INTEGER NOT NULL, 
	approved BOOLEAN NOT NULL, 
	edited BOOLEAN NOT NULL, 
	deadline DOUBLE, 
	arguments TEXT NOT NULL, 
	result TEXT, decided_by TEXT, details TEXT, 
	PRIMARY KEY (number), 
	FOREIGN KEY(run) REFERENCES callgate_runs (number) ON DELETE CASCADE
);
INSERT INTO "callgate_calls" VALUES(1,1,'call_1','find_ticket','ok',3.41357689999313151929e-02,1,0,0,NULL,'{}','T-7',NULL,'{}');
INSERT INTO "callgate_calls" VALUES(2,2,'call_2','send_mail','queued',0.0,0,0,0,NULL,'{"text":"hi"}',NULL,NULL,'{}');
INSERT INTO "callgate_calls" VALUES(3,2,'call_3','refund','pending',0.0,0,0,0,NULL,'{"amount":5}',NULL,NULL,'{"approver":"staff"}');
CREATE TABLE callgate_counters (
	"key" TEXT NOT NULL, 
	total DOUBLE NOT NULL, 
	expires DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE callgate_messages (
	number INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (number), 
	FOREIGN KEY(run) REFERENCES callgate_runs (number) ON DELETE CASCADE
);
INSERT INTO "callgate_messages" VALUES(1,1,'{"type":"human","data":{"content":"Znajdź moje zgłoszenie","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"lc_b72fa4e0-4f0c-489f-8acb-5b458f8081a7"}}');
INSERT INTO "callgate_messages" VALUES(2,1,'{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_089643f9-228b-4660-942d-7e1a1bdf16da","tool_calls":[{"name":"find_ticket","args":{},"id":"call_1","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO "callgate_messages" VALUES(3,1,'{"type":"ai","data":{"content":"Znalazłem.","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_fb43accf-181f-411f-8c62-58641cd408d6","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO "callgate_messages" VALUES(4,2,'{"type":"human","data":{"content":"Refund me","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"lc_eadf664a-842d-408e-a45b-983c37ef7c93"}}');
INSERT INTO "callgate_messages" VALUES(5,2,'{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_a4945787-c369-4fc5-95be-61e0e59da84f","tool_calls":[{"name":"send_mail","args":{"text":"hi"},"id":"call_2","type":"tool_call"},{"name":"refund","args":{"amount":5},"id":"call_3","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
CREATE TABLE callgate_notes (
	number INTEGER NOT NULL, 
	run TEXT NOT NULL, 
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	author TEXT, 
	created DOUBLE NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (number), 
	FOREIGN KEY(run) REFERENCES callgate_runs (id) ON DELETE CASCADE
);
CREATE TABLE callgate_runs (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	user_id TEXT, 
	conversation TEXT, 
	conversation_key TEXT, 
	created DOUBLE NOT NULL, 
	status TEXT NOT NULL, 
	reason TEXT, 
	seconds DOUBLE NOT NULL, 
	call_count INTEGER NOT NULL, 
	requests INTEGER NOT NULL, 
	input_tokens BIGINT, 
	output_tokens BIGINT, 
	total_tokens BIGINT, 
	cost TEXT, 
	hold TEXT, 
	held_until DOUBLE, 
	tool_choice TEXT, 
	offered TEXT, 
	context TEXT NOT NULL, unstored TEXT, parent TEXT REFERENCES callgate_runs (id) ON DELETE CASCADE, takeovers INTEGER DEFAULT '0' NOT NULL, model TEXT, options TEXT, variables TEXT, 
	PRIMARY KEY (number)
);
INSERT INTO "callgate_runs" VALUES(1,'4b94d1378632e637','bank','ann','c','bb9c865e104782d0d8b8459bbcc17780',1.79828517870302700999e+09,'done',NULL,2.50044757000068784691e-01,1,2,NULL,NULL,NULL,NULL,NULL,1.79828518969601750376e+09,NULL,NULL,'{}',NULL,NULL,0,'scripted',NULL,NULL);
INSERT INTO "callgate_runs" VALUES(2,'6ba263fe1ac24ecb','bank','ann','c','bb9c865e104782d0d8b8459bbcc17780',1.79828517971039700514e+09,'paused',NULL,6.39110609999988810159e-02,2,1,NULL,NULL,NULL,NULL,NULL,1.7982851897770068645e+09,NULL,NULL,'{"user":"ann"}',NULL,NULL,0,'scripted',NULL,NULL);
CREATE UNIQUE INDEX callgate_runs_id ON callgate_runs (id);
CREATE INDEX callgate_runs_conversation ON callgate_runs (conversation_key, number);
CREATE INDEX callgate_messages_run ON callgate_messages (run);
CREATE INDEX callgate_calls_run ON callgate_calls (run);
CREATE INDEX callgate_calls_pending ON callgate_calls (run) WHERE outcome = 'pending';
CREATE INDEX callgate_runs_parent ON callgate_runs (parent) WHERE parent IS NOT NULL;
CREATE INDEX callgate_runs_running ON callgate_runs (number) WHERE status = 'running';
CREATE INDEX callgate_calls_decided ON callgate_calls (run) WHERE decided_by IS NOT NULL;
CREATE UNIQUE INDEX callgate_notes_run ON callgate_notes (run, id);
COMMIT;
