package worlds

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

const (
	mostRows     = 12
	mostChildren = 2
)

// world is a schema, an app over it, and its rows. It has a chain of three tables: a task's parent is
// a project, and a project's is a team. Tasks have no tenant.
//
// Every row has a number in the column seq, which no rule hides and no update changes. Tests tell
// rows apart by it, since a key may be masked, or shared by twins.
type world struct {
	engine
	teams, projects, tasks *table
	// mirror may be nil.
	mirror          *mirror
	tenancy         bool
	owners, tenants identities
	casts           []cast
	hasDigests      bool
	// trusted names the functions for which the author has vouched.
	trusted []string
	// statements are served as tools and routes. A test sets them before it installs the world.
	statements []statement
	// reviews says that every write is an operation with a review.
	reviews bool
	// confirms says that every write asks its user.
	confirms bool
	// declaresUnit says that the settings give the unit of due. Otherwise only its numbers, or Prisma's, tell it.
	declaresUnit bool
	rows         map[*table][]row
}

// engine is what a world needs to know of its database.
type engine struct{ isSQLite, isPostgres, isMySQL, isMariaDB, hasVirtualColumns bool }

func engineOf(database *dbtest.Database) engine {
	if database.Name != "postgres" {
		return engine{isSQLite: database.Is("sqlite"), isMySQL: database.Is("mysql"), isMariaDB: database.Is("mariadb"), hasVirtualColumns: true}
	}
	return engine{isPostgres: true, hasVirtualColumns: isPostgres18(database)}
}

func isPostgres18(database *dbtest.Database) bool {
	return expect.Must(strconv.Atoi(database.Text("SHOW server_version_num"))) >= 180000
}

func (e engine) caseBlindText() string {
	if e.isSQLite {
		return "TEXT COLLATE NOCASE"
	} else if e.isMySQL {
		return "VARCHAR(190)"
	}
	return "citext"
}

// table is a table with its model.
type table struct {
	name          string
	parent, child *table
	shape
	model
}

// shape is what the database knows of a table.
type shape struct {
	key     keyKind
	storage storage
	columns []column
	// indexes holds definitions, from their list of columns on.
	indexes []string
	// twins says that two rows can have one key: in an inherited table, or as two spellings of a time.
	twins bool
	// spelling chooses among the spellings of a cell. If it is mixed, each row has another.
	spelling int
	// checked adds CHECK (level <= cost).
	checked bool
	// defaults holds the constants that fill in some columns.
	defaults row
	// onDelete is the action of the reference in parent_id, if it has one.
	onDelete string
	// lacksCollation says that a reference to a case-blind key is itself plain text, which only SQLite allows.
	lacksCollation bool
	// lead, if set, is a reference from the table to itself.
	lead *selfReference
	// skips and sweeps name the event, if any, of a trigger that skips the rows of level 3, and of
	// one that deletes tasks through a helper. logs names that of a harmless trigger.
	skips, sweeps, logs string
	// secured says that a policy of the database hides some of its rows.
	secured bool
}

const mixed = -1

type storage int

const (
	plain        storage = iota
	withoutRowid         // SQLite
	partitioned          // PostgreSQL: the ids below 4 are in one partition, and the rest in another
	inherited            // PostgreSQL: the rows with an even seq are in a child table
)

// selfReference is the column lead_id. An indirect one leads back by way of a table that has no model.
type selfReference struct {
	onDelete string
	indirect bool
}

// column has few values, so that rows have many ties and nulls. A generated one has a formula instead.
type column struct {
	name, declared string
	values         []any
	formula        func(row) any
}

func (w *world) tables() []*table { return []*table{w.teams, w.projects, w.tasks} }

func (t *table) has(name string) bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.name == name })
}

func (t *table) valuesOf(name string) []any {
	return t.columns[slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })].values
}

func (d dice) world(e engine) *world {
	w := &world{engine: e, tenancy: d.oneIn(3), owners: d.identities(e), tenants: d.identities(e), rows: map[*table][]row{}}
	w.declaresUnit = e.isSQLite && d.oneIn(3)
	w.teams = &table{name: "teams"}
	w.projects = &table{name: "projects", parent: w.teams}
	w.tasks = &table{name: "tasks", parent: w.projects}
	w.teams.child, w.projects.child = w.projects, w.tasks
	if w.isPostgres && d.oneIn(2) {
		w.casts = some(d, 3, casts...)
	}
	for _, t := range w.tables() {
		t.shape = d.shape(w, t)
		t.columns = d.columns(w, t)
		t.model = d.model(t)
		t.indexes = d.indexes(w, t)
		for seq := 1; seq <= mostRows; seq++ {
			if seq == 1 || !d.oneIn(4) {
				w.rows[t] = append(w.rows[t], d.row(w, t, seq))
			}
		}
	}
	if d.oneIn(2) {
		w.mirror = d.mirror(w)
	}
	d.secure(w)
	return w
}

func (d dice) shape(w *world, t *table) shape {
	event := func() string { return pick(d, "INSERT", "UPDATE", "DELETE") }
	s := shape{key: pick(d, integerKey, integerKey, textKey, caseBlindKey), checked: d.oneIn(4), lacksCollation: d.oneIn(2)}
	s.defaults = pick(d, nil, row{"region": "east", "shared": true}, row{"level": 2, "cost": 1}, row{"cost": 40, "price": cents(10)})
	if t.child == nil { // no table refers to these keys
		s.key = pick(d, s.key, s.key, compositeKey, timeKey, timeKey, maskedKey)
	}
	switch {
	case w.isSQLite:
		s.storage, s.twins = pick(d, plain, plain, withoutRowid), s.key == timeKey
		if s.spelling = pick(d, 0, mixed, mixed, inMillis, d.IntN(7)); w.declaresUnit && s.spelling != mixed {
			s.spelling = inMillis
		}
	case w.isMySQL:
	case t.child == nil && d.oneIn(3):
		s.storage, s.twins = inherited, true
	case (s.key == integerKey || s.key == compositeKey) && d.oneIn(3):
		s.storage = partitioned
	}
	if t.parent != nil {
		s.onDelete = pick(d, "", "", "", "CASCADE", "SET NULL")
	}
	if t.child != nil && d.oneIn(3) {
		s.lead = pick(d, []*selfReference{{}, {onDelete: "CASCADE"}, {onDelete: "SET NULL"}, {onDelete: "CASCADE", indirect: true}}...)
	}
	if s.onDelete == "" && (s.lead == nil || s.lead.onDelete == "") { // a cascade that is skipped would leave a broken reference
		s.skips = pick(d, "", event())
	}
	s.logs = pick(d, "", "", "", event())
	if t.child != nil && d.oneIn(5) {
		s.sweeps = event()
	}
	if w.isMySQL { // where no trigger can skip a row, and no check is deferred
		if s.skips = ""; s.lead != nil {
			s.lead.indirect = false
		}
	}
	return s
}

func (d dice) columns(w *world, t *table) []column {
	var neither any
	if t.spelling == mixed {
		neither = junk("maybe")
	}
	price, masses := "NUMERIC(10,2)", []any{nil, "2"}
	if w.isSQLite && d.oneIn(3) {
		price = "DECIMAL TEXT(10,2)"
	} else if w.isPostgres {
		masses = append(masses, "2.0")
	}
	times := []any{
		nil, instant("2001-02-03T04:05:06"), instant("2026-06-02T09:00:00"), noon,
		instant("2026-06-02T23:30:00"), instant("2099-01-01T00:00:00"),
	}
	if w.isSQLite { // in milliseconds, a time near 1970 has the size of one in seconds
		times = append(times, instant("1970-01-21T15:00:00"), instant("1970-01-20T23:00:00"), instant("1985-01-01T00:00:00"))
	}
	if w.declaresUnit {
		times = append(times, instant("1970-01-21T14:26:40"))
	}
	columns := []column{
		{name: "owner_id", declared: w.owners.declared, values: append([]any{nil}, w.owners.stored...)},
		{name: "region", declared: "TEXT", values: []any{nil, "east", "west", "West"}},
		{name: "level", declared: "INTEGER", values: []any{nil, 1, 2, 3}},
		{name: "shared", declared: "BOOLEAN", values: []any{nil, true, true, true, false, false, neither}},
		{name: "gone", declared: "BOOLEAN", values: []any{nil, false, false, false, false, true, true, neither}},
		{name: "cost", declared: "INTEGER", values: []any{nil, 1, 2, 40}},
		{name: "price", declared: price, values: []any{nil, cents(10), cents(20), cents(900), cents(10000), cents(10010)}},
		{name: "mass", declared: "NUMERIC", values: masses},
		{name: "ratio", declared: "DOUBLE PRECISION", values: []any{0.5}},
		{name: "due", declared: "TIMESTAMP", values: times},
		{name: "code", declared: "TEXT", values: []any{nil, "7", "12"}},
		{name: "note", declared: "TEXT", values: []any{nil, "late", "paid"}},
		{name: "card", declared: "TEXT", values: []any{
			nil, "123", "11114242", "22224242", "ann@example.com", "al@example.com",
			"al@example.com, bo@example.org", "al@example.com, cy@example.org",
		}},
		{name: "meta", declared: "JSON", values: []any{nil, nil, d.document(), d.document(), d.document(), d.document()}},
	}
	for i, c := range columns {
		if t.spelling == mixed && slices.Contains([]string{"cost", "price", "ratio"}, c.name) && d.oneIn(2) {
			columns[i].values = slices.Concat(c.values, c.values, []any{pick[stray](d, "", "n/a", "9 m")})
		}
	}
	if t == w.tasks && w.hasCast(moodCast) {
		columns = append(columns, column{name: "mood", declared: "mood", values: []any{nil, "glad"}})
	}
	if t != w.tasks {
		first := w.tenants.stored[0]
		tenants := append([]any{nil, first, first, first}, w.tenants.stored...)
		columns = append(columns, column{name: "tenant_id", declared: w.tenants.declared, values: tenants})
	}
	return append(columns, some(d, 3, d.generatedColumns(w)...)...)
}

const noon = instant("2026-06-02T12:00:00")

func (d dice) document() row {
	return row{"pin": d.IntN(3), "size": d.IntN(2), "parts": []row{{"pin": d.IntN(3), "note": d.IntN(3)}}}
}

// generatedColumns offers one that copies a column which may be hidden, and one that fails where level is 0.
func (d dice) generatedColumns(w *world) []column {
	if !w.hasVirtualColumns {
		return []column{loudColumn("STORED")}
	}
	loud := loudColumn(pick(d, "STORED", "VIRTUAL"))
	return []column{loud, {name: "per", declared: "INTEGER GENERATED ALWAYS AS (6 / level) VIRTUAL", formula: func(r row) any {
		if level, _ := r["level"].(int); level != 0 {
			return 6 / level
		}
		return nil
	}}}
}

func loudColumn(kind string) column {
	return column{name: "loud", declared: "TEXT GENERATED ALWAYS AS (upper(code)) " + kind, formula: func(r row) any { return r["code"] }}
}

func (d dice) row(w *world, t *table, seq int) row {
	r := d.key(t, seq)
	if t.twins && seq%2 == 0 && !d.oneIn(4) {
		r = d.key(t, seq-1)
	}
	r["seq"] = seq
	for _, c := range t.columns {
		if c.formula == nil {
			r[c.name] = pick(d, c.values...)
		}
	}
	for name, target := range t.references() {
		r[name] = nil
		if rows := w.rows[target]; len(rows) > 0 && !d.oneIn(8) && (target != t || d.oneIn(2)) {
			r[name] = d.reference(target, pick(d, rows...)["id"])
		}
	}
	if t.breaksCheck(r) {
		r["cost"] = 40
	}
	t.generate(r)
	return r
}

// references yields the columns that refer to a row, each with its target.
func (t *table) references() iter.Seq2[string, *table] {
	return func(yield func(string, *table) bool) {
		if (t.parent == nil || yield("parent_id", t.parent)) && t.lead != nil {
			yield("lead_id", t)
		}
	}
}

func (t *table) breaksCheck(r row) bool {
	return t.checked && compared(r["level"], "<=", r["cost"]) == no
}

func (t *table) generate(r row) {
	for _, c := range t.columns {
		if c.formula != nil {
			r[c.name] = c.formula(r)
		}
	}
}

// isSound reports whether the rows keep every check and reference.
func (w *world) isSound() bool {
	for _, t := range w.tables() {
		for name, target := range t.references() {
			if slices.ContainsFunc(w.rows[t], func(r row) bool { return r[name] != nil && withID(w.rows[target], r[name]) == nil }) {
				return false
			}
		}
		if slices.ContainsFunc(w.rows[t], t.breaksCheck) {
			return false
		}
	}
	return true
}

// with is a copy of the world in which a table has another row under a seq, or none if the row is nil.
// Copies share their other rows, so no row is ever changed in place.
func (w *world) with(t *table, seq any, r row) *world {
	other := *w
	other.rows = maps.Clone(w.rows)
	other.rows[t] = where(w.rows[t], func(r row) bool { return r["seq"] != seq })
	if r != nil {
		t.generate(r)
		other.rows[t] = append(other.rows[t], r)
		slices.SortFunc(other.rows[t], byColumns("seq"))
	}
	return &other
}

func withSeq(rows []row, seq any) row {
	if i := slices.IndexFunc(rows, func(r row) bool { return r["seq"] == seq }); i >= 0 {
		return rows[i]
	}
	return nil
}
