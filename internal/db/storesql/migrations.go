package storesql

// migrations holds the versions of each group of tables. Package store describes the columns.
// A released version never changes, down to its white space: add another.
var migrations = map[string][][]string{
	"access": {{
		`CREATE TABLE tranquil_grants (principal TEXT NOT NULL, role TEXT NOT NULL, object TEXT NOT NULL, resource TEXT NOT NULL,
		granted_at BIGINT NOT NULL, expires_at BIGINT, PRIMARY KEY (principal, role, object))`,
		"CREATE INDEX tranquil_grants_object ON tranquil_grants (resource, object)",
		"CREATE INDEX tranquil_grants_expires_at ON tranquil_grants (expires_at) WHERE expires_at IS NOT NULL",
		"CREATE TABLE tranquil_service_keys (key_hash TEXT NOT NULL PRIMARY KEY, id TEXT NOT NULL UNIQUE, " +
			"service TEXT NOT NULL, created_at BIGINT NOT NULL)",
		"CREATE TABLE tranquil_sponsors (service TEXT NOT NULL PRIMARY KEY, resource TEXT NOT NULL, object TEXT NOT NULL)",
	}},
	"sessions": {{
		`CREATE TABLE tranquil_sessions (id TEXT NOT NULL PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE,
		server TEXT NOT NULL, service TEXT NOT NULL, resource TEXT NOT NULL, object TEXT NOT NULL, channel TEXT NOT NULL,
		contracts TEXT NOT NULL, started_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, ended_at BIGINT)`,
		"CREATE INDEX tranquil_sessions_object ON tranquil_sessions (resource, object)",
		"CREATE INDEX tranquil_sessions_expires_at ON tranquil_sessions (expires_at)",
	}},
	"confirmations": {{
		`CREATE TABLE tranquil_confirmations (id_hash TEXT NOT NULL PRIMARY KEY, person TEXT NOT NULL, call_digest TEXT NOT NULL,
		channel TEXT NOT NULL, verdict TEXT NOT NULL, change_digest TEXT NOT NULL, shown TEXT NOT NULL, token_digest TEXT NOT NULL,
		form_hash TEXT NOT NULL, expires_at BIGINT NOT NULL)`,
		"CREATE INDEX tranquil_confirmations_person ON tranquil_confirmations (person)",
		"CREATE INDEX tranquil_confirmations_call ON tranquil_confirmations (call_digest)",
		"CREATE INDEX tranquil_confirmations_expires_at ON tranquil_confirmations (expires_at)",
	}},
	"console": {{
		"CREATE TABLE tranquil_sign_ins (secret_hash TEXT NOT NULL PRIMARY KEY, kind TEXT NOT NULL, proof TEXT NOT NULL, " +
			"expires_at BIGINT NOT NULL)",
	}},
	"oauth": {{
		`CREATE TABLE tranquil_connections (id TEXT NOT NULL PRIMARY KEY, stage TEXT NOT NULL,
		subject TEXT NOT NULL, tenant_id TEXT NOT NULL, provider TEXT NOT NULL, claims TEXT NOT NULL,
		client_id TEXT NOT NULL, client_name TEXT NOT NULL, redirect_uri TEXT NOT NULL, endpoint TEXT NOT NULL,
		may_write BIGINT NOT NULL, challenge TEXT NOT NULL, code_hash TEXT NOT NULL, family_hash TEXT NOT NULL,
		refresh_hash TEXT NOT NULL, previous_refresh_hash TEXT NOT NULL, access_hash TEXT NOT NULL, previous_access_hash TEXT NOT NULL,
		salt TEXT NOT NULL, provider_token TEXT NOT NULL, renewing_until BIGINT, lapses_at BIGINT,
		created_at BIGINT NOT NULL, refreshed_at BIGINT, expires_at BIGINT NOT NULL)`,
		"CREATE INDEX tranquil_connections_subject ON tranquil_connections (subject)",
		"CREATE INDEX tranquil_connections_client_id ON tranquil_connections (client_id)",
		"CREATE INDEX tranquil_connections_expires_at ON tranquil_connections (expires_at)",
		`CREATE TABLE tranquil_clients (id TEXT NOT NULL PRIMARY KEY, name TEXT NOT NULL, redirect_uris TEXT NOT NULL,
		secret_hash TEXT NOT NULL, used BIGINT NOT NULL, expires_at BIGINT NOT NULL)`,
		"CREATE INDEX tranquil_clients_expires_at ON tranquil_clients (used, expires_at)",
	}},
	"history": {{
		`CREATE TABLE tranquil_changes (place {serial}, id TEXT NOT NULL UNIQUE, table_name TEXT NOT NULL, tenant_digest TEXT NOT NULL,
		row_digest TEXT NOT NULL, method TEXT NOT NULL, old_digest TEXT NOT NULL, new_digest TEXT NOT NULL, undoes TEXT NOT NULL,
		details TEXT NOT NULL, changed_at BIGINT NOT NULL)`,
		"CREATE INDEX tranquil_changes_table_name ON tranquil_changes (table_name, tenant_digest, place)",
		"CREATE INDEX tranquil_changes_row ON tranquil_changes (row_digest, place)",
		"CREATE INDEX tranquil_changes_changed_at ON tranquil_changes (changed_at)",
	}},
	"mcp_sessions": {{
		"CREATE TABLE tranquil_mcp_sessions (id_hash TEXT NOT NULL PRIMARY KEY, server TEXT NOT NULL, used_at BIGINT NOT NULL)",
		"CREATE INDEX tranquil_mcp_sessions_used_at ON tranquil_mcp_sessions (used_at)",
	}},
	"rates": {{
		"CREATE TABLE tranquil_rates (server TEXT NOT NULL, caller TEXT NOT NULL, ends_at BIGINT NOT NULL, " +
			"calls BIGINT NOT NULL, PRIMARY KEY (server, caller))",
	}},
	"requests": {{
		`CREATE TABLE tranquil_requests (
		revision {serial}, invocation_id TEXT NOT NULL UNIQUE, key_digest TEXT NOT NULL UNIQUE,
		operation TEXT NOT NULL, owner TEXT NOT NULL, request_key TEXT NOT NULL, arguments_digest TEXT NOT NULL,
		tenant TEXT NOT NULL, session_id TEXT, result TEXT,
		review TEXT NOT NULL, held TEXT, reviewer TEXT, reason TEXT, created_at BIGINT NOT NULL, settled_at BIGINT)`,
		// Verifying a session changes the owner of its new keys, so key_digest alone would let a retry run twice.
		"CREATE UNIQUE INDEX tranquil_requests_session ON tranquil_requests (session_id, operation, " +
			"request_key) WHERE session_id IS NOT NULL",
		"CREATE INDEX tranquil_requests_pending ON tranquil_requests (invocation_id) WHERE review = 'pending'",
		"CREATE TABLE tranquil_replays (invocation_id TEXT NOT NULL, session_id TEXT NOT NULL, PRIMARY KEY (invocation_id, session_id))",
		"CREATE INDEX tranquil_replays_session ON tranquil_replays (session_id)",
		"CREATE INDEX tranquil_requests_tenant ON tranquil_requests (tenant, invocation_id) WHERE tenant <> ''",
	}},
	"calls": {{
		`CREATE TABLE tranquil_calls (
		invocation_id TEXT NOT NULL, name TEXT NOT NULL, place BIGINT NOT NULL, operation TEXT NOT NULL, tenant TEXT NOT NULL,
		integration TEXT NOT NULL, path TEXT NOT NULL, body TEXT NOT NULL, frame TEXT, steps_digest TEXT,
		delivery TEXT NOT NULL, publication TEXT NOT NULL, reply TEXT, cause TEXT,
		attempts BIGINT NOT NULL DEFAULT 0, claims BIGINT NOT NULL DEFAULT 0, lease TEXT, due_at BIGINT,
		closed BIGINT NOT NULL DEFAULT 0, updated_at BIGINT NOT NULL,
		PRIMARY KEY (invocation_id, name))`,
		"CREATE INDEX tranquil_calls_due ON tranquil_calls (integration, due_at) WHERE due_at IS NOT NULL",
		"CREATE INDEX tranquil_calls_open ON tranquil_calls (invocation_id, name) WHERE closed = 0",
	}, {
		"ALTER TABLE tranquil_calls ADD COLUMN earlier_attempts BIGINT NOT NULL DEFAULT 0",
		"ALTER TABLE tranquil_calls ADD COLUMN retries BIGINT NOT NULL DEFAULT 0",
	}},
	"answers": {{
		`CREATE TABLE tranquil_answers (
		key_digest TEXT NOT NULL PRIMARY KEY, arguments_digest TEXT NOT NULL, rights_digest TEXT NOT NULL, view_digest TEXT NOT NULL,
		answer TEXT NOT NULL, created_at BIGINT NOT NULL)`,
		"CREATE INDEX tranquil_answers_created ON tranquil_answers (created_at)",
	}},
}
