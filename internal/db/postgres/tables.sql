-- One document a relation, in the shape of catalogTable.
SELECT json_build_object(
	'Schema', n.nspname,
	'Name', t.relname,
	'Kind', CASE
		WHEN t.relkind = 'v' THEN 'view'
		WHEN t.relkind = 'm' THEN 'materialized view'
		WHEN EXISTS (SELECT FROM pg_inherits WHERE inhrelid = t.oid) THEN 'partition'
		WHEN t.relkind = 'f' THEN 'virtual table'
		ELSE 'table' END,
	'Comment', (SELECT description FROM pg_description WHERE objoid = t.oid AND classoid = 'pg_class'::regclass AND objsubid = 0),
	'Query', CASE WHEN t.relkind IN ('v', 'm') THEN rtrim(pg_get_viewdef(t.oid), ';') END,

	'Attributes', (
		SELECT json_agg(json_build_object(
			'Name', a.attname, 'OID', a.atttypid::int8, 'Modifier', a.atttypmod, 'Declared', format_type(a.atttypid, a.atttypmod),
			'Comment', (SELECT description FROM pg_description WHERE objoid = t.oid AND classoid = 'pg_class'::regclass AND objsubid = a.attnum),
			'NotNull', a.attnotnull,
			'Loose', (SELECT NOT collisdeterministic FROM pg_collation WHERE oid = a.attcollation),
			'Collation', (SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = a.attcollation),
			'HasDefault', a.atthasdef OR a.attidentity <> '',
			'DefaultCalls', (
				SELECT regexp_replace(pg_get_expr(adbin, adrelid), '''[^'']*''', '', 'g') ~ '[\w"]\('
				FROM pg_attrdef WHERE adrelid = t.oid AND adnum = a.attnum),
			'Default', (
				SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE a.attgenerated = '' AND adrelid = t.oid AND adnum = a.attnum
				AND pg_get_expr(adbin, adrelid) ~ '^(''([^'']|'''')*''::[\w ."]+|[\d.]+|true|false)$'),
			'Serial', a.attidentity <> '' OR a.atthasdef AND (
				SELECT pg_get_expr(adbin, adrelid) LIKE 'nextval(%' FROM pg_attrdef WHERE adrelid = t.oid AND adnum = a.attnum),
			'Virtual', a.attgenerated = 'v',
			'Expression', (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE a.attgenerated <> '' AND adrelid = t.oid AND adnum = a.attnum),
			'Sources', CASE WHEN a.attgenerated <> '' THEN (
				SELECT json_agg(s.attname ORDER BY s.attnum) FROM pg_attribute s
				WHERE s.attrelid = t.oid AND s.attnum > 0 AND NOT s.attisdropped AND s.attnum <> a.attnum AND ARRAY[0, s.attnum] OPERATOR(pg_catalog.&&) ARRAY(
					SELECT m[1]::int FROM pg_attrdef, regexp_matches(adbin::text, ':varattno (\d+)', 'g') m
					WHERE adrelid = t.oid AND adnum = a.attnum)) END,
			'Generated', a.attgenerated <> '' OR a.attidentity = 'a') ORDER BY a.attnum)
		FROM pg_attribute a WHERE a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped),

	'Key', (
		SELECT json_agg((SELECT attname FROM pg_attribute WHERE attrelid = t.oid AND attnum = k.number) ORDER BY k.place)
		FROM pg_constraint c, unnest(c.conkey) WITH ORDINALITY k(number, place) WHERE c.conrelid = t.oid AND c.contype = 'p'),
	'KeyRepeats', t.relkind <> 'p' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = t.oid),
	'ReusesKeys', EXISTS (
		SELECT FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid
		WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = t.oid AND s.seqcycle),

	-- A reference to a partitioned table is repeated for each of its partitions.
	'References', (
		SELECT json_agg(json_build_object(
			'Columns', (
				SELECT json_agg((SELECT attname FROM pg_attribute WHERE attrelid = c.conrelid AND attnum = k.number) ORDER BY k.place)
				FROM unnest(c.conkey) WITH ORDINALITY k(number, place)),
			'Target', (
				SELECT json_build_object('Schema', nspname, 'Name', relname)
				FROM pg_class r JOIN pg_namespace rn ON rn.oid = r.relnamespace WHERE r.oid = c.confrelid),
			'TargetColumns', (
				SELECT json_agg((SELECT attname FROM pg_attribute WHERE attrelid = c.confrelid AND attnum = k.number) ORDER BY k.place)
				FROM unnest(c.confkey) WITH ORDINALITY k(number, place)),
			'ChangesOnDelete', c.confdeltype IN ('c', 'n', 'd'),
			'DeletesOnDelete', c.confdeltype = 'c',
			'ChangesOnUpdate', c.confupdtype IN ('c', 'n', 'd')) ORDER BY c.conkey, c.oid)
		FROM pg_constraint c
		WHERE c.conrelid = t.oid AND c.contype = 'f' AND t.oid IS DISTINCT FROM (SELECT conrelid FROM pg_constraint WHERE oid = c.conparentid)),

	-- An index counts up to its first expression.
	'Indexes', (
		SELECT json_agg((
			SELECT json_agg((SELECT attname FROM pg_attribute WHERE attrelid = t.oid AND attnum = i.indkey[place]) ORDER BY place)
			FROM generate_series(0, i.indnkeyatts - 1) place WHERE 0 <> ALL (i.indkey[:place])) ORDER BY NOT i.indisprimary, i.indexrelid)
		FROM pg_index i WHERE i.indrelid = t.oid AND i.indisvalid AND i.indpred IS NULL AND i.indkey[0] <> 0),

	'Vectors', (
		SELECT json_agg(pg_get_indexdef(i.indexrelid, place + 1, false) ORDER BY i.indexrelid, place)
		FROM pg_index i, generate_series(0, i.indnkeyatts - 1) place
		WHERE i.indrelid = t.oid AND i.indisvalid AND i.indpred IS NULL AND i.indclass[place] IN (
			SELECT c.oid FROM pg_opclass c JOIN pg_am m ON m.oid = c.opcmethod
			WHERE c.opcintype = 'pg_catalog.tsvector'::regtype AND m.amname <> 'btree')),
	'Language', current_setting('default_text_search_config'),

	-- Column number 0 stands for the whole row in an expression, and for an expression in an index's key.
	'Uniques', (
		SELECT json_agg((SELECT json_agg(a.attname ORDER BY place) FROM generate_series(0, i.indnkeyatts - 1) place
			JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = i.indkey[place]) ORDER BY i.indexrelid)
		FROM pg_index i WHERE i.indrelid = t.oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL),
	'Orders', (
		SELECT json_agg((
			SELECT json_agg(attname ORDER BY attnum) FROM pg_attribute
			WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped AND (attnum = ANY (i.indkey) OR
				concat(i.indexprs, i.indpred) ~ (':varattno (0|' || attnum || ') '))) ORDER BY i.indexrelid)
		FROM pg_index i WHERE i.indrelid = t.oid AND i.indisvalid AND ( -- the others find rows in the order of the table
			SELECT amname NOT IN ('gin', 'brin') FROM pg_class c JOIN pg_am m ON m.oid = c.relam WHERE c.oid = i.indexrelid)),
	'Layout', (
		SELECT json_agg(DISTINCT attname) FROM (
			SELECT partattrs, partexprs FROM pg_partitioned_table WHERE partrelid = t.oid
			UNION ALL SELECT indkey, indexprs FROM pg_index WHERE indrelid = t.oid AND indisclustered) k(numbers, expressions), pg_attribute
		WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped AND (attnum = ANY (numbers) OR
			expressions::text ~ (':varattno (0|' || attnum || ') '))),
	'Constraints', (
		SELECT json_agg(json_build_object('Name', k.name, 'Columns', (
			SELECT json_agg(attname ORDER BY attnum) FROM pg_attribute
			WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped AND ARRAY[0::int2, attnum] OPERATOR(pg_catalog.&&) k.numbers)) ORDER BY k.name)
		FROM (
			SELECT conname, conkey FROM pg_constraint WHERE conrelid = t.oid AND contype = 'c'
			UNION ALL
			SELECT typname, ARRAY[attnum] FROM pg_attribute JOIN pg_type d ON d.oid = atttypid
			WHERE attrelid = t.oid AND attgenerated <> '' AND typtype = 'd'
			UNION ALL
			SELECT (SELECT relname FROM pg_class WHERE oid = i.indexrelid), array_remove(i.indkey[:i.indnkeyatts - 1], 0::int2) || ARRAY(
				SELECT m[1]::int2 FROM regexp_matches(concat(i.indexprs, i.indpred), ':varattno (\d+)', 'g') m)
			FROM pg_index i WHERE i.indrelid = t.oid AND (i.indisunique OR i.indisexclusion)) k(name, numbers)),

	-- A view's stored query names the catalogues and built-in functions too, which pg_depend leaves out.
	'DependsOn', (
		SELECT json_agg(json_build_object('Schema', rn.nspname, 'Name', r.relname) ORDER BY rn.nspname, r.relname)
		FROM pg_class r JOIN pg_namespace rn ON rn.oid = r.relnamespace
		WHERE r.oid <> t.oid AND r.oid = ANY (ARRAY(
			SELECT inhparent FROM pg_inherits WHERE inhrelid = t.oid
			UNION ALL SELECT m[1]::oid FROM regexp_matches(v.ev_action::text, ':relid (\d+)', 'g') m))),
	'Uses', (
		SELECT json_agg(name ORDER BY name) FROM (
			SELECT proname FROM pg_proc WHERE oid = ANY (ARRAY(
				SELECT m[1]::oid FROM regexp_matches(v.ev_action::text, ':(?:funcid|aggfnoid|winfnoid) (\d+)', 'g') m))
			UNION SELECT oprname FROM pg_operator WHERE oid >= 16384 AND oid = ANY (ARRAY(
				SELECT m[1]::oid FROM regexp_matches(v.ev_action::text, ':opno (\d+)', 'g') m))) f(name)
		WHERE v.oid IS NOT NULL),

	'CallsOnWrite', (
		SELECT json_agg(DISTINCT p.proname) FROM (
			SELECT tableoid, oid, 0::oid FROM pg_attrdef WHERE adrelid = t.oid
			UNION ALL SELECT tableoid, oid, 0 FROM pg_constraint WHERE conrelid = t.oid AND contype = 'c'
			UNION ALL SELECT tableoid, oid, 0 FROM pg_constraint
			WHERE contypid = ANY (ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.oid AND atttypid >= 16384))
			UNION ALL SELECT tableoid, oid, tgfoid FROM pg_trigger WHERE tgrelid = t.oid AND tgqual IS NOT NULL) o(class, id, own)
		JOIN pg_depend d ON d.classid = o.class AND d.objid = o.id AND d.refclassid = 'pg_proc'::regclass AND d.refobjid <> o.own
		JOIN pg_proc p ON p.oid = d.refobjid),

	-- A compiled trigger function that is built in or part of an extension is known by its arguments.
	'Triggers', (
		SELECT json_agg(g ORDER BY g."Name") FROM (
			SELECT tgname, tgtype & 4 <> 0, tgtype & 16 <> 0, tgtype & 8 <> 0, tgtype & 64 <> 0, p.proname,
				CASE WHEN l.lanname = 'plpgsql' THEN p.prosrc END,
				(SELECT json_agg(attname) FROM pg_attribute WHERE attrelid = t.oid AND attnum = ANY (tgattr)),
				to_json(string_to_array(nullif(regexp_replace(encode(tgargs, 'escape'), '\\000$', ''), ''), '\000')),
				l.lanname <> 'plpgsql' AND p.oid >= 16384 AND NOT (l.lanname = 'c' AND EXISTS (
					SELECT FROM pg_depend d WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'))
			FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid JOIN pg_language l ON l.oid = p.prolang
			WHERE tgrelid = t.oid AND NOT tgisinternal AND tgenabled IN ('O', 'A')
			UNION ALL
			SELECT rulename, ev_type = '3', ev_type = '2', ev_type = '4', is_instead, NULL,
				regexp_replace(pg_get_ruledef(oid), '^CREATE RULE [^\n]*\n[^\n]*? TO ("[^"]*"|\S)+?\s', ''), NULL, NULL, false
			FROM pg_rewrite WHERE ev_class = t.oid AND ev_type <> '1' AND ev_enabled IN ('O', 'A')
		) g("Name", "OnInsert", "OnUpdate", "OnDelete", "Instead", "Function", "Body", "Columns", "Arguments", "Foreign")))
FROM pg_class t
JOIN pg_namespace n ON n.oid = t.relnamespace
LEFT JOIN pg_rewrite v ON v.ev_class = t.oid AND v.ev_type = '1'
WHERE t.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
ORDER BY n.nspname, t.relname
