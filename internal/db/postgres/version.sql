-- A checksum of the catalogues. A row's xmin changes whenever DDL rewrites it. pg_class counts by its content, since TRUNCATE and
-- REFRESH rewrite its rows too. Temporary tables and Tranquil's own are left out.
WITH t AS (
	SELECT c.oid, (c.oid, n.nspname, n.nspacl, relname, relkind, relowner, relacl, reloptions, relrowsecurity, relforcerowsecurity)::text AS content
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't' AND relname !~ '^tranquil_')
SELECT to_json(concat(count(*), ' ', sum(hashtextextended(part, 0)))) FROM (
	SELECT content FROM t
	UNION ALL SELECT concat(attrelid, ' ', attnum, ' ', a.xmin) FROM pg_attribute a JOIN t ON t.oid = attrelid WHERE attnum > 0
	UNION ALL SELECT concat(d.oid, ' ', d.xmin) FROM pg_attrdef d JOIN t ON t.oid = adrelid
	UNION ALL SELECT concat(c.oid, ' ', c.xmin) FROM pg_constraint c WHERE contypid <> 0 OR conrelid IN (SELECT oid FROM t)
	UNION ALL SELECT concat(indexrelid, ' ', indisvalid) FROM pg_index JOIN t ON t.oid = indrelid
	UNION ALL SELECT concat(inhrelid, ' ', inhparent) FROM pg_inherits JOIN t ON t.oid = inhrelid
	UNION ALL SELECT concat(g.oid, ' ', g.xmin) FROM pg_trigger g JOIN t ON t.oid = tgrelid
	UNION ALL SELECT concat(r.oid, ' ', r.xmin) FROM pg_rewrite r JOIN t ON t.oid = ev_class
	UNION ALL SELECT concat(p.oid, ' ', p.xmin) FROM pg_policy p JOIN t ON t.oid = polrelid
	UNION ALL SELECT concat(objoid, ' ', objsubid, ' ', d.xmin) FROM pg_description d JOIN t ON t.oid = objoid
	UNION ALL SELECT concat(oid, ' ', xmin) FROM pg_enum
	UNION ALL SELECT oid::text FROM pg_cast WHERE oid >= 16384
	UNION ALL SELECT (oid, rolsuper, rolbypassrls, pg_has_role(oid, 'USAGE'))::text FROM pg_roles
		WHERE rolname = current_user OR pg_has_role(oid, 'MEMBER') AND (SELECT NOT rolsuper FROM pg_roles WHERE rolname = current_user)
			OR oid IN (SELECT unnest(polroles) FROM pg_policy)
	UNION ALL SELECT concat(oid, ' ', xmin) FROM pg_proc WHERE oid >= 16384 AND pronamespace::regnamespace::text !~ '^pg_temp_'
) parts(part)
