-- One document for each table that has row security or policies, in the shape of catalogPolicies.
SELECT json_build_object(
	'Schema', n.nspname,
	'Name', t.relname,
	'Enabled', t.relrowsecurity,
	'Applies', row_security_active(t.oid),
	'PerCommand', EXISTS (SELECT FROM pg_policy WHERE polrelid = t.oid AND polcmd IN ('r', 'w', 'd')),
	-- A policy for PUBLIC names no role, but on Supabase it is meant for authenticated.
	'Roles', (
		SELECT json_agg(DISTINCT r.rolname) FROM pg_policy p, pg_roles r
		WHERE p.polrelid = t.oid AND (r.oid = ANY (p.polroles) OR 0 = ANY (p.polroles) AND r.rolname = 'authenticated'
			AND pg_has_role(r.oid, 'MEMBER') AND has_table_privilege(r.oid, t.oid, 'SELECT'))),
	'Conditions', (
		SELECT json_agg(concat_ws(' ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)))
		FROM pg_policy WHERE polrelid = t.oid))
FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
WHERE t.relrowsecurity OR t.oid IN (SELECT polrelid FROM pg_policy)
