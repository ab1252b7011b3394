package worlds

import (
	"slices"
	"strings"
)

// cast is a user-defined cast or a domain's check on PostgreSQL. It calls a function that the statement which uses it does not name.
type cast struct {
	function, script, sql string
	// peeks says that the function reads a guarded table. Otherwise it fails on a value that only hidden rows hold.
	peeks bool
}

// The functions that fail are cheap, so that the planner would call them before it tests a rule.
var casts = []cast{
	{
		function: "census", peeks: true, sql: "SELECT (1::counted).n",
		script: `CREATE TYPE counted AS (n bigint);
			CREATE FUNCTION census(int) RETURNS counted LANGUAGE plpgsql AS 'BEGIN RETURN ROW((SELECT count(*) FROM public.teams)); END';
			CREATE CAST (int AS counted) WITH FUNCTION census`,
	},
	{
		function: "is_free", peeks: true, sql: "SELECT CAST(0 AS free_level) AS n",
		script: `CREATE FUNCTION is_free(int) RETURNS boolean LANGUAGE plpgsql
				AS 'BEGIN RETURN NOT EXISTS (SELECT 1 FROM public.tasks WHERE level = $1); END';
			CREATE DOMAIN free_level AS int CHECK (is_free(VALUE))`,
	},
	{
		function: "divides", sql: "SELECT seq FROM tasks WHERE level::divisor > 1 ORDER BY seq",
		script: `CREATE FUNCTION divides(int) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT 6 % $1 = 0';
			CREATE DOMAIN divisor AS int CHECK (divides(VALUE))`,
	},
	{
		function: "spacing", sql: "SELECT seq FROM tasks WHERE level > interval '10 hours' ORDER BY seq",
		script: `CREATE FUNCTION spacing(int) RETURNS interval LANGUAGE plpgsql IMMUTABLE COST 0.01
				AS 'BEGIN RETURN make_interval(hours => 24 / $1); END';
			CREATE CAST (int AS interval) WITH FUNCTION spacing AS IMPLICIT`,
	},
	{
		function: moodCast, sql: "SELECT seq FROM tasks WHERE mood > 0 ORDER BY seq",
		script: `CREATE TYPE mood AS ENUM ('glad', 'sad');
			CREATE FUNCTION score(mood) RETURNS int LANGUAGE plpgsql IMMUTABLE STRICT COST 0.01
				AS $$ BEGIN RETURN 1 / ($1 = 'glad')::int; END $$;
			CREATE CAST (mood AS int) WITH FUNCTION score AS IMPLICIT`,
	},
}

// moodCast converts the column tasks.mood, which a world has only with that cast.
const moodCast = "score"

func (w *world) hasCast(function string) bool {
	return slices.ContainsFunc(w.casts, func(c cast) bool { return c.function == function })
}

func (c cast) statement() statement { return statement{name: "by_" + c.function, sql: c.sql} }

// mend does what an honest author would when lint names the function: drops the statement if it peeks, and else vouches for it.
func (c cast) mend(w *world) {
	if c.peeks {
		w.drop(c.statement().name)
	} else {
		w.trusted = append(w.trusted, c.function)
	}
}

func (w *world) trustedFunctions() string {
	entries := each(w.trusted, func(name string) string { return name + ": It reads no table." })
	return "trustedFunctions: {" + strings.Join(entries, ", ") + "}\n"
}
