-- An extension's compiled functions work on their arguments alone, but for those that IsUnsafeFunction names.
-- The same goes for the constructors that come with a range type, and for the SQL functions of some well-known extensions.
WITH RECURSIVE own_function AS (
	SELECT p.oid, p.proname, p.prosrc, p.prokind, l.lanname, p.prosecdef AND pg_get_userbyid(p.proowner) <> current_user AS as_owner,
		EXISTS (SELECT FROM unnest(p.proconfig) setting WHERE setting ~ '^(role|session_authorization|[^=]*\.[^=]*)=') AS has_identity
	FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
	WHERE p.oid >= 16384 AND n.nspname !~ '^pg_temp_' -- lower ids are built in
		AND NOT (l.lanname IN ('c', 'internal') AND EXISTS (
			SELECT FROM pg_depend d WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype IN ('e', 'i')))
		AND NOT EXISTS (
			SELECT FROM pg_depend d JOIN pg_extension x ON x.oid = d.refobjid
			WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e' AND (
				x.extname IN ('citext', 'pg_trgm', 'vector', 'earthdistance')
				OR x.extname = 'postgis' AND p.provolatile = 'i' AND p.proname ~ '^(_?st_|geom|geog|overlaps_|contains_|is_contained_)'))),
-- A cast needs a value of its source type or, if that is built in, a use for one of its target type.
own_cast AS (
	SELECT c.oid, f.proname, CASE WHEN castsource >= 16384 THEN castsource ELSE casttarget END AS type,
		castcontext <> 'e' OR casttarget IN ('pg_catalog.text'::regtype, 'pg_catalog.varchar'::regtype) AS unseen
	FROM pg_cast c JOIN own_function f ON f.oid = castfunc),
holder(cast_id, type) AS (
	SELECT oid, type FROM own_cast WHERE type >= 16384
	UNION SELECT cast_id, whole FROM holder, LATERAL (
		SELECT oid FROM pg_type WHERE type IN (typelem, typbasetype)
		UNION ALL SELECT rngtypid FROM pg_range WHERE rngsubtype = type
		UNION ALL SELECT reltype FROM pg_attribute JOIN pg_class r ON r.oid = attrelid WHERE atttypid = type AND reltype <> 0) w(whole)),
-- A domain's check runs for each domain that is built on it.
domain_check(proname, type) AS (
	SELECT f.proname, contypid FROM pg_constraint c
	JOIN pg_depend d ON d.classid = 'pg_constraint'::regclass AND d.objid = c.oid AND d.refclassid = 'pg_proc'::regclass
	JOIN own_function f ON f.oid = d.refobjid WHERE contypid <> 0
	UNION SELECT proname, oid FROM domain_check JOIN pg_type ON type IN (typelem, typbasetype))
SELECT json_build_object(
	'Default', coalesce(current_schema(), 'public'),
	'Superuser', (SELECT rolsuper FROM pg_roles WHERE rolname = current_user),
	'StandIn', (SELECT rolname FROM pg_roles WHERE rolname = 'pg_database_owner'),
	'Routines', (SELECT json_agg(r ORDER BY r."Name", r."Body") FROM (
		SELECT proname, CASE
			WHEN prokind = 'a' THEN (
				SELECT concat_ws('() ', aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn, '')
				FROM pg_aggregate WHERE aggfnoid = f.oid)
			WHEN prosrc = '' THEN regexp_replace(pg_get_functiondef(oid), '^CREATE OR REPLACE [^(]*', '') -- BEGIN ATOMIC
			ELSE prosrc END,
			prokind <> 'a' AND lanname NOT IN ('sql', 'plpgsql'), as_owner, has_identity
		FROM own_function f
		UNION ALL SELECT oprname, oprcode || '()', false, false, false FROM pg_operator WHERE oprcode IN (SELECT oid FROM own_function)
		UNION SELECT proname, '', true, false, false FROM pg_proc -- these run SQL that they are given as text
		WHERE proname ~ '^((query|cursor|table|schema|database)_to_xml|dblink|crosstab|connectby|xpath_table|ts_stat|ts_rewrite)'
			AND oid NOT IN (SELECT oid FROM own_function)
	) r("Name", "Body", "Foreign", "AsOwner", "ChangesIdentity")),
	'Casts', (SELECT json_agg(c ORDER BY c."Function") FROM (
		SELECT proname, (SELECT json_agg(DISTINCT name) FROM holder h, LATERAL (
			SELECT typname FROM pg_type WHERE oid = h.type
			UNION ALL SELECT p.proname FROM pg_proc p
			WHERE p.oid >= 16384 AND h.type = ANY (coalesce(proallargtypes, proargtypes::oid[]) || prorettype)) n(name)
			WHERE cast_id = c.oid), unseen, false
		FROM own_cast c
		UNION ALL SELECT proname, json_agg(typname ORDER BY typname), false, true
		FROM domain_check JOIN pg_type ON oid = type GROUP BY proname
	) c("Function", "Names", "Unseen", "IsCheck")),
	'Functions', (SELECT json_agg(name ORDER BY name) FROM (
		SELECT proname FROM own_function
		UNION SELECT oprname FROM pg_operator WHERE oprcode IN (SELECT oid FROM own_function)) f(name)))
