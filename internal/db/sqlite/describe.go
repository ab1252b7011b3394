package sqlite

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
)

func (e *engine) Describe(ctx context.Context, statement db.SQL) (description *db.Description, err error) {
	err = e.readers.use(ctx, func(c *conn) error {
		return c.inspect(func() (err error) {
			if description, err = c.describe(statement.Text); err != nil {
				return c.statementError(err, statement.Text)
			}
			return nil
		})
	})
	return description, err
}

func (c *conn) describe(text string) (*db.Description, error) {
	s, err := c.prepare(text)
	if err != nil {
		return nil, err
	}
	defer discard(s.raw)
	s.readColumns()
	p, err := c.explain(text)
	if err != nil {
		return nil, err
	}
	if p.vacuums {
		return nil, refusal("VACUUM is not allowed here", "")
	}
	if err := c.addVirtualTables(p); err != nil {
		return nil, err
	}
	return &db.Description{Columns: s.columns, ReadOnly: s.readOnly, Reads: tableNames(p.reads), Writes: tableNames(p.writes)}, nil
}

// statementError tells a fault of the statement from one of the database.
func (c *conn) statementError(err error, text string) error {
	if _, isRefusal := errors.AsType[*db.StatementError](err); isRefusal {
		return err
	}
	if !errors.Is(err, sqlite3.ERROR) && !errors.Is(err, sqlite3.TOOBIG) && !errors.Is(err, sqlite3.RANGE) {
		return c.fault(err, "")
	}
	mistake := refusal(driverMessage(err), "")
	if detailed, ok := errors.AsType[*sqlite3.Error](err); ok && detailed.SQL() != "" {
		mistake.Offset = max(len(text)-len(detailed.SQL()), -1)
	}
	return mistake
}

// program is what a statement's bytecode opens.
type program struct {
	watch
	reads, writes map[string]int
	// virtual holds the addresses by which the bytecode knows the virtual tables that it reads.
	virtual map[string]bool
	vacuums bool
}

func (c *conn) explain(text string) (*program, error) {
	p := &program{watch: watch{reads: map[read]bool{}}, reads: map[string]int{}, writes: map[string]int{}, virtual: map[string]bool{}}
	c.watch = &p.watch
	defer func() { c.watch = nil }()
	starts := 0
	err := c.scan("EXPLAIN "+placeholders(text), func(instruction *sqlite3.Stmt) {
		if instruction.ColumnInt(0) == 0 {
			starts++
		}
		if starts == 1 { // the programs of triggers follow, each from address 0
			p.add(instruction, c.catalog)
		}
	})
	p.dropCounters()
	if p.target != "" { // a view or a virtual table has no page
		p.writes[p.target]++
	}
	for read := range p.watch.reads {
		_, inTrigger := c.catalog.triggers[fold(read.within)]
		if view := c.catalog.relations[fold(read.name)]; view.kind == "view" && !inTrigger {
			p.reads[view.name]++
		}
	}
	return p, err
}

func (p *program) add(instruction *sqlite3.Stmt, known *catalog) {
	const (
		opcode, p1, p2, p3, p4, p5 = 1, 2, 3, 4, 5, 6
		pageIsRegister             = 0x10 // that of a table or index which is being created
	)
	table := func(page, database int) string {
		if name, found := known.tablesByPage[instruction.ColumnInt(page)]; found && instruction.ColumnInt(database) == 0 {
			return name
		}
		return schemaTable
	}
	switch string(instruction.ColumnRawText(opcode)) {
	case "OpenRead", "ReopenIdx":
		p.reads[table(p2, p3)]++
	case "OpenWrite":
		if instruction.ColumnInt(p5)&pageIsRegister == 0 {
			p.writes[table(p2, p3)]++
		}
	case "Clear":
		p.writes[table(p1, p2)]++
	case "Destroy":
		p.writes[table(p1, p3)]++
	case "VOpen":
		p.virtual[instruction.ColumnText(p4)] = true
	case "Vacuum":
		p.vacuums = true
	}
}

// dropCounters leaves out the one read and one write with which SQLite keeps each AUTOINCREMENT.
func (p *program) dropCounters() {
	const counters = "sqlite_sequence"
	if p.target == counters {
		return
	}
	if p.reads[counters] <= p.writes[counters] {
		delete(p.reads, counters)
	}
	delete(p.writes, counters)
}

// generators are the built-in virtual tables whose rows come from their arguments alone.
var generators = []string{typesTable, "json_each", "json_tree", "jsonb_each", "jsonb_tree", "generate_series"}

// addVirtualTables learns each virtual table's address from a query of that table alone. One that
// stays unknown, such as a pragma's, counts as the catalogue.
func (c *conn) addVirtualTables(p *program) error {
	candidates := slices.Concat(generators, c.catalog.virtualTables)
	for read := range p.watch.reads {
		if isCatalogue(read.name) {
			candidates = append(candidates, fold(read.name))
		}
	}
	for _, name := range candidates {
		if len(p.virtual) == 0 {
			return nil
		}
		probe, err := c.explain("SELECT 1 FROM main." + db.Ident(name).Text)
		if err != nil && !errors.Is(err, sqlite3.ERROR) {
			return err
		}
		_, declared := c.catalog.relations[fold(name)]
		for address := range probe.virtual {
			if p.virtual[address] && (declared || !slices.Contains(generators, name)) {
				p.reads[name]++
			}
			delete(p.virtual, address)
		}
	}
	if len(p.virtual) > 0 {
		p.reads[schemaTable]++
	}
	return nil
}

func isCatalogue(name string) bool {
	name = fold(name)
	return strings.HasPrefix(name, "sqlite_") || strings.HasPrefix(name, "pragma_") || name == "dbstat"
}

func tableNames(set map[string]int) []db.TableName {
	var names []db.TableName
	for _, name := range slices.Sorted(maps.Keys(set)) {
		names = append(names, db.TableName{Schema: mainSchema, Name: name})
	}
	return names
}
