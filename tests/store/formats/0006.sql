BEGIN TRANSACTION;
CREATE TABLE callgate_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT callgate_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "callgate_alembic_version" VALUES('0006');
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
INSERT INTO "callgate_calls" VALUES(1,1,'call_1','find_ticket','ok',2.24691199991866596974e-03,1,0,0,NULL,'{}','T-7',NULL,'{}');
INSERT INTO "callgate_calls" VALUES(2,2,'call_2','send_mail','queued',0.0,0,0,0,NULL,'{"text":"hi"}',NULL,NULL,'{}');
INSERT INTO "callgate_calls" VALUES(3,2,'call_3','refund','pending',0.0,0,0,0,NULL,'{"amount":5}',NULL,NULL,'{"approver":"staff","shown":{"amount":5}}');
CREATE TABLE callgate_claims (
	"key" TEXT NOT NULL, 
	run INTEGER NOT NULL, 
	call TEXT NOT NULL, 
	PRIMARY KEY ("key"), 
	FOREIGN KEY(run) REFERENCES callgate_runs (number) ON DELETE CASCADE
);
CREATE TABLE callgate_conversations (
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	name TEXT NOT NULL, 
	title TEXT NOT NULL, 
	search TEXT NOT NULL, 
	state TEXT NOT NULL, 
	former_key TEXT, 
	user_id TEXT, 
	assignee TEXT, 
	contact TEXT, 
	hold TEXT, 
	position INTEGER NOT NULL, 
	rating INTEGER, 
	customer_unread INTEGER, 
	staff_unread INTEGER, 
	created DOUBLE NOT NULL, 
	active DOUBLE NOT NULL, 
	since DOUBLE NOT NULL, 
	held_until DOUBLE, 
	unseen_since DOUBLE, 
	reach TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "callgate_conversations" VALUES('80044ccd5f94a28b26171d99','bb9c865e104782d0d8b8459bbcc17780','bank','c','Znajdź moje zgłoszenie','ann','assistant',NULL,'ann',NULL,NULL,NULL,2,NULL,NULL,NULL,1.79867702569269371027e+09,1.79867702672515273089e+09,1.79867702569269371027e+09,NULL,NULL,NULL);
CREATE TABLE callgate_settings (
	agent TEXT NOT NULL, 
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (agent, name)
);
CREATE TABLE callgate_counters (
	"key" TEXT NOT NULL, 
	total DOUBLE NOT NULL, 
	expires DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE callgate_entries (
	conversation TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	changed INTEGER NOT NULL, 
	created DOUBLE NOT NULL, 
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	text TEXT NOT NULL, 
	search TEXT NOT NULL, 
	author TEXT, 
	run TEXT, 
	job TEXT, 
	problem TEXT, 
	cause TEXT, 
	stop BOOLEAN, 
	PRIMARY KEY (conversation, position), 
	FOREIGN KEY(conversation) REFERENCES callgate_conversations (id) ON DELETE CASCADE
);
INSERT INTO "callgate_entries" VALUES('80044ccd5f94a28b26171d99',1,1,1.79867702569269371027e+09,'lc_63e2be42-2d3b-45c5-aa22-0836bd2b7a2a','customer','Znajdź moje zgłoszenie','znajdź moje zgłoszenie\n\nfound.',NULL,'5e20c2150f65728a',NULL,NULL,NULL,NULL);
INSERT INTO "callgate_entries" VALUES('80044ccd5f94a28b26171d99',2,2,1.79867702667239785186e+09,'lc_9149b2bd-4035-4a2f-9ed2-9d82cde138ee','customer','Refund','refund\n',NULL,'c26ed2ac4cc2ec42',NULL,NULL,NULL,NULL);
CREATE TABLE callgate_members (
	agent TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT, 
	removed DOUBLE, 
	PRIMARY KEY (agent, name)
);
CREATE TABLE callgate_messages (
	number INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (number), 
	FOREIGN KEY(run) REFERENCES callgate_runs (number) ON DELETE CASCADE
);
INSERT INTO "callgate_messages" VALUES(1,1,'{"type":"human","data":{"content":"Znajdź moje zgłoszenie","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"lc_63e2be42-2d3b-45c5-aa22-0836bd2b7a2a"}}');
INSERT INTO "callgate_messages" VALUES(2,1,'{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_a21858a5-fc4d-4384-887b-1e3876dc8e5d","tool_calls":[{"name":"find_ticket","args":{},"id":"call_1","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO "callgate_messages" VALUES(3,1,'{"type":"ai","data":{"content":"Found.","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_4ef728c9-da3a-4cc1-86e4-eec1cc3c99ba","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO "callgate_messages" VALUES(4,2,'{"type":"human","data":{"content":"Refund","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"lc_9149b2bd-4035-4a2f-9ed2-9d82cde138ee"}}');
INSERT INTO "callgate_messages" VALUES(5,2,'{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_64978297-ecf6-4197-9896-34d5755e7462","tool_calls":[{"name":"send_mail","args":{"text":"hi"},"id":"call_2","type":"tool_call"},{"name":"refund","args":{"amount":5},"id":"call_3","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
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
	context TEXT NOT NULL, unstored TEXT, parent TEXT REFERENCES callgate_runs (id) ON DELETE CASCADE, takeovers INTEGER DEFAULT '0' NOT NULL, model TEXT, options TEXT, variables TEXT, configurable TEXT, unstored_config TEXT, context_window TEXT, cached_tokens BIGINT, reasoning_tokens BIGINT, age DOUBLE, charged_tokens BIGINT, charged_cost DOUBLE, 
	PRIMARY KEY (number)
);
INSERT INTO "callgate_runs" VALUES(1,'5e20c2150f65728a','bank','ann','c','bb9c865e104782d0d8b8459bbcc17780',1.79867702569269371027e+09,'done',NULL,1.6312149899999894842e-01,1,2,NULL,NULL,NULL,NULL,NULL,1.79867703666701817507e+09,NULL,NULL,'{}',NULL,NULL,0,'scripted',NULL,NULL,NULL,NULL,'{"basis":["scripted",null],"refused":null,"turns":0}',NULL,NULL,9.73109483718872070312e-01,NULL,NULL);
INSERT INTO "callgate_runs" VALUES(2,'c26ed2ac4cc2ec42','bank','ann','c','bb9c865e104782d0d8b8459bbcc17780',1.79867702667239785186e+09,'paused',NULL,5.01944939999248163076e-02,2,1,NULL,NULL,NULL,NULL,NULL,1.79867703672499418257e+09,NULL,NULL,'{"user":"ann"}',NULL,NULL,0,'scripted',NULL,NULL,'{"env":"staging"}',NULL,'{"basis":["scripted",null],"refused":null,"turns":1}',NULL,NULL,5.2754878997802734375e-02,NULL,NULL);
CREATE TABLE callgate_states (
	run INTEGER NOT NULL, 
	conversation_key TEXT, 
	body BLOB NOT NULL, 
	PRIMARY KEY (run), 
	FOREIGN KEY(run) REFERENCES callgate_runs (number) ON DELETE CASCADE
);
CREATE UNIQUE INDEX callgate_runs_id ON callgate_runs (id);
CREATE INDEX callgate_runs_conversation ON callgate_runs (conversation_key, number);
CREATE INDEX callgate_messages_run ON callgate_messages (run);
CREATE INDEX callgate_calls_run ON callgate_calls (run);
CREATE INDEX callgate_calls_pending ON callgate_calls (run) WHERE outcome = 'pending';
CREATE INDEX callgate_runs_parent ON callgate_runs (parent) WHERE parent IS NOT NULL;
CREATE INDEX callgate_runs_running ON callgate_runs (number) WHERE status = 'running';
CREATE INDEX callgate_calls_decided ON callgate_calls (run) WHERE decided_by IS NOT NULL;
CREATE INDEX callgate_claims_run ON callgate_claims (run);
CREATE INDEX callgate_states_conversation ON callgate_states (conversation_key);
CREATE UNIQUE INDEX callgate_conversations_key ON callgate_conversations ("key");
CREATE INDEX callgate_conversations_former_key ON callgate_conversations (former_key) WHERE former_key IS NOT NULL;
CREATE INDEX callgate_conversations_user ON callgate_conversations (user_id);
CREATE INDEX callgate_conversations_active ON callgate_conversations (active, id);
CREATE INDEX callgate_conversations_state ON callgate_conversations (state, since, id);
CREATE INDEX callgate_conversations_assignee ON callgate_conversations (assignee, active, id) WHERE assignee IS NOT NULL;
CREATE INDEX callgate_conversations_unseen ON callgate_conversations (unseen_since) WHERE unseen_since IS NOT NULL;
CREATE INDEX callgate_conversations_unread ON callgate_conversations (active, id) WHERE staff_unread IS NOT NULL;
CREATE UNIQUE INDEX callgate_entries_id ON callgate_entries (conversation, id);
CREATE INDEX callgate_entries_run ON callgate_entries (run);
CREATE INDEX callgate_entries_open ON callgate_entries (conversation, position) WHERE job IS NOT NULL;
COMMIT;
