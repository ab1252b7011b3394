package mysql

// migrations holds the versions of each group of Tranquil's own tables. Package store describes the columns. A released version
// never changes: add another. Each statement must be safe to run again, or must add one table, one column or one index.
//
// An index holds 768 characters in all, which sets the lengths of the columns in a unique one.
var migrations = map[string][][]string{
	"access": {{
		// The key of a grant may be longer than that, so its digest is unique instead.
		`CREATE TABLE tranquil_grants (principal VARCHAR(2048) NOT NULL, role VARCHAR(255) NOT NULL,
		object VARCHAR(2048) NOT NULL, resource VARCHAR(128) NOT NULL, granted_at BIGINT NOT NULL, expires_at BIGINT,
		serial BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
		digest BINARY(32) AS (UNHEX(SHA2(CONCAT(LENGTH(principal), ':', LENGTH(role), ':', principal, role, object), 256))) STORED UNIQUE,
		INDEX tranquil_grants_principal (principal(255), role, object(255)),
		INDEX tranquil_grants_object (resource, object(255)), INDEX tranquil_grants_expires_at (expires_at)) {options}`,
		`CREATE TABLE tranquil_service_keys (key_hash VARCHAR(128) NOT NULL PRIMARY KEY, id VARCHAR(128) NOT NULL UNIQUE,
		service VARCHAR(384) NOT NULL, created_at BIGINT NOT NULL) {options}`,
		`CREATE TABLE tranquil_sponsors (service VARCHAR(384) NOT NULL PRIMARY KEY, resource VARCHAR(128) NOT NULL,
		object VARCHAR(2048) NOT NULL) {options}`,
	}},
	"sessions": {{
		`CREATE TABLE tranquil_sessions (id VARCHAR(128) NOT NULL PRIMARY KEY, token_hash VARCHAR(128) NOT NULL UNIQUE,
		server VARCHAR(128) NOT NULL, service VARCHAR(384) NOT NULL, resource VARCHAR(128) NOT NULL, object VARCHAR(2048) NOT NULL,
		channel TEXT NOT NULL, contracts LONGTEXT NOT NULL, started_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, ended_at BIGINT,
		INDEX tranquil_sessions_object (resource, object(255)), INDEX tranquil_sessions_expires_at (expires_at)) {options}`,
	}},
	"confirmations": {{
		`CREATE TABLE tranquil_confirmations (id_hash VARCHAR(128) NOT NULL PRIMARY KEY, person VARCHAR(128) NOT NULL,
		call_digest VARCHAR(128) NOT NULL, channel VARCHAR(32) NOT NULL, verdict VARCHAR(32) NOT NULL, change_digest LONGTEXT NOT NULL,
		shown LONGTEXT NOT NULL, token_digest VARCHAR(128) NOT NULL, form_hash VARCHAR(128) NOT NULL, expires_at BIGINT NOT NULL,
		INDEX tranquil_confirmations_person (person), INDEX tranquil_confirmations_call (call_digest),
		INDEX tranquil_confirmations_expires_at (expires_at)) {options}`,
	}},
	"console": {{
		`CREATE TABLE tranquil_sign_ins (secret_hash VARCHAR(128) NOT NULL PRIMARY KEY, kind VARCHAR(32) NOT NULL,
		proof LONGTEXT NOT NULL, expires_at BIGINT NOT NULL) {options}`,
	}},
	"oauth": {{
		`CREATE TABLE tranquil_connections (id VARCHAR(128) NOT NULL PRIMARY KEY, stage VARCHAR(32) NOT NULL,
		subject TEXT NOT NULL, tenant_id TEXT NOT NULL, provider TEXT NOT NULL, claims LONGTEXT NOT NULL,
		client_id TEXT NOT NULL, client_name TEXT NOT NULL, redirect_uri TEXT NOT NULL, endpoint TEXT NOT NULL,
		may_write BIGINT NOT NULL, challenge TEXT NOT NULL, code_hash TEXT NOT NULL, family_hash TEXT NOT NULL,
		refresh_hash TEXT NOT NULL, previous_refresh_hash TEXT NOT NULL, access_hash TEXT NOT NULL, previous_access_hash TEXT NOT NULL,
		salt TEXT NOT NULL, provider_token TEXT NOT NULL, renewing_until BIGINT, lapses_at BIGINT,
		created_at BIGINT NOT NULL, refreshed_at BIGINT, expires_at BIGINT NOT NULL,
		INDEX tranquil_connections_subject (subject(255)), INDEX tranquil_connections_client_id (client_id(255)),
		INDEX tranquil_connections_expires_at (expires_at)) {options}`,
		`CREATE TABLE tranquil_clients (id VARCHAR(768) NOT NULL PRIMARY KEY, name TEXT NOT NULL,
		redirect_uris LONGTEXT NOT NULL, secret_hash TEXT NOT NULL, used BIGINT NOT NULL, expires_at BIGINT NOT NULL,
		INDEX tranquil_clients_expires_at (used, expires_at)) {options}`,
	}},
	"history": {{
		`CREATE TABLE tranquil_changes (place BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, id VARCHAR(128) NOT NULL UNIQUE,
		table_name VARCHAR(255) NOT NULL, tenant_digest VARCHAR(128) NOT NULL, row_digest VARCHAR(128) NOT NULL,
		method VARCHAR(32) NOT NULL, old_digest VARCHAR(128) NOT NULL, new_digest VARCHAR(128) NOT NULL, undoes VARCHAR(128) NOT NULL,
		details LONGTEXT NOT NULL, changed_at BIGINT NOT NULL,
		INDEX tranquil_changes_table_name (table_name, tenant_digest, place), INDEX tranquil_changes_row (row_digest, place),
		INDEX tranquil_changes_changed_at (changed_at)) {options}`,
	}},
	"mcp_sessions": {{
		`CREATE TABLE tranquil_mcp_sessions (id_hash VARCHAR(128) NOT NULL PRIMARY KEY, server VARCHAR(128) NOT NULL,
		used_at BIGINT NOT NULL, INDEX tranquil_mcp_sessions_used_at (used_at)) {options}`,
	}},
	"rates": {{
		`CREATE TABLE tranquil_rates (server VARCHAR(128) NOT NULL, caller VARCHAR(640) NOT NULL, ends_at BIGINT NOT NULL,
		calls BIGINT NOT NULL, PRIMARY KEY (server, caller)) {options}`,
	}},
	"requests": {{
		`CREATE TABLE tranquil_requests (revision BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
		invocation_id VARCHAR(128) NOT NULL UNIQUE, key_digest VARCHAR(128) NOT NULL UNIQUE,
		operation VARCHAR(128) NOT NULL, owner TEXT NOT NULL, request_key VARCHAR(512) NOT NULL, arguments_digest TEXT NOT NULL,
		tenant TEXT NOT NULL, session_id VARCHAR(128), result LONGTEXT,
		review VARCHAR(32) NOT NULL, held LONGTEXT, reviewer TEXT, reason LONGTEXT, created_at BIGINT NOT NULL, settled_at BIGINT,
		UNIQUE INDEX tranquil_requests_session (session_id, operation, request_key),
		INDEX tranquil_requests_pending (review, invocation_id), INDEX tranquil_requests_tenant (tenant(255), invocation_id)) {options}`,
		`CREATE TABLE tranquil_replays (invocation_id VARCHAR(128) NOT NULL, session_id VARCHAR(128) NOT NULL,
		PRIMARY KEY (invocation_id, session_id), INDEX tranquil_replays_session (session_id)) {options}`,
	}},
	"calls": {{
		`CREATE TABLE tranquil_calls (invocation_id VARCHAR(128) NOT NULL, name VARCHAR(255) NOT NULL, place BIGINT NOT NULL,
		operation VARCHAR(128) NOT NULL, tenant TEXT NOT NULL, integration VARCHAR(255) NOT NULL, path LONGTEXT NOT NULL,
		body LONGTEXT NOT NULL, frame LONGTEXT, steps_digest TEXT, delivery VARCHAR(32) NOT NULL, publication VARCHAR(32) NOT NULL,
		reply LONGTEXT, cause LONGTEXT, attempts BIGINT NOT NULL DEFAULT 0, claims BIGINT NOT NULL DEFAULT 0, lease VARCHAR(128),
		due_at BIGINT, closed BIGINT NOT NULL DEFAULT 0, updated_at BIGINT NOT NULL, PRIMARY KEY (invocation_id, name),
		INDEX tranquil_calls_due (integration, due_at), INDEX tranquil_calls_open (closed, invocation_id, name)) {options}`,
	}, {
		"ALTER TABLE tranquil_calls ADD COLUMN earlier_attempts BIGINT NOT NULL DEFAULT 0",
		"ALTER TABLE tranquil_calls ADD COLUMN retries BIGINT NOT NULL DEFAULT 0",
	}},
	"answers": {{
		`CREATE TABLE tranquil_answers (key_digest VARCHAR(128) NOT NULL PRIMARY KEY, arguments_digest TEXT NOT NULL,
		rights_digest TEXT NOT NULL, view_digest TEXT NOT NULL, answer LONGTEXT NOT NULL, created_at BIGINT NOT NULL,
		INDEX tranquil_answers_created (created_at)) {options}`,
	}},
}
