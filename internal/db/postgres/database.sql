-- An extension's compiled functions work on their arguments alone, but for those that Escapes names.
-- The same goes for the constructors that come with a range type.
WITH own_function AS (
	SELECT p.oid, p.proname
	FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
	WHERE p.oid >= 16384 AND n.nspname !~ '^pg_temp_' -- lower ids are built in
		AND NOT (l.lanname IN ('c', 'internal') AND EXISTS (
			SELECT FROM pg_depend d WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype IN ('e', 'i'))))
SELECT json_build_object(
	'Default', coalesce(current_schema(), 'public'),
	'Superuser', (SELECT rolsuper FROM pg_roles WHERE rolname = current_user),
	'Functions', (SELECT json_agg(name ORDER BY name) FROM (
		SELECT proname FROM own_function
		UNION SELECT oprname FROM pg_operator WHERE oprcode IN (SELECT oid FROM own_function)) f(name)))
