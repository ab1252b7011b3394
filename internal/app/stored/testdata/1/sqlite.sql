-- note console cookie: OG25NUN36Q2ELNSEITYIE2CLTS
-- note idempotency key: inv_06637ce72a2f17cc1a2fc20ac758701137-pay
-- note mcp session: M6HONH5S7FODU4SCU5JCHB6VW6
-- note receipt: {"kind":"accepted","invocation_id":"inv_06637ce72a2f17cc1a2fc20ac758701137","accepted_revision":"1","result":{"refund":1}}
-- note replaying session: VVVLPQRRSVYZDCO7RVN5EN2HQM
-- note review: inv_06637ce72a64778ec09d578bbb103bc483
-- note service key: tqk_3LMJ6TGJMUQ4NICBT7CDREGDP5
-- note session: M4LTJZXCYQTVXFSVCGRVPAGYDS
-- note session token: tqs_L46WL5HNEO2JRS6OIH3QKUC7ED
-- note written at: 1798237965674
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
CREATE INDEX tranquil_requests_session ON tranquil_requests (session_id, invocation_id) WHERE session_id IS NOT NULL;
CREATE INDEX tranquil_requests_pending ON tranquil_requests (invocation_id) WHERE review = 'pending';
-- end
-- begin requests 2
CREATE TABLE tranquil_replays (invocation_id TEXT NOT NULL, session_id TEXT NOT NULL, PRIMARY KEY (invocation_id, session_id));
CREATE INDEX tranquil_replays_session ON tranquil_replays (session_id);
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
INSERT INTO tranquil_calls VALUES ('inv_06637ce72a2f17cc1a2fc20ac758701137', 'pay', 0, 'refund-order', '', 'payments', '/refunds', '{"amount":"5.00"}', '{"format":1,"members":[{"n":"caller","t":"object","c":[{"n":"service","t":"text"},{"n":"tenant","t":"text"},{"n":"via","t":"text","v":"mcp"},{"n":"locale","t":"text","v":"en"},{"n":"session","t":"object","c":[{"n":"id","t":"text","v":"M4LTJZXCYQTVXFSVCGRVPAGYDS"},{"n":"server","t":"text","v":"support"},{"n":"service","t":"text","v":"help-desk"},{"n":"object","t":"int","v":"1"},{"n":"channel","t":"text"}]}]},{"n":"params","t":"object","c":[{"n":"customer","t":"int","v":"1"},{"n":"number","t":"text","v":"T-101"},{"n":"amount","t":"decimal","v":"5.00"}]},{"n":"sources","t":"object"},{"n":"steps","t":"object","c":[{"n":"refund","t":"object","c":[{"n":"affectedRows","t":"int","v":"1"},{"n":"row","t":"object","c":[{"n":"id","t":"int","v":"1"},{"n":"order_id","t":"int","v":"1"},{"n":"amount","t":"decimal","v":"5.00"},{"n":"payment"}]}]}]},{"n":"queuedAt","t":"int","v":"1798237965665465"}]}', '19daba8da29577c8105c228de98c18d8f16288de089a04c47e258609774c8f35', 'queued', 'pending', NULL, NULL, 0, 0, NULL, 1798237965665, 0, 1798237965665);
INSERT INTO tranquil_format VALUES ('access', 1);
INSERT INTO tranquil_format VALUES ('requests', 2);
INSERT INTO tranquil_format VALUES ('calls', 1);
INSERT INTO tranquil_format VALUES ('sessions', 1);
INSERT INTO tranquil_format VALUES ('rates', 1);
INSERT INTO tranquil_format VALUES ('console', 1);
INSERT INTO tranquil_format VALUES ('mcp_sessions', 1);
INSERT INTO tranquil_grants VALUES ('user:olga', 'root:owner', '', 'root', 1798237965644, 1798241565644);
INSERT INTO tranquil_grants VALUES ('user:carl', 'store:clerk', '1', 'store', 1798237965644, 1798241565644);
INSERT INTO tranquil_grants VALUES ('service:help-desk', 'store:host', '1', 'store', 1798237965645, 1798241565645);
INSERT INTO tranquil_grants VALUES ('service:help-desk', 'operation:issuer', 'refund-order', 'operation', 1798237965645, 1798241565645);
INSERT INTO tranquil_mcp_sessions VALUES ('d4e92ae7fe104e4c0fdccff844236966a73683cbbeacec4233fb7aa33e7877b5', 'support', 1798237965652);
INSERT INTO tranquil_migrations VALUES (1, 0, 1, '2026-12-25T22:32:45');
INSERT INTO tranquil_migrations VALUES (2, 1, 1, '2026-12-25T22:32:45');
INSERT INTO tranquil_migrations VALUES (3, 2, 1, '2026-12-25T22:32:45');
INSERT INTO tranquil_migrations VALUES (4, 3, 1, '2026-12-25T22:32:45');
INSERT INTO tranquil_rates VALUES ('support', 'session:M4LTJZXCYQTVXFSVCGRVPAGYDS', 1798238025659, 2);
INSERT INTO tranquil_rates VALUES ('support', 'session:VVVLPQRRSVYZDCO7RVN5EN2HQM', 1798238025672, 1);
INSERT INTO tranquil_replays VALUES ('inv_06637ce72a2f17cc1a2fc20ac758701137', 'VVVLPQRRSVYZDCO7RVN5EN2HQM');
INSERT INTO tranquil_requests VALUES (1, 'inv_06637ce72a2f17cc1a2fc20ac758701137', 'af241939cd670ef015128b652bee6ec1e1955e6542d7738da6f5b2d70f0af134', 'refund-order', '{"service":"help-desk","server":"support","resource":"customer","object":"1"}', 'small', '3b7258b8d6aa8de25d0ecf54d493890542720dafd262a5ee3a51ba56aafa095c', '', 'M4LTJZXCYQTVXFSVCGRVPAGYDS', '{"refund":1}', 'none', NULL, NULL, NULL, 1798237965659, 1798237965665);
INSERT INTO tranquil_requests VALUES (2, 'inv_06637ce72a64778ec09d578bbb103bc483', '6a27a2a3d0606225bee7e7ba4fe994c8e9060170c94f5033d7288f66778039bd', 'refund-order', '{"service":"help-desk","server":"support","resource":"customer","object":"1"}', 'large', '3f2774771ea1bbc5ba247e409fa4cfb3158d2a6c26bf20a5690195b8bdfa8ce4', '', 'M4LTJZXCYQTVXFSVCGRVPAGYDS', NULL, 'pending', '{"format":1,"members":[{"n":"requester","t":"object","c":[{"n":"service","t":"text"},{"n":"tenant","t":"text"},{"n":"via","t":"text","v":"mcp"},{"n":"locale","t":"text","v":"en"},{"n":"session","t":"object","c":[{"n":"id","t":"text","v":"M4LTJZXCYQTVXFSVCGRVPAGYDS"},{"n":"server","t":"text","v":"support"},{"n":"service","t":"text","v":"help-desk"},{"n":"object","t":"int","v":"1"},{"n":"channel","t":"text"}]}]},{"n":"params","t":"object","c":[{"n":"customer","t":"int","v":"1"},{"n":"number","t":"text","v":"T-102"},{"n":"amount","t":"decimal","v":"120.00"}]},{"n":"sent","t":"object","c":[{"n":"number","t":"text","v":"T-102"},{"n":"amount","t":"text","v":"120.00"},{"n":"request_key","t":"text","v":"large"}]},{"n":"version","t":"text","v":"f04827042614995c2b8a0ace0ad6cc66640609b0510f1a26f5dc9084b161f3f0"},{"n":"resource","t":"text","v":"customer"},{"n":"target","t":"int","v":"1"}]}', NULL, NULL, 1798237965673, NULL);
INSERT INTO tranquil_service_keys VALUES ('979e2d3afda397d3163bbe8b17ed31f2825c2046789cf51cd3695313e42bbdd2', '979e2d3afda3', 'help-desk', 1798237965645);
INSERT INTO tranquil_sessions VALUES ('M4LTJZXCYQTVXFSVCGRVPAGYDS', '2858ec8a6f3c5618332102fdf7d04eda212df1903f390cf2d7a840b8ddfdd655', 'support', 'help-desk', 'customer', '1', '', '{"my_orders":"c64e4383dec2aafb9551b66338eed33d","products":"fa21b674decf5309a7bc9a7616601c0d","refund":"ea13284fe590cbcbc9eafd938b50cd88","refund_status":"68efcdb1f48ddc3be69abcfbfb6ff73e"}', 1798237965646, 1798239765646, NULL);
INSERT INTO tranquil_sessions VALUES ('VVVLPQRRSVYZDCO7RVN5EN2HQM', '7400efa077296fb6dde291649852f622b86a4ceda894699c4604f3d577f62f13', 'support', 'help-desk', 'customer', '1', '', '{"my_orders":"c64e4383dec2aafb9551b66338eed33d","products":"fa21b674decf5309a7bc9a7616601c0d","refund":"ea13284fe590cbcbc9eafd938b50cd88","refund_status":"68efcdb1f48ddc3be69abcfbfb6ff73e"}', 1798237965671, 1798239765671, NULL);
INSERT INTO tranquil_sign_ins VALUES ('55844970ff192a49f869d598cbf0a198911879f7cd4d890da9c19845d80f39c9', 'sign-in', 'SwZHbQCuZaK4a9WmI//qH7UqQ4tJ/QGwwVDGv17TslYxuLnMXIT2X64y/eCS3cL4U8Sy5Rnu/gU+2vgPSXMXEUtVnrpQTtvs3jkZ+neUkJjkNamV43w34myMCtdLyxky5/l20Z0i1fcmT1xdjbMWGtgMSWJaSQ==', 1798241565659);
INSERT INTO tranquil_sponsors VALUES ('help-desk', 'staff', 'olga');
