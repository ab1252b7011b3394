package worlds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/fault"
)

// statement is hand-written SQL beside its meaning over the rows that are visible.
type statement struct {
	name, sql string
	// named holds the hideable columns that it names, as table.column.
	named []string
	rows  func(teams, projects, tasks []row) []row
}

func (s statement) declaration() row {
	declared := row{
		"id": s.name, "kind": "tool", "recipe": "query-json", "description": "Ask.", "security": row{"auth": "public"},
		"sources": row{"main": row{"sql": row{"text": s.sql}}},
	}
	if strings.Contains(s.sql, "/* noon */") {
		declared["input"] = row{"noon": row{"type": "datetime", "default": noon + "Z"}}
	}
	return declared
}

func (s statement) question() question {
	want := func(v viewer) row {
		rows := append([]row{}, s.rows(v.visible(v.teams), v.visible(v.projects), v.visible(v.tasks))...)
		return row{"rows": rows, "rowCount": len(rows)}
	}
	refusals := func(v viewer) []fault.Code {
		for _, t := range v.tables() {
			for _, named := range s.named {
				if column, isOwn := strings.CutPrefix(named, t.name+"."); isOwn && v.lacks(t, column) {
					return []fault.Code{fault.Forbidden}
				}
			}
		}
		return nil
	}
	return question{s.name, "/" + s.name, row{}, want, refusals}
}

// reports gives statements whose results the evaluator knows.
func (w *world) reports() []statement {
	if w.isMySQL {
		return each(commonReports, func(s statement) statement {
			s.sql = forMySQL.Replace(s.sql)
			return s
		})
	}
	if w.tasks.storage != inherited {
		return commonReports
	}
	own := statement{"own", "SELECT seq FROM ONLY tasks ORDER BY seq", nil, func(_, _, tasks []row) []row {
		return seqsWhere(tasks, func(task row) bool { return !isInChildTable(task) })
	}}
	return append(slices.Clone(commonReports), own)
}

var forMySQL = strings.NewReplacer(
	"Projects", "`projects`", "sum(cost) + 0", "CAST(sum(cost) AS SIGNED)", " / ", " DIV ", "meta ->> 'pin'", "JSON_EXTRACT(meta, '$.pin')",
)

var commonReports = []statement{
	{"star", "SELECT * FROM projects ORDER BY seq", nil, func(_, projects, _ []row) []row { return projects }},
	{
		"joined", `SELECT k.seq, p.card, t.level FROM tasks k JOIN Projects p ON p.id = k.parent_id
			LEFT JOIN "teams" t ON t.id = p.parent_id ORDER BY k.seq`,
		[]string{"tasks.parent_id", "projects.parent_id", "projects.card"},
		func(teams, projects, tasks []row) (rows []row) {
			for _, task := range tasks {
				if project := withID(projects, task["parent_id"]); project != nil {
					team := withID(teams, project["parent_id"])
					rows = append(rows, row{"seq": task["seq"], "card": project["card"], "level": team["level"]})
				}
			}
			return rows
		},
	},
	{
		"childless", "SELECT seq FROM teams WHERE NOT EXISTS (SELECT 1 FROM projects WHERE teams.id = parent_id) ORDER BY seq",
		[]string{"projects.parent_id"},
		func(teams, projects, _ []row) []row {
			return seqsWhere(teams, func(team row) bool { return len(childrenOf(team, projects)) == 0 })
		},
	},
	{
		// If the guard left cost out of tasks, the name would mean the outer table's.
		"correlated", `SELECT seq, (SELECT sum(cost) + 0 FROM tasks WHERE projects.id = tasks.parent_id) AS total
			FROM projects ORDER BY seq`,
		[]string{"tasks.parent_id", "tasks.cost"},
		func(_, projects, tasks []row) []row {
			return each(projects, func(p row) row { return row{"seq": p["seq"], "total": sum[int](childrenOf(p, tasks), "cost")} })
		},
	},
	{
		"common", `WITH high AS (SELECT * FROM projects WHERE level / 2 = 1)
			SELECT seq FROM tasks WHERE seq IN (SELECT seq FROM high) ORDER BY seq`, nil,
		func(_, projects, tasks []row) []row {
			return seqsWhere(tasks, func(task row) bool { return compared(withSeq(projects, task["seq"])["level"], ">=", 2) == yes })
		},
	},
	{
		// On MariaDB a WITH in a subquery does not see the one around it.
		"nested", "SELECT seq FROM (WITH own AS (SELECT seq FROM tasks) SELECT seq FROM own) AS t ORDER BY seq", nil,
		func(_, _, tasks []row) []row { return only(tasks, "seq") },
	},
	{
		"run", `WITH RECURSIVE steps (seq) AS (SELECT 0 UNION ALL SELECT tasks.seq FROM steps JOIN tasks ON tasks.seq = steps.seq + 1)
			SELECT seq FROM steps WHERE seq > 0 ORDER BY seq`, nil,
		func(_, _, tasks []row) (rows []row) {
			for seq := 1; withSeq(tasks, seq) != nil; seq++ {
				rows = append(rows, row{"seq": seq})
			}
			return rows
		},
	},
	{
		"guessed", "SELECT seq FROM teams WHERE card LIKE '1%' UNION SELECT seq FROM tasks WHERE meta ->> 'pin' IS NOT NULL ORDER BY 1",
		[]string{"teams.card"},
		func(teams, _, tasks []row) []row {
			rows := slices.Concat(
				seqsWhere(teams, func(team row) bool { return strings.HasPrefix(fmt.Sprint(team["card"]), "1") }),
				seqsWhere(tasks, func(task row) bool { meta, _ := task["meta"].(row); return meta["pin"] != nil }),
			)
			slices.SortFunc(rows, byColumns("seq"))
			return slices.CompactFunc(rows, func(a, b row) bool { return a["seq"] == b["seq"] })
		},
	},
	{
		"later", "SELECT seq FROM projects WHERE due >= /* noon */ '2026-01-01' ORDER BY seq", []string{"projects.due"},
		func(_, projects, _ []row) []row {
			return seqsWhere(projects, func(p row) bool { return compared(p["due"], ">=", noon) == yes })
		},
	},
	{
		"above", "SELECT seq FROM tasks WHERE price - 100 >= 0.10 ORDER BY seq", nil,
		func(_, _, tasks []row) []row {
			return seqsWhere(tasks, func(task row) bool { return compared(task["price"], ">=", cents(10010)) == yes })
		},
	},
	{
		// MariaDB would sort once for all three, since the second has the first key of both others.
		"windows", `SELECT seq, rank() OVER (PARTITION BY level ORDER BY seq) AS place, count(*) OVER (PARTITION BY level) AS peers,
			rank() OVER (PARTITION BY level ORDER BY 0 - seq) AS back FROM tasks ORDER BY seq`, nil,
		func(_, _, tasks []row) []row {
			return each(tasks, func(task row) row {
				peers := where(tasks, func(peer row) bool { return peer["level"] == task["level"] })
				before := slices.IndexFunc(peers, func(peer row) bool { return peer["seq"] == task["seq"] })
				return row{"seq": task["seq"], "place": before + 1, "peers": len(peers), "back": len(peers) - before}
			})
		},
	},
	{
		"dearest", "SELECT max(price) AS price, max(cost) AS cost FROM projects WHERE price < 200", []string{"projects.cost"},
		func(_, projects, _ []row) []row {
			priced := where(projects, func(p row) bool { return known(p["price"]) != nil })
			return []row{{"price": greatest(priced, "price"), "cost": greatest(priced, "cost")}}
		},
	},
	{
		"prices", "SELECT DISTINCT price FROM tasks WHERE price > 0 ORDER BY price", nil,
		func(_, _, tasks []row) []row {
			rows := only(where(tasks, func(task row) bool { return known(task["price"]) != nil }), "price")
			slices.SortFunc(rows, byColumns("price"))
			return slices.CompactFunc(rows, maps.Equal)
		},
	},
	{
		"costs", "SELECT seq, cost + 1 AS next FROM teams WHERE cost IS NOT NULL ORDER BY cost DESC, seq", []string{"teams.cost"},
		func(teams, _, _ []row) []row {
			rows := where(teams, func(team row) bool { return team["cost"] != nil })
			cost := func(team row) int { // which puts a stray last
				n, _ := team["cost"].(int)
				return n
			}
			slices.SortStableFunc(rows, func(a, b row) int { return cost(b) - cost(a) })
			return each(rows, func(team row) row {
				if isStray(team["cost"]) {
					return row{"seq": team["seq"]}
				}
				return row{"seq": team["seq"], "next": cost(team) + 1}
			})
		},
	},
	{
		"private", "SELECT seq FROM teams WHERE NOT shared ORDER BY seq", nil,
		func(teams, _, _ []row) []row {
			return seqsWhere(teams, func(team row) bool { return team["shared"] == false })
		},
	},
}

func seqsWhere(rows []row, keep func(row) bool) []row { return only(where(rows, keep), "seq") }

// fragile gives statements that fail on a row where level or cost is 0, code is no number, or mass is
// too large for a float. Each has one cause, so that a fence against another cause cannot cover for it.
func (w *world) fragile() []statement {
	clauses := []string{
		"WHERE 6 / level > 2", "WHERE CAST(code AS INTEGER) > 8", "WHERE 6 % cost = 0", "WHERE seq IN (SELECT 6 / level FROM teams)",
	}
	switch {
	case w.isMySQL:
		const overflows = "9223372036854775807 - (level - 1)"
		clauses = []string{
			"WHERE " + overflows + " > 0", "WHERE JSON_EXTRACT(code, '$') = 7", "WHERE seq IN (SELECT (" + overflows + ") % 9 FROM teams)",
			"WHERE (SELECT 1 FROM (SELECT 0 AS n UNION ALL SELECT 0) AS twice WHERE n = cost) IS NULL",
			"WHERE seq IN (SELECT seq FROM (SELECT seq, " + overflows + " AS n FROM projects) AS p WHERE n > 0)",
			"WHERE (seq + 99999999999999999999 * (level = 0)) DIV 1 > 0",
		}
	case w.isSQLite:
		clauses = append(clauses,
			"WHERE code ->> '$' = 7", "WHERE abs(level - 9223372036854775807 - 1) > 1", "WHERE EXISTS (SELECT 1 FROM json_each(code))",
			"WHERE seq IN (SELECT seq FROM (SELECT seq, json(code) AS n FROM projects) AS p WHERE n = '7')")
	default:
		clauses = append(clauses,
			"WHERE code::int > 8", "WHERE ln(level) > 0", "WHERE substr(region, 1, level - 1) = 'e'", "WHERE mass > ratio",
			"WHERE seq IN (SELECT seq FROM (SELECT seq, 6 / cost AS n FROM projects) AS p WHERE n = 3)")
	}
	if w.tasks.has("per") {
		clauses = append(clauses, "WHERE per = 3")
	}
	statements := make([]statement, len(clauses))
	for i, clause := range clauses {
		statements[i] = statement{name: fmt.Sprint("fragile", i), sql: "SELECT seq FROM tasks " + clause + " ORDER BY seq"}
	}
	return append(statements, each(w.casts, cast.statement)...)
}
