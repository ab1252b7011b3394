-- begin answers 1
CREATE TABLE tranquil_answers (key_digest VARCHAR(128) NOT NULL PRIMARY KEY, arguments_digest TEXT NOT NULL,
		rights_digest TEXT NOT NULL, view_digest TEXT NOT NULL, answer LONGTEXT NOT NULL, created_at BIGINT NOT NULL,
		INDEX tranquil_answers_created (created_at)) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;
-- end
-- begin oauth 1
CREATE TABLE tranquil_connections (id VARCHAR(128) NOT NULL PRIMARY KEY, stage VARCHAR(32) NOT NULL,
		subject TEXT NOT NULL, tenant_id TEXT NOT NULL, provider TEXT NOT NULL, claims LONGTEXT NOT NULL,
		client_id TEXT NOT NULL, client_name TEXT NOT NULL, redirect_uri TEXT NOT NULL, endpoint TEXT NOT NULL,
		may_write BIGINT NOT NULL, challenge TEXT NOT NULL, code_hash TEXT NOT NULL, family_hash TEXT NOT NULL,
		refresh_hash TEXT NOT NULL, previous_refresh_hash TEXT NOT NULL, access_hash TEXT NOT NULL, previous_access_hash TEXT NOT NULL,
		salt TEXT NOT NULL, provider_token TEXT NOT NULL, renewing_until BIGINT, lapses_at BIGINT,
		created_at BIGINT NOT NULL, refreshed_at BIGINT, expires_at BIGINT NOT NULL,
		INDEX tranquil_connections_subject (subject(255)), INDEX tranquil_connections_client_id (client_id(255)),
		INDEX tranquil_connections_expires_at (expires_at)) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;
CREATE TABLE tranquil_clients (id VARCHAR(768) NOT NULL PRIMARY KEY, name TEXT NOT NULL,
		redirect_uris LONGTEXT NOT NULL, secret_hash TEXT NOT NULL, used BIGINT NOT NULL, expires_at BIGINT NOT NULL,
		INDEX tranquil_clients_expires_at (used, expires_at)) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;
-- end
-- begin history 1
CREATE TABLE tranquil_changes (place BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, id VARCHAR(128) NOT NULL UNIQUE,
		table_name VARCHAR(255) NOT NULL, tenant_digest VARCHAR(128) NOT NULL, row_digest VARCHAR(128) NOT NULL,
		method VARCHAR(32) NOT NULL, old_digest VARCHAR(128) NOT NULL, new_digest VARCHAR(128) NOT NULL, undoes VARCHAR(128) NOT NULL,
		details LONGTEXT NOT NULL, changed_at BIGINT NOT NULL,
		INDEX tranquil_changes_table_name (table_name, tenant_digest, place), INDEX tranquil_changes_row (row_digest, place),
		INDEX tranquil_changes_changed_at (changed_at)) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;
-- end
-- begin calls 2
ALTER TABLE tranquil_calls ADD COLUMN earlier_attempts BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tranquil_calls ADD COLUMN retries BIGINT NOT NULL DEFAULT 0;
-- end
