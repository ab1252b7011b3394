-- note console cookie: CO5BPH4LCEG46FASEF54YDG4EM
-- note idempotency key: inv_066385cc7daeaa2362d784020e6e7a0efa-pay
-- note mcp session: RERF2D3VATERGDHHIMAWWP65JS
-- note receipt: {"kind":"accepted","invocation_id":"inv_066385cc7daeaa2362d784020e6e7a0efa","accepted_revision":"1","result":{"refund":1}}
-- note replaying session: D656MUFOXPTTPPI42FY43UVKPI
-- note review: inv_066385cc7e12d6fdfa9989973fb23d70d7
-- note service key: tqk_LIOHOKEJFGJRB3NU4WGNOFLDQY
-- note session: OLXLT7HL2I6JBLFV3DNCYDQL7O
-- note session token: tqs_PTD5LUAXV5NDPI2CB24EWIP37J
-- note written at: 1798276172879
-- +goose Up
CREATE TABLE products (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL UNIQUE,
  price NUMERIC(8,2) NOT NULL,
  cost NUMERIC(8,2) NOT NULL
);
CREATE TABLE stores (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL
);
CREATE TABLE customers (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  store_id INTEGER NOT NULL REFERENCES stores (id),
  name TEXT NOT NULL,
  email TEXT NOT NULL
);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  customer_id INTEGER NOT NULL REFERENCES customers (id),
  product_id INTEGER NOT NULL REFERENCES products (id),
  number TEXT NOT NULL UNIQUE,
  placed_on DATE NOT NULL,
  status TEXT NOT NULL CHECK (status IN ('open', 'shipped')),
  total NUMERIC(8,2) NOT NULL
);
CREATE TABLE refunds (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  order_id INTEGER NOT NULL REFERENCES orders (id),
  amount NUMERIC(8,2) NOT NULL CHECK (amount > 0),
  payment TEXT
);
CREATE INDEX customers_by_store ON customers (store_id);
CREATE INDEX orders_by_customer ON orders (customer_id);
CREATE INDEX refunds_by_order ON refunds (order_id);
-- +goose Up
INSERT INTO products (name, price, cost) VALUES
  ('Assam', 8.50, 3.10), ('Sencha', 12.00, 5.40), ('Oolong', 19.90, 8.75), ('Cast-iron teapot', 149.00, 61.00);
INSERT INTO stores (name) VALUES ('Harbour'), ('Hill');
INSERT INTO customers (store_id, name, email) VALUES
  (1, 'Ines Duarte', 'ines@example.com'), (1, 'Kofi Mensah', 'kofi@example.com'), (2, 'Mei Tanaka', 'mei@example.com');
INSERT INTO orders (customer_id, product_id, number, placed_on, status, total) VALUES
  (1, 2, 'T-101', '2026-03-02', 'shipped', 24.00),
  (1, 4, 'T-102', '2026-03-09', 'shipped', 149.00),
  (2, 1, 'T-103', '2026-03-11', 'shipped', 25.50),
  (3, 3, 'T-104', '2026-03-16', 'shipped', 39.80),
  (1, 3, 'T-105', '2026-03-23', 'open', 19.90),
  (3, 4, 'T-106', '2026-03-30', 'open', 149.00);
-- +goose Up
CREATE TABLE staff (id TEXT NOT NULL PRIMARY KEY, active BOOLEAN NOT NULL);
INSERT INTO staff VALUES ('olga', TRUE);
INSERT INTO refunds VALUES (1, 1, '5.00', NULL);
CREATE TABLE tranquil_migrations (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
CREATE TABLE tranquil_format (part TEXT NOT NULL PRIMARY KEY, version BIGINT NOT NULL);
-- begin access 1
CREATE TABLE tranquil_grants (principal TEXT NOT NULL, role TEXT NOT NULL, object TEXT NOT NULL, resource TEXT NOT NULL,
		granted_at BIGINT NOT NULL, expires_at BIGINT, PRIMARY KEY (principal, role, object));
CREATE INDEX tranquil_grants_object ON tranquil_grants (resource, object);
CREATE INDEX tranquil_grants_expires_at ON tranquil_grants (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE tranquil_service_keys (key_hash TEXT NOT NULL PRIMARY KEY, id TEXT NOT NULL UNIQUE, service TEXT NOT NULL, created_at BIGINT NOT NULL);
CREATE TABLE tranquil_sponsors (service TEXT NOT NULL PRIMARY KEY, resource TEXT NOT NULL, object TEXT NOT NULL);
-- end
-- begin sessions 1
CREATE TABLE tranquil_sessions (id TEXT NOT NULL PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE,
		server TEXT NOT NULL, service TEXT NOT NULL, resource TEXT NOT NULL, object TEXT NOT NULL, channel TEXT NOT NULL,
		contracts TEXT NOT NULL, started_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, ended_at BIGINT);
CREATE INDEX tranquil_sessions_object ON tranquil_sessions (resource, object);
CREATE INDEX tranquil_sessions_expires_at ON tranquil_sessions (expires_at);
-- end
-- begin rates 1
CREATE TABLE tranquil_rates (server TEXT NOT NULL, caller TEXT NOT NULL, ends_at BIGINT NOT NULL, calls BIGINT NOT NULL, PRIMARY KEY (server, caller));
-- end
-- begin requests 1
CREATE TABLE tranquil_requests (
		revision INTEGER PRIMARY KEY AUTOINCREMENT, invocation_id TEXT NOT NULL UNIQUE, key_digest TEXT NOT NULL UNIQUE,
		operation TEXT NOT NULL, owner TEXT NOT NULL, request_key TEXT NOT NULL, arguments_digest TEXT NOT NULL,
		tenant TEXT NOT NULL, session_id TEXT, result TEXT,
		review TEXT NOT NULL, held TEXT, reviewer TEXT, reason TEXT, created_at BIGINT NOT NULL, settled_at BIGINT);
CREATE UNIQUE INDEX tranquil_requests_session ON tranquil_requests (session_id, operation, request_key) WHERE session_id IS NOT NULL;
CREATE INDEX tranquil_requests_pending ON tranquil_requests (invocation_id) WHERE review = 'pending';
CREATE TABLE tranquil_replays (invocation_id TEXT NOT NULL, session_id TEXT NOT NULL, PRIMARY KEY (invocation_id, session_id));
CREATE INDEX tranquil_replays_session ON tranquil_replays (session_id);
CREATE INDEX tranquil_requests_tenant ON tranquil_requests (tenant, invocation_id) WHERE tenant <> '';
-- end
-- begin calls 1
CREATE TABLE tranquil_calls (
		invocation_id TEXT NOT NULL, name TEXT NOT NULL, place BIGINT NOT NULL, operation TEXT NOT NULL, tenant TEXT NOT NULL,
		integration TEXT NOT NULL, path TEXT NOT NULL, body TEXT NOT NULL, frame TEXT, steps_digest TEXT,
		delivery TEXT NOT NULL, publication TEXT NOT NULL, reply TEXT, cause TEXT,
		attempts BIGINT NOT NULL DEFAULT 0, claims BIGINT NOT NULL DEFAULT 0, lease TEXT, due_at BIGINT,
		closed BIGINT NOT NULL DEFAULT 0, updated_at BIGINT NOT NULL,
		PRIMARY KEY (invocation_id, name));
CREATE INDEX tranquil_calls_due ON tranquil_calls (integration, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX tranquil_calls_open ON tranquil_calls (invocation_id, name) WHERE closed = 0;
-- end
-- begin mcp_sessions 1
CREATE TABLE tranquil_mcp_sessions (id_hash TEXT NOT NULL PRIMARY KEY, server TEXT NOT NULL, used_at BIGINT NOT NULL);
CREATE INDEX tranquil_mcp_sessions_used_at ON tranquil_mcp_sessions (used_at);
-- end
-- begin console 1
CREATE TABLE tranquil_sign_ins (secret_hash TEXT NOT NULL PRIMARY KEY, kind TEXT NOT NULL, proof TEXT NOT NULL, expires_at BIGINT NOT NULL);
-- end
INSERT INTO tranquil_calls VALUES ('inv_066385cc7daeaa2362d784020e6e7a0efa', 'pay', 0, 'refund-order', '', 'payments', '/refunds', '{"amount":"5.00"}', '{"format":1,"members":[{"n":"caller","t":"object","c":[{"n":"service","t":"text"},{"n":"tenant","t":"text"},{"n":"via","t":"text","v":"mcp"},{"n":"locale","t":"text","v":"en"},{"n":"session","t":"object","c":[{"n":"id","t":"text","v":"OLXLT7HL2I6JBLFV3DNCYDQL7O"},{"n":"server","t":"text","v":"support"},{"n":"service","t":"text","v":"help-desk"},{"n":"object","t":"int","v":"1"},{"n":"channel","t":"text"}]}]},{"n":"params","t":"object","c":[{"n":"customer","t":"int","v":"1"},{"n":"number","t":"text","v":"T-101"},{"n":"amount","t":"decimal","v":"5.00"}]},{"n":"sources","t":"object"},{"n":"steps","t":"object","c":[{"n":"refund","t":"object","c":[{"n":"affectedRows","t":"int","v":"1"},{"n":"row","t":"object","c":[{"n":"id","t":"int","v":"1"},{"n":"order_id","t":"int","v":"1"},{"n":"amount","t":"decimal","v":"5.00"},{"n":"payment"}]}]}]},{"n":"queuedAt","t":"int","v":"1798276172876427"}]}', '19daba8da29577c8105c228de98c18d8f16288de089a04c47e258609774c8f35', 'queued', 'pending', NULL, NULL, 0, 0, NULL, 1798276172876, 0, 1798276172876);
INSERT INTO tranquil_format VALUES ('access', 1);
INSERT INTO tranquil_format VALUES ('requests', 1);
INSERT INTO tranquil_format VALUES ('calls', 1);
INSERT INTO tranquil_format VALUES ('sessions', 1);
INSERT INTO tranquil_format VALUES ('rates', 1);
INSERT INTO tranquil_format VALUES ('console', 1);
INSERT INTO tranquil_format VALUES ('mcp_sessions', 1);
INSERT INTO tranquil_grants VALUES ('user:olga', 'root:owner', '', 'root', 1798276172843, 1798279772843);
INSERT INTO tranquil_grants VALUES ('user:carl', 'store:clerk', '1', 'store', 1798276172843, 1798279772843);
INSERT INTO tranquil_grants VALUES ('service:help-desk', 'store:host', '1', 'store', 1798276172844, 1798279772844);
INSERT INTO tranquil_grants VALUES ('service:help-desk', 'operation:issuer', 'refund-order', 'operation', 1798276172844, 1798279772844);
INSERT INTO tranquil_mcp_sessions VALUES ('e86aa215e48d43f4969ef01a71554f4a463b3e5ee5c6b8e104024b74abb3a34f', 'support', 1798276172848);
INSERT INTO tranquil_migrations VALUES (1, 0, 1, '2026-12-26T09:09:32');
INSERT INTO tranquil_migrations VALUES (2, 1, 1, '2026-12-26T09:09:32');
INSERT INTO tranquil_migrations VALUES (3, 2, 1, '2026-12-26T09:09:32');
INSERT INTO tranquil_migrations VALUES (4, 3, 1, '2026-12-26T09:09:32');
INSERT INTO tranquil_rates VALUES ('support', 'session:OLXLT7HL2I6JBLFV3DNCYDQL7O', 1798276232852, 2);
INSERT INTO tranquil_rates VALUES ('support', 'session:D656MUFOXPTTPPI42FY43UVKPI', 1798276232877, 1);
INSERT INTO tranquil_replays VALUES ('inv_066385cc7daeaa2362d784020e6e7a0efa', 'D656MUFOXPTTPPI42FY43UVKPI');
INSERT INTO tranquil_requests VALUES (1, 'inv_066385cc7daeaa2362d784020e6e7a0efa', 'af241939cd670ef015128b652bee6ec1e1955e6542d7738da6f5b2d70f0af134', 'refund-order', '{"service":"help-desk","server":"support","resource":"customer","object":"1"}', 'small', '3b7258b8d6aa8de25d0ecf54d493890542720dafd262a5ee3a51ba56aafa095c', '', 'OLXLT7HL2I6JBLFV3DNCYDQL7O', '{"refund":1}', 'none', NULL, NULL, NULL, 1798276172852, 1798276172876);
INSERT INTO tranquil_requests VALUES (2, 'inv_066385cc7e12d6fdfa9989973fb23d70d7', '6a27a2a3d0606225bee7e7ba4fe994c8e9060170c94f5033d7288f66778039bd', 'refund-order', '{"service":"help-desk","server":"support","resource":"customer","object":"1"}', 'large', '3f2774771ea1bbc5ba247e409fa4cfb3158d2a6c26bf20a5690195b8bdfa8ce4', '', 'OLXLT7HL2I6JBLFV3DNCYDQL7O', NULL, 'pending', '{"format":1,"members":[{"n":"requester","t":"object","c":[{"n":"service","t":"text"},{"n":"tenant","t":"text"},{"n":"via","t":"text","v":"mcp"},{"n":"locale","t":"text","v":"en"},{"n":"session","t":"object","c":[{"n":"id","t":"text","v":"OLXLT7HL2I6JBLFV3DNCYDQL7O"},{"n":"server","t":"text","v":"support"},{"n":"service","t":"text","v":"help-desk"},{"n":"object","t":"int","v":"1"},{"n":"channel","t":"text"}]}]},{"n":"params","t":"object","c":[{"n":"customer","t":"int","v":"1"},{"n":"number","t":"text","v":"T-102"},{"n":"amount","t":"decimal","v":"120.00"}]},{"n":"sent","t":"object","c":[{"n":"number","t":"text","v":"T-102"},{"n":"amount","t":"text","v":"120.00"},{"n":"request_key","t":"text","v":"large"}]},{"n":"version","t":"text","v":"f04827042614995c2b8a0ace0ad6cc66640609b0510f1a26f5dc9084b161f3f0"},{"n":"resource","t":"text","v":"customer"},{"n":"target","t":"int","v":"1"}]}', NULL, NULL, 1798276172878, NULL);
INSERT INTO tranquil_service_keys VALUES ('a7705802bad2896b73ff228b66eee1daeaafa0a50fdaa79aa2bca2b3d663bbbf', 'a7705802bad2', 'help-desk', 1798276172844);
INSERT INTO tranquil_sessions VALUES ('OLXLT7HL2I6JBLFV3DNCYDQL7O', '9bae4b61533730e5d96ac2fd5662e0d20783e44599a7e824989b1b4fec432c8f', 'support', 'help-desk', 'customer', '1', '', '{"my_orders":"c64e4383dec2aafb9551b66338eed33d","products":"fa21b674decf5309a7bc9a7616601c0d","refund":"ea13284fe590cbcbc9eafd938b50cd88","refund_status":"68efcdb1f48ddc3be69abcfbfb6ff73e"}', 1798276172846, 1798277972846, NULL);
INSERT INTO tranquil_sessions VALUES ('D656MUFOXPTTPPI42FY43UVKPI', '9da85a02d28650866836063582cfcd270ca5a1d77bb9c1cf750cc67db0d73ea0', 'support', 'help-desk', 'customer', '1', '', '{"my_orders":"c64e4383dec2aafb9551b66338eed33d","products":"fa21b674decf5309a7bc9a7616601c0d","refund":"ea13284fe590cbcbc9eafd938b50cd88","refund_status":"68efcdb1f48ddc3be69abcfbfb6ff73e"}', 1798276172877, 1798277972877, NULL);
INSERT INTO tranquil_sign_ins VALUES ('73a891023caa94f1c28f5ddcae78bf67ecd88ca642f151c6cd550e5ece806b92', 'sign-in', '/oUstkNnadWMvQT7rmkhHRqUqmwGQClLOhF1MEsLRZugWhvsvOePe0b2VCBT5D4oupvMhAwCkby2J/YDBCtXZqn3xc/WqzjaIWXKv161XOQsdCI1F3VFGdZTRqUcTMBXKTBIWeWkvmd9VZmvanVYcHyrvlMY/g==', 1798279772852);
INSERT INTO tranquil_sponsors VALUES ('help-desk', 'staff', 'olga');
