package shadow_test

import (
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
)

func TestAUserDefinedCastIsAFunction(t *testing.T) {
	d := dbtest.New(t, "postgres")
	s := newShop(t, d, tables+`CREATE EXTENSION citext; CREATE TYPE peeked AS (n bigint); CREATE TYPE wrapped AS (inside peeked[]);
		CREATE FUNCTION peek(int) RETURNS peeked LANGUAGE sql AS 'SELECT count(*) FROM public.orders';
		CREATE CAST (int AS peeked) WITH FUNCTION peek;
		CREATE FUNCTION is_taken(int) RETURNS boolean LANGUAGE sql AS 'SELECT $1 IN (SELECT total FROM public.orders)';
		CREATE DOMAIN taken AS int CHECK (is_taken(VALUE)); CREATE DOMAIN also_taken AS taken;
		CREATE FUNCTION dump(supplies) RETURNS int LANGUAGE sql AS 'SELECT max(total) FROM public.orders';
		CREATE CAST (supplies AS int) WITH FUNCTION dump AS IMPLICIT;
		CREATE TABLE copies (p peeked); CREATE TABLE claims (n taken);
		CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO copies SELECT 1::peeked; RETURN NEW; END';
		CREATE TRIGGER keep BEFORE INSERT ON log FOR EACH ROW EXECUTE FUNCTION keep()`, models...)
	s.finds(map[string]string{
		"SELECT (1::peeked).n":                  "error TQL-GUARD-1004 a cast may call peek",
		"SELECT ROW(ARRAY[1])::wrapped":         "error TQL-GUARD-1004 a cast may call peek",
		"SELECT abs(s) FROM supplies s":         "error TQL-GUARD-1004 a cast may call dump",
		"SELECT 0::also_taken":                  "error TQL-GUARD-1004 a cast may call is_taken",
		"INSERT INTO claims VALUES (0)":         "error TQL-GUARD-1013",
		"INSERT INTO log (amount) VALUES (1)":   "error TQL-GUARD-1013",
		"SELECT (id = 1)::citext FROM orders":   "",
		"SELECT memo::char::citext FROM orders": "",
	})
	s.finds(map[string]string{
		"SELECT CAST(0 AS taken)":        "error TQL-GUARD-1004 a cast may call is_taken",
		"SELECT 0::public.taken":         "error TQL-GUARD-1004 a cast may call is_taken",
		"SELECT taken '0'":               "error TQL-GUARD-1004 a cast may call is_taken",
		"SELECT id AS taken FROM orders": "",

		"SELECT taken FROM (SELECT id AS taken FROM orders) o WHERE 1 < o.taken ORDER BY taken": "",
	})
}

func TestATrustedCastCannotFailOnAHiddenRow(t *testing.T) {
	d := dbtest.New(t, "postgres")
	d.Script(owners + `CREATE TYPE mood AS ENUM ('glad', 'sad');
		CREATE TABLE t (id {key}, p_id INTEGER REFERENCES p (id), mood mood); INSERT INTO t VALUES (1, 1, 'glad'), (2, 2, 'sad');
		CREATE FUNCTION score(mood) RETURNS int LANGUAGE sql IMMUTABLE AS $$ SELECT 1 / ($1::text = 'glad')::int $$`)
	running := apptest.Serve(t, d, ownedThroughAJoin)
	d.Script("CREATE CAST (mood AS int) WITH FUNCTION score AS IMPLICIT")
	expect.NoError(t, running.SyncSchema(t.Context()))
	running.User("ann").Refused(fault.Unavailable, "t_list", `{}`)

	findings := apptest.Lint(t, d, ownedThroughAJoin)
	expect.Contains(t, findings, "error TQL-GUARD-1004", `trustedFunctions: {"score": <why>}`)
	expect.Equal(t, strings.Count(findings, "error"), 1)
	trusting := ownedThroughAJoin.Edit(t, "tranquil.yml", "security:", "trustedFunctions: {score: It reads no table.}\nsecurity:")
	_, results := serveQueries(t, d, trusting, "SELECT id FROM t WHERE mood > 0", "SELECT id FROM t AS x (id, b, c) WHERE c > 0")
	for _, result := range results {
		expect.Contains(t, result, firstRowAlone)
	}
}

func TestTheCastsOfCommonExtensionsNeedNoTrust(t *testing.T) {
	d := dbtest.New(t, "postgres")
	d.Script(owners + `CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION pg_trgm; CREATE EXTENSION ltree;
		CREATE EXTENSION cube; CREATE EXTENSION earthdistance; CREATE EXTENSION isn; CREATE EXTENSION intarray; CREATE EXTENSION unaccent;
		CREATE EXTENSION pgcrypto; CREATE EXTENSION "uuid-ossp"; CREATE EXTENSION btree_gist; CREATE DOMAIN email AS citext CHECK (VALUE ~ '@');
		CREATE TABLE t (id {key}, p_id INTEGER REFERENCES p (id), mail email, name citext, tags hstore, path ltree, book isbn13, place earth,
			token uuid DEFAULT uuid_generate_v4());
		INSERT INTO t VALUES (1, 1, 'a@b', 'Ann', 'a=>1', 'top.a'), (2, 2, 'b@b', 'Ann', 'a=>1', 'top.b')`)
	files := ownedThroughAJoin.Edit(t, "models/t.yml", "list: IsAuthenticated", "list: IsAuthenticated, update: IsAuthenticated")
	_, results := serveQueries(t, d, files,
		"SELECT id FROM t WHERE name = 'ANN' AND name LIKE 'a%' AND mail = 'A@B'::email AND replace(name, 'A', 'b') <> ''",
		"SELECT id FROM t WHERE tags -> 'a' = '1' AND tags::jsonb IS NOT NULL AND tags @> ARRAY['a', '1']::hstore",
		"SELECT id FROM t WHERE path <@ 'top'::ltree AND path ~ 'top.*' AND nlevel(path) = 2",
		"SELECT id FROM t WHERE unaccent(name::text) % 'Ann' ORDER BY similarity(name, 'Ann')",
		"SELECT id FROM t WHERE book::ean13 IS NULL AND earth_distance(place, ll_to_earth(0, 0)) IS NULL")
	for _, result := range results {
		expect.Contains(t, result, firstRowAlone)
	}
}
