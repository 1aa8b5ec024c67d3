BEGIN TRANSACTION;
CREATE TABLE callgate_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT callgate_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "callgate_alembic_version" VALUES('0002');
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
	result TEXT, 
	PRIMARY KEY (number), 
	FOREIGN KEY(run) REFERENCES callgate_runs (number) ON DELETE CASCADE
);
INSERT INTO "callgate_calls" VALUES(1,1,'call_1','find_ticket','ok',6.44593700008044834248e-03,1,0,0,NULL,'{}','T-7');
INSERT INTO "callgate_calls" VALUES(2,1,'call_2','nope','refused',0.0,0,0,0,NULL,'{}','{\"error\": \"There is no tool ''nope''. Available tools: refund, send_mail, find_ticket.\", \"code\": \"UNKNOWN_TOOL\"}');
INSERT INTO "callgate_calls" VALUES(3,2,'call_3','send_mail','error',3.98278129996469942852e-02,1,0,0,NULL,'{"text":"breaks"}','{\"error\": \"The tool failed with an internal error, maybe after taking effect. Do not try it again.\", \"code\": \"INTERNAL_ERROR\"}');
INSERT INTO "callgate_calls" VALUES(4,2,'call_4','refund','pending',0.0,0,0,0,NULL,'{"amount":5}',NULL);
CREATE TABLE callgate_messages (
	number INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (number), 
	FOREIGN KEY(run) REFERENCES callgate_runs (number) ON DELETE CASCADE
);
INSERT INTO "callgate_messages" VALUES(1,1,'{"type":"human","data":{"content":"Znajdź moje zgłoszenie","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"lc_4edf51e5-cb24-4724-b4f1-4dcc4febe8ce"}}');
INSERT INTO "callgate_messages" VALUES(2,1,'{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_0f3f5b72-f9bc-422e-bce3-06025045c261","tool_calls":[{"name":"find_ticket","args":{},"id":"call_1","type":"tool_call"},{"name":"nope","args":{},"id":"call_2","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO "callgate_messages" VALUES(3,1,'{"type":"ai","data":{"content":"Znalazłem.","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_77fcabc8-e931-4ef3-b790-15bf56f61cb1","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO "callgate_messages" VALUES(4,2,'{"type":"human","data":{"content":"Refund me","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"lc_859df78e-70f9-4f61-9c58-fce2d1a71784"}}');
INSERT INTO "callgate_messages" VALUES(5,2,'{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_ff94580f-5700-4196-a6c0-8f1638ed67c1","tool_calls":[{"name":"send_mail","args":{"text":"breaks"},"id":"call_3","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO "callgate_messages" VALUES(6,2,'{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_f1c5ef2f-5730-4465-a9ed-c5cfc65da6c0","tool_calls":[{"name":"refund","args":{"amount":5},"id":"call_4","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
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
	context TEXT NOT NULL, unstored TEXT, 
	PRIMARY KEY (number)
);
INSERT INTO "callgate_runs" VALUES(1,'69571783809b1ede','bank','ann','c','bb9c865e104782d0d8b8459bbcc17780',1.79828529859159326554e+09,'done',NULL,2.84272669000074529321e-01,2,2,NULL,NULL,NULL,NULL,NULL,1.79828531042298293113e+09,NULL,NULL,'{}',NULL);
INSERT INTO "callgate_runs" VALUES(2,'c71376cfdcad085a','bank','ann','c','bb9c865e104782d0d8b8459bbcc17780',1.79828530043720912932e+09,'paused',NULL,1.95654748999913863372e-01,2,2,NULL,NULL,NULL,NULL,NULL,1.79828531063899469373e+09,NULL,NULL,'{"user":"ann"}',NULL);
CREATE UNIQUE INDEX callgate_runs_id ON callgate_runs (id);
CREATE INDEX callgate_runs_conversation ON callgate_runs (conversation_key, number);
CREATE INDEX callgate_messages_run ON callgate_messages (run);
CREATE INDEX callgate_calls_run ON callgate_calls (run);
CREATE INDEX callgate_calls_pending ON callgate_calls (run) WHERE outcome = 'pending';
COMMIT;
