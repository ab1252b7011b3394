-- begin answers 1
CREATE TABLE tranquil_answers (
		key_digest TEXT NOT NULL PRIMARY KEY, arguments_digest TEXT NOT NULL, rights_digest TEXT NOT NULL, view_digest TEXT NOT NULL,
		answer TEXT NOT NULL, created_at BIGINT NOT NULL);
CREATE INDEX tranquil_answers_created ON tranquil_answers (created_at);
-- end
-- begin oauth 1
CREATE TABLE tranquil_connections (id TEXT NOT NULL PRIMARY KEY, stage TEXT NOT NULL,
		subject TEXT NOT NULL, tenant_id TEXT NOT NULL, provider TEXT NOT NULL, claims TEXT NOT NULL,
		client_id TEXT NOT NULL, client_name TEXT NOT NULL, redirect_uri TEXT NOT NULL, endpoint TEXT NOT NULL,
		may_write BIGINT NOT NULL, challenge TEXT NOT NULL, code_hash TEXT NOT NULL, family_hash TEXT NOT NULL,
		refresh_hash TEXT NOT NULL, previous_refresh_hash TEXT NOT NULL, access_hash TEXT NOT NULL, previous_access_hash TEXT NOT NULL,
		salt TEXT NOT NULL, provider_token TEXT NOT NULL, renewing_until BIGINT, lapses_at BIGINT,
		created_at BIGINT NOT NULL, refreshed_at BIGINT, expires_at BIGINT NOT NULL);
CREATE INDEX tranquil_connections_subject ON tranquil_connections (subject);
CREATE INDEX tranquil_connections_client_id ON tranquil_connections (client_id);
CREATE INDEX tranquil_connections_expires_at ON tranquil_connections (expires_at);
CREATE TABLE tranquil_clients (id TEXT NOT NULL PRIMARY KEY, name TEXT NOT NULL, redirect_uris TEXT NOT NULL,
		secret_hash TEXT NOT NULL, used BIGINT NOT NULL, expires_at BIGINT NOT NULL);
CREATE INDEX tranquil_clients_expires_at ON tranquil_clients (used, expires_at);
-- end
-- begin history 1
CREATE TABLE tranquil_changes (place INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, table_name TEXT NOT NULL, tenant_digest TEXT NOT NULL,
		row_digest TEXT NOT NULL, method TEXT NOT NULL, old_digest TEXT NOT NULL, new_digest TEXT NOT NULL, undoes TEXT NOT NULL,
		details TEXT NOT NULL, changed_at BIGINT NOT NULL);
CREATE INDEX tranquil_changes_table_name ON tranquil_changes (table_name, tenant_digest, place);
CREATE INDEX tranquil_changes_row ON tranquil_changes (row_digest, place);
CREATE INDEX tranquil_changes_changed_at ON tranquil_changes (changed_at);
-- end
-- begin calls 2
ALTER TABLE tranquil_calls ADD COLUMN earlier_attempts BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tranquil_calls ADD COLUMN retries BIGINT NOT NULL DEFAULT 0;
-- end
