package identity

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	withLookup  = withSecret + "  lookup: {file: login.sql}\n"
	withAccount = withSecret + "  account: {file: account.sql}\n"
)

func TestLookup(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		forged := signed(t, "HS256", []byte(secret+"!"), "", good)
		d.Script(fmt.Sprintf(`
			CREATE TABLE logins (token TEXT, user_id BIGINT, roles TEXT, email TEXT, expires TIMESTAMP DEFAULT '2027-01-15 09:00:00');
			INSERT INTO logins (token, user_id, roles, email) VALUES ('plain.with.dots', 9007199254740993, 'staff, buyer',
				'ann@example.com');
			INSERT INTO logins (token, user_id) VALUES ('%x', 2), ('shared', 3), ('shared', 4), ('orphan', NULL), ('tqs_1', 5), ('%s', 6)`,
			sha256.Sum256([]byte("hashed")), forged))
		a := load(t, Env{Engine: d.Engine}, withLookup, files{"login.sql": "\ufeff" + `
			SELECT user_id AS subject, 7 AS tenant_id, roles, email FROM logins
			WHERE token IN (/* token */ 'x', /* tokenSha256 */ 'x') AND expires > /* now */ '2026-01-01'; -- the end`})

		user := a.accepts("plain.with.dots")
		expect.Equal(t, summary(user), "9007199254740993|ann@example.com|7|staff+buyer||")
		expect.Equal(t, value.String(user.Claims), `{"email":"ann@example.com"}`)
		expect.Equal(t, summary(a.accepts("hashed")), "2|2|7|||")
		expect.Equal(t, a.accepts(hs256(t, good)).Subject, "u1")
		for _, token := range []string{"missing", "' OR '1' = '1", "hashed\x00"} {
			a.refuses(token, errUnknownToken)
		}
		a.fails("shared", fault.Unauthenticated, "login.sql gave more than one row")
		a.refuses("orphan", errNoAccount)
		a.refuses("tqs_1", errNotAUser)
		a.refuses(forged, errSignature)

		d.Script("DELETE FROM logins WHERE user_id = 2")
		a.refuses("hashed", errUnknownToken)
		a.pass(time.Hour)
		a.refuses("plain.with.dots", errUnknownToken)
	})
}

func TestAPatternThatTheDatabaseGivesUpOnLetsNobodyIn(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE logins (token VARCHAR(9) PRIMARY KEY, note TEXT);" +
			"INSERT INTO logins VALUES ('plain', 'a'), ('barred', CONCAT(REPEAT('secret', 9), ' barred!'))")
		a := load(t, Env{Engine: d.Engine}, withLookup, files{
			"login.sql": "SELECT token AS subject FROM logins WHERE token = /* token */ 'x' AND note NOT REGEXP '([a-z]+)+!'",
		})
		a.accepts("plain")
		a.refuses("barred", errUnknownToken)
	})
}

func TestValuesThatDoNotFitTheirColumn(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		const token = "6f1c2a3e-0000-4000-8000-000000000001"
		d.Script("CREATE TABLE logins (token UUID, id INTEGER); INSERT INTO logins VALUES ('" + token + "', 1)")
		a := load(t, Env{Engine: d.Engine}, withLookup+"  account: {file: account.sql}", files{
			"login.sql":   "SELECT id AS subject FROM logins WHERE token = /* token */ 'x'",
			"account.sql": "SELECT id FROM logins WHERE id = /* principal.subject */ 1",
		})
		a.accepts(token)
		a.refuses("not-a-uuid", errUnknownToken)
		a.refuses(hs256(t, good), errNoAccount)
	})
}

func TestAnAnonymousUserGetsInOnlyIfAccountExpectsThem(t *testing.T) {
	guest := hs256(t, good+`, "is_anonymous": true`)
	a := load(t, Env{}, withSecret+"  signIn: {app: {url: 'https://shop.example/in', secret: "+secret+"}}", nil)
	a.accepts(hs256(t, good+`, "is_anonymous": false`))
	for range 2 { // the second time from the cache
		a.refuses(guest, errAnonymous)
	}
	_, err := a.AcceptSignIn(t.Context(), UnverifiedClaims(guest), caller.Credentials{})
	expect.Contains(t, fmt.Sprint(err), errAnonymous.Message)
	// The commands and the suites make their user with no token.
	made := UserOf(a.env.Settings, Claims{Subject: "u1", Extra: value.Object{{Name: anonymousClaim, Value: value.Bool(true)}}})
	_, err = a.Accept(t.Context(), made, caller.ViaMCP)
	expect.Contains(t, fmt.Sprint(err), errAnonymous.Message)
	suite := load(t, Env{Authenticate: func(context.Context, string) (*caller.User, error) { return made, nil }}, withSecret, nil)
	suite.refuses("any", errAnonymous)

	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE users (id TEXT, is_anonymous BOOLEAN); INSERT INTO users VALUES ('u1', TRUE)")
		selecting := func(column string) *app {
			return load(t, Env{Engine: d.Engine}, withAccount,
				files{"account.sql": "SELECT " + column + " FROM users WHERE id = /* principal.subject */ 'u1'"})
		}
		selecting("id").refuses(guest, errAnonymous)
		expect.Equal(t, selecting("is_anonymous").accepts(guest).Claims.Get("is_anonymous"), value.Value(value.Bool(true)))
	})
}

func TestAccountOverrulesTheToken(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`
			CREATE TABLE users (id INTEGER, sub TEXT, disabled BOOLEAN, org TEXT, roles TEXT, prefs JSON);
			INSERT INTO users VALUES (5, 'u1', FALSE, 't2', 'staff', '{"limit": 9007199254740993}')`)
		a := load(t, Env{Engine: d.Engine}, withAccount, files{"account.sql": `
			SELECT id AS subject, disabled AS "Disabled", org AS tenant_id, roles, prefs, id = 1 AS admin
			FROM users WHERE sub = /* principal.subject */ 'u1'`})
		token := hs256(t, good+`, "roles": ["admin"], "admin": true, "tenant_id": "t1", "permissions": "read"`)

		user := a.accepts(token)
		expect.Equal(t, summary(user), "5|u1|t2|staff|read|")
		expect.Equal(t, user.Claims.Text("tenant_id"), "t2")
		expect.Equal(t, user.Claims.Get("admin"), value.Value(value.Bool(false)))
		expect.Equal(t, claimAt(user.Claims, "prefs.limit"), value.Value(value.Number("9007199254740993")))

		d.Script("UPDATE users SET org = NULL, roles = NULL")
		expect.Equal(t, summary(a.accepts(token)), "5|u1|||read|")
		fromToken := must(a.jwt.verify(t.Context(), token, "", start))
		expect.Equal(t, summary(fromToken)+fromToken.Claims.Text("tenant_id"), "u1|u1|t1|admin|read|t1")

		for _, change := range []string{
			"UPDATE users SET disabled = TRUE",
			"UPDATE users SET disabled = FALSE; INSERT INTO users SELECT * FROM users",
			"DELETE FROM users",
		} {
			d.Script(change)
			a.refuses(token, errNoAccount)
			_, err := a.Accept(t.Context(), &caller.User{Subject: "u1"}, caller.ViaGo)
			expect.Equal(t, fault.Is(err, fault.Unauthenticated), true)
		}
		expect.Equal(t, must(a.Identify(t.Context(), caller.Credentials{})).IsAnonymous(), true)

		d.Script("DROP TABLE users")
		c, err := a.Identify(t.Context(), caller.Credentials{Token: token})
		expect.Equal(t, c == nil && !fault.From(err).Code.IsRefusal(), true)
	})
}

func TestSpellingsOfDisabled(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		selecting := func(cell string) *app {
			return load(t, Env{Engine: d.Engine}, withAccount, files{"account.sql": "SELECT " + cell + " AS disabled"})
		}
		for _, cell := range []string{"FALSE", "NULL", "0", "'f'", "'False'", "'N'", "1 = 2"} {
			selecting(cell).accepts(hs256(t, good))
		}
		for _, cell := range []string{"TRUE", "1", "-1", "0.5", "'t'", "'Y'", "''", "'perhaps'", "CURRENT_TIMESTAMP"} {
			selecting(cell).refuses(hs256(t, good), errNoAccount)
		}
	})
}

func TestRolesAsArrays(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		a := load(t, Env{Engine: d.Engine}, withAccount, files{
			"account.sql":          `SELECT json_array('a,b', 'c') AS roles, json_array() AS permissions, 'g' AS "groups"`,
			"account.postgres.sql": "SELECT ARRAY['a,b', 'c'] AS roles, '[]'::jsonb AS permissions, 'g' AS groups",
		})
		expect.Equal(t, summary(a.accepts(hs256(t, good+`, "scope": "read"`))), "u1|u1||a,b+c||g")
	})
}

func TestWrongSQL(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE logins (token TEXT, subject TEXT); INSERT INTO logins VALUES ('secret-1', 'u1')")
		const from = " FROM logins WHERE token = /* token */ 'x'"
		for sql, finding := range map[string]string{
			"SELECT subject,\n  nope" + from:          "login.sql:2:3: error TQL-AUTH-1010",
			"DELETE" + from + " RETURNING subject":    "TQL-AUTH-1011",
			"SELECT token" + from:                     "no column named subject",
			"SELECT subject, token AS subject" + from: "two columns are named subject",
			"SELECT subject FROM logins WHERE token = 'secret-1' AND /* now */ 1 IS NOT NULL": "TQL-AUTH-1013",
			"SELECT subject" + from + " /*%if token == 'x' */ AND nope /*%end*/":              "TQL-AUTH-1010",
			"SELECT subject" + from + " AND subject = /* principal.subject */ 'x'":            "principal",
		} {
			a, findings := tryLoad(t, Env{Engine: d.Engine}, withLookup, files{"login.sql": sql})
			expect.Contains(t, onlyFinding(t, findings), finding)
			a.fails("secret-1", fault.Internal, "did not load")
		}
		expect.Equal(t, d.Text("SELECT count(*) FROM logins"), "1")
		for _, column := range []string{"disable", "is_disabled", "tenantId"} {
			_, findings := tryLoad(t, Env{Engine: d.Engine}, withAccount, files{"account.sql": "SELECT 1 AS " + column})
			expect.Contains(t, onlyFinding(t, findings), "error TQL-AUTH-1014", "select it AS ")
		}
		load(t, Env{Engine: d.Engine}, withAccount, files{"account.sql": "SELECT 1 AS tenant_ids, 1 AS tenant_id"})
	})
}

func TestAccountThatCannotRunLetsNobodyIn(t *testing.T) {
	a, _ := tryLoad(t, Env{}, withAccount, nil)
	a.fails(hs256(t, good), fault.Internal, "did not load")
	_, err := a.Accept(t.Context(), &caller.User{Subject: "u1"}, caller.ViaGo)
	expect.Equal(t, fault.Is(err, fault.Internal), true)
}

// manual gives the files that the docs show, each in a block whose first line is a remark that names it.
func manual() files {
	shown := files{}
	block := regexp.MustCompile("(?s)```\\w+\\r?\n((?:--|#) (\\S+).*?)```")
	for _, match := range block.FindAllStringSubmatch(string(must(os.ReadFile("../../../docs/reference/identity.md"))), -1) {
		shown[match[2]] = match[1]
	}
	return shown
}

func TestBetterAuthRecipe(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		const live, expired, banned = "AAAAbbbbCCCCddddEEEEffff00000001",
			"AAAAbbbbCCCCddddEEEEffff00000002", "AAAAbbbbCCCCddddEEEEffff00000003"
		types := map[string][2]string{
			"sqlite": {"integer", "date"}, "postgres": {"boolean", "timestamptz"}, "mysql": {"boolean", "timestamptz"},
		}[d.Name]
		layout := "2006-01-02T15:04:05.000" + d.Except("Z", "mysql", "")
		in := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(layout) }
		d.Script(fmt.Sprintf(`
			CREATE TABLE "user" (id text PRIMARY KEY, name text, email text, role text, banned %s);
			CREATE TABLE "session" (token text UNIQUE, "userId" text, "expiresAt" %s);
			INSERT INTO "user" VALUES ('u1', 'Ann', 'ann@example.com', 'user,staff', NULL), ('u2', 'Bo', 'bo@example.com', 'user', TRUE);
			INSERT INTO "session" VALUES ('%s', 'u1', '%s'), ('%s', 'u1', '%s'), ('%s', 'u2', '%s')`,
			types[0], types[1], live, in(time.Hour), expired, in(-time.Minute), banned, in(time.Hour)))
		a := load(t, Env{Engine: d.Engine}, "auth: {lookup: {file: better-auth.sql}}", manual())
		for _, token := range []string{live, live + ".c2ln/+=", live + ".c2ln%2F%2B%3D"} {
			expect.Equal(t, summary(a.accepts(token)), "u1|ann@example.com||user+staff||")
		}
		for _, token := range []string{expired, live[:31], live + "0", "." + live} {
			a.refuses(token, errUnknownToken)
		}
		a.refuses(banned, errNoAccount)
	})
}

func TestProviderRecipes(t *testing.T) {
	for _, c := range []struct{ provider, claims, user string }{
		{"Keycloak", `"iss": "https://id.example.com/realms/shop", "aud": ["shop", "account"], "preferred_username": "ann",
			"realm_access": {"roles": ["staff"]}, "scope": "openid", "typ": "Bearer", "nonce": "n"`, "u1|ann||staff||"},
		{"Auth0", `"iss": "https://example.eu.auth0.com/", "aud": "https://shop.example.com/mcp", "org_id": "org_1",
			"https://shop.example.com/roles": ["staff"], "permissions": ["orders.read"]`, "u1|u1|org_1|staff|orders.read|"},
		{"Entra", `"iss": "https://login.microsoftonline.com/TENANT_ID/v2.0", "aud": "API_CLIENT_ID", "oid": "o1", "scp": "use",
			"preferred_username": "ann@example.com", "roles": ["staff"]`, "o1|ann@example.com||staff||"},
		{"Cognito", `"iss": "https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_Example", "client_id": "example-client-id",
			"token_use": "access", "username": "ann", "cognito:groups": ["staff"]`, "u1|ann||staff||"},
		{"Supabase", `"iss": "https://example.supabase.co/auth/v1", "aud": "authenticated", "email": "ann@example.com",
			"app_metadata": {"roles": ["staff"], "tenant_id": 7}, "user_metadata": {"roles": ["admin"]}`, "u1|ann@example.com|7|staff||"},
	} {
		a := load(t, Env{}, manual()[c.provider], nil)
		a.jwt[0].keys.close()
		a.jwt[0].keys = &keySet{keys: []*key{must(secretKey(secret))}} // in place of the provider's server
		expect.Equal(t, summary(a.accepts(hs256(t, `"sub": "u1", "exp": 1800086400, `+c.claims))), c.user)
	}
}

func TestATokenOrASubjectMatchesOnlyItsExactText(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		loose := map[string]string{"sqlite": "TEXT COLLATE NOCASE", "postgres": "citext", "mysql": "VARCHAR(20) COLLATE utf8mb4_general_ci"}
		if d.Name == "postgres" {
			d.Script("CREATE EXTENSION IF NOT EXISTS citext")
		}
		d.Script("CREATE TABLE logins (id INTEGER, token " + loose[d.Name] + "); INSERT INTO logins VALUES (7, 'aBc')")
		const from = "SELECT id AS subject FROM logins l WHERE "
		for _, lookup := range []string{
			from + "token = /* token */'x' -- the end", from + "id > 0 AND (/* token */'x' = l.token OR id = 0) ORDER BY id",
			from + "token IN (/* tokenSha256 */'x', /* token */'x')", from + "token = substr(/* token */'x', 1, 9)",
			from + "id = (SELECT id FROM logins WHERE token = /* token */'x')", from + "/* token */'x' IN (SELECT token FROM logins)",
			from + "CASE WHEN token = /* token */'x' THEN 1 END = 1",
			"SELECT id AS subject FROM (SELECT id, token AS renamed FROM logins) l WHERE renamed = /* token */'x'",
		} {
			a := load(t, Env{Engine: d.Engine}, withLookup, files{"login.sql": lookup})
			a.accepts("aBc")
			a.refuses("abc", errUnknownToken)
			a.refuses("äBc", errUnknownToken)
		}
		load(t, Env{Engine: d.Engine}, withLookup, files{"login.sql": from + "lower(token) = lower(/* token */'x')"}).accepts("ABC")

		for column, subjects := range map[string][]string{"token": {"aBc", "ABC", "aBc "}, "l.id": {"7", "07", "7x", "7.0"}} {
			a := load(t, Env{Engine: d.Engine}, withAccount, files{"account.sql": from + column + " = /* principal.subject */'x'"})
			for i, subject := range subjects {
				_, err := a.Accept(t.Context(), &caller.User{Subject: subject}, caller.ViaGo)
				expect.Equal(t, fmt.Sprint(subject, err == nil, fault.Is(err, fault.Unauthenticated)), fmt.Sprint(subject, i == 0, i > 0))
			}
		}
		for _, lookup := range []string{
			from + "token LIKE /* token */'x'", from + "CASE token WHEN /* token */'x' THEN 1 END > 0",
			"WITH sent AS (SELECT /* token */'x' AS v) SELECT id AS subject FROM logins, sent WHERE token = v",
		} {
			_, findings := tryLoad(t, Env{Engine: d.Engine}, withLookup, files{"login.sql": lookup})
			expect.Contains(t, lookup+fmt.Sprint(findings), "TQL-AUTH-1017")
		}
	})
}
