BEGIN TRANSACTION;
CREATE TABLE shop_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT shop_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "shop_alembic_version" VALUES('shop_0002');
CREATE TABLE shop_cancellations (
	order_key TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	call_key TEXT, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (order_key)
);
INSERT INTO "shop_cancellations" VALUES('1001','other','b796d9ba-336b-5c2c-8429-b0b7c7954698','2026-12-26 11:41:41.652137');
CREATE TABLE shop_orders (
	"key" TEXT NOT NULL, 
	number TEXT NOT NULL, 
	email TEXT NOT NULL, 
	account_email TEXT, 
	status TEXT NOT NULL, 
	total TEXT, 
	currency TEXT, 
	order_date DATE, 
	delivery_date DATE, 
	items JSON NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "shop_orders" VALUES('1001','1001','ann@example.com',NULL,'pending','99.50','PLN',NULL,NULL,'[]');
INSERT INTO "shop_orders" VALUES('1002','1002','ann@example.com',NULL,'shipped','12.00','PLN',NULL,NULL,'[]');
CREATE TABLE shop_products (
	"key" TEXT NOT NULL, 
	parent_key TEXT, 
	source_id TEXT, 
	sku TEXT, 
	name TEXT NOT NULL, 
	alias TEXT NOT NULL, 
	options TEXT NOT NULL, 
	category TEXT NOT NULL, 
	description TEXT NOT NULL, 
	hidden BOOLEAN NOT NULL, 
	price TEXT, 
	surcharge TEXT, 
	sale_price TEXT, 
	sale_percent TEXT, 
	sale_starts DATETIME, 
	sale_ends DATETIME, 
	currency TEXT, 
	before_tax BOOLEAN NOT NULL, 
	available BOOLEAN, 
	quantity INTEGER, brand TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "shop_products" VALUES('sku:k-1',NULL,NULL,'K-1','Czajnik stalowy','','','','',0,'99.50',NULL,NULL,NULL,NULL,NULL,'PLN',0,1,4,'');
INSERT INTO "shop_products" VALUES('sku:k-2',NULL,NULL,'K-2','Kubek','','','','',0,'12.00',NULL,NULL,NULL,NULL,NULL,'PLN',0,0,0,'');
CREATE TABLE shop_state (
	edition TEXT NOT NULL, 
	demo BOOLEAN NOT NULL, 
	PRIMARY KEY (edition)
);
INSERT INTO "shop_state" VALUES('882262c3c3b94f75ba60d64e406550b2',0);
CREATE TABLE shop_tickets (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	call_key TEXT, 
	customer TEXT, 
	summary TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	UNIQUE (call_key)
);
INSERT INTO "shop_tickets" VALUES(1,'b815360e-e9b9-531d-8e17-1b92aab62639','ann@example.com','Paczka jest uszkodzona','2026-12-26 11:41:41.699938');
CREATE INDEX ix_shop_products_parent_key ON shop_products (parent_key);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('shop_tickets',1);
COMMIT;
