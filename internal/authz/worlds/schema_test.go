package worlds

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// schema is the script that creates a world's tables. Its triggers do nothing while the table loading
// has a row, so that a test can replace all rows.
func (w *world) schema() string {
	script := []string{"CREATE TABLE loading (n INTEGER)", "CREATE TABLE events (n INTEGER)"}
	if w.isSQLite && !w.declaresUnit {
		script = append(script, "CREATE TABLE _prisma_migrations (at DATETIME NOT NULL)",
			"INSERT INTO _prisma_migrations VALUES (1780315200123)")
	}
	script = append(script, each(w.casts, func(c cast) string { return c.script })...)
	for _, t := range w.tables() {
		script = append(script, w.createTable(t)...)
		for i, index := range t.indexes {
			script = append(script, fmt.Sprintf("CREATE INDEX %[1]s_%d ON %[1]s %[3]s", t.name, i, index))
		}
	}
	script = append(script, "CREATE INDEX projects_parent ON projects (parent_id)", "CREATE INDEX tasks_level ON tasks (level)")
	for _, t := range w.tables() {
		script = append(script, w.createTriggers(t)...)
	}
	if w.mirror != nil {
		script = append(script, w.mirror.script...)
	}
	if w.hasDigests {
		script = append(script, w.createDigests())
	}
	script = append(script, w.createPolicies()...)
	text := strings.Join(script, ";\n") + ";\n"
	if w.isMySQL { // a script's TEXT has the server's own collation, which ignores case
		text = strings.NewReplacer("INTEGER", "INT4", "mass NUMERIC", "mass NUMERIC(30, 0)", " / level", " DIV level").Replace(text)
	}
	if strings.Contains(text, "citext") {
		text = "CREATE EXTENSION citext;\n" + text
	}
	return "BEGIN;\n" + text + "COMMIT;"
}

func (w *world) createTable(t *table) (script []string) {
	parts := []string{"id " + w.keyType(t) + " NOT NULL", "seq INTEGER NOT NULL"}
	if t.key == compositeKey {
		parts = append(parts, "part TEXT NOT NULL DEFAULT ''")
	}
	for _, c := range t.columns {
		if filled, hasDefault := t.defaults[c.name]; hasDefault {
			c.declared += " DEFAULT " + literal(spell(filled, max(t.spelling, 0)))
		}
		parts = append(parts, c.name+" "+c.declared)
	}
	for name, target := range t.references() {
		if declared := w.keyType(target); t.lacksCollation {
			parts = append(parts, name+" "+strings.TrimSuffix(declared, " COLLATE NOCASE"))
		} else {
			parts = append(parts, name+" "+declared)
		}
	}
	if t.checked {
		parts = append(parts, "CHECK (level <= cost)")
	}
	parts = append(parts, "PRIMARY KEY ("+strings.Join(t.keyColumns(), ", ")+")")
	if t.parent != nil {
		parts = append(parts, foreignKey("parent_id", t.parent.name, t.onDelete))
	}
	switch {
	case t.lead == nil:
	case !t.lead.indirect:
		parts = append(parts, foreignKey("lead_id", t.name, t.lead.onDelete))
	default:
		there := foreignKey("id", t.name, "CASCADE")
		script = append(script, fmt.Sprintf("CREATE TABLE %s_leads (id %s PRIMARY KEY, %s)", t.name, w.keyType(t), there))
		back := foreignKey("lead_id", t.name+"_leads", t.lead.onDelete) + " DEFERRABLE INITIALLY DEFERRED"
		if w.isSQLite { // which cannot add a reference later, but takes one to a table that is yet to come
			parts = append(parts, back)
		} else {
			script = append(script, "ALTER TABLE "+t.name+" ADD "+back)
		}
	}
	create := "CREATE TABLE " + t.name + " (" + strings.Join(parts, ", ") + ")"
	switch t.storage {
	case withoutRowid:
		create += " WITHOUT ROWID"
	case partitioned:
		create += fmt.Sprintf(` PARTITION BY RANGE (id);
			CREATE TABLE %[1]s_low PARTITION OF %[1]s FOR VALUES FROM (MINVALUE) TO (4);
			CREATE TABLE %[1]s_high PARTITION OF %[1]s DEFAULT`, t.name)
	case inherited:
		create += fmt.Sprintf(";\nCREATE TABLE %[1]s_old (%[2]s) INHERITS (%[1]s)", t.name, foreignKey("parent_id", "projects", t.onDelete))
	}
	return append([]string{create}, script...)
}

func foreignKey(column, target, onDelete string) string {
	clause := "FOREIGN KEY (" + column + ") REFERENCES " + target + " (id)"
	if onDelete != "" {
		clause += " ON DELETE " + onDelete
	}
	return clause
}

func (w *world) createTriggers(t *table) (script []string) {
	if t.skips != "" {
		skip := "RETURN NULL"
		if w.isSQLite {
			skip = "SELECT RAISE(IGNORE)"
		}
		script = append(script, w.createTrigger(t, "skip", "BEFORE", t.skips, triggerRow(t.skips)+".level = 3", skip)...)
	}
	if t.logs != "" {
		script = append(script, w.createTrigger(t, "log", "AFTER", t.logs, "TRUE", "INSERT INTO events VALUES (1)")...)
	}
	if t.sweeps != "" {
		const sweep = "DELETE FROM tasks WHERE level = 1"
		helper, call := "CREATE FUNCTION %[1]s_helper() RETURNS void LANGUAGE plpgsql AS $$ BEGIN %[2]s; END $$", "PERFORM %s_helper()"
		if w.isSQLite { // which has no functions, so that a view with a trigger stands for one
			helper = `CREATE VIEW %[1]s_helper AS SELECT 1 AS n;
				CREATE TRIGGER %[1]s_help INSTEAD OF INSERT ON %[1]s_helper BEGIN %[2]s; END`
			call = "INSERT INTO %s_helper VALUES (1)"
		} else if w.isMySQL {
			helper, call = "CREATE PROCEDURE %s_helper() %s", "CALL %s_helper()"
		}
		script = append(script, fmt.Sprintf(helper, t.name, sweep))
		script = append(script, w.createTrigger(t, "sweep", "AFTER", t.sweeps, "TRUE", fmt.Sprintf(call, t.name))...)
	}
	return script
}

func triggerRow(event string) string {
	if event == "INSERT" {
		return "NEW"
	}
	return "OLD"
}

func (w *world) createTrigger(t *table, name, timing, event, condition, action string) []string {
	name, condition = t.name+"_"+name, condition+" AND NOT EXISTS (SELECT 1 FROM loading)"
	start := fmt.Sprintf("CREATE TRIGGER %s %s %s ON ", name, timing, event)
	if w.isSQLite {
		return []string{fmt.Sprintf("%s%s WHEN %s BEGIN %s; END", start, t.name, condition, action)}
	} else if w.isMySQL {
		return []string{fmt.Sprintf("%s%s FOR EACH ROW BEGIN IF %s THEN %s; END IF; END", start, t.name, condition, action)}
	}
	script := []string{fmt.Sprintf(
		"CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF %s THEN %s; END IF; RETURN coalesce(NEW, OLD); END $$",
		name, condition, action)}
	end := " FOR EACH ROW EXECUTE FUNCTION " + name + "()"
	if t.storage == inherited { // a child table inherits no trigger
		script = append(script, start+t.name+"_old"+end)
	}
	return append(script, start+t.name+end)
}

// isInChildTable says where a row of an inherited table is first stored.
func isInChildTable(r row) bool { return r["seq"].(int)%2 == 0 }

// script replaces all rows with the world's.
func (w *world) script() string {
	script := "BEGIN; INSERT INTO loading VALUES (1); DELETE FROM tasks; DELETE FROM projects; DELETE FROM teams;\n"
	if w.isMySQL { // which checks a reference at each row
		script = "SET foreign_key_checks = 0; " + script
	}
	for _, t := range w.tables() {
		rows := w.rows[t]
		if t.storage == inherited {
			script += t.insertion(t.name+"_old", where(rows, isInChildTable))
			rows = where(rows, func(r row) bool { return !isInChildTable(r) })
		}
		script += t.insertion(t.name, rows)
		if t.lead != nil && t.lead.indirect {
			script += fmt.Sprintf("INSERT INTO %[1]s_leads SELECT id FROM %[1]s;\n", t.name)
		}
	}
	if w.hasDigests {
		script += lengthenDigest
	}
	return script + "DELETE FROM loading; COMMIT;"
}

func (t *table) insertion(relation string, rows []row) string {
	return insertion(relation, each(rows, func(r row) row {
		spelt := row{}
		for name, cell := range r {
			switch {
			case t.has(name) && t.valuesOf(name) == nil: // generated
			case t.spelling == mixed || name == "id" && t.twins && t.storage != inherited:
				spelt[name] = spell(cell, r["seq"].(int))
			default:
				spelt[name] = spell(cell, t.spelling)
			}
		}
		return spelt
	}))
}

// insertion is one INSERT of rows that have the same columns.
func insertion(table string, rows []row) string {
	if len(rows) == 0 {
		return ""
	}
	names := slices.Sorted(maps.Keys(rows[0]))
	tuples := each(rows, func(r row) string {
		return "(" + strings.Join(each(names, func(name string) string { return literal(r[name]) }), ", ") + ")"
	})
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES\n%s;\n", table, strings.Join(names, ", "), strings.Join(tuples, ",\n"))
}
