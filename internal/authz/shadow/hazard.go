package shadow

import (
	"cmp"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// hazards finds the columns whose value in a hidden row could make a harmless-looking condition raise an error, as a huge
// decimal does when it is compared with a float. Such columns are shielded.
type hazards struct {
	tolerance db.Tolerance
	syntax    lex.Syntax
	// columns holds the columns of the statement's tables, by folded name.
	columns map[string][]*db.Column
	// always are the columns to shield in every call. A bound value of one of the kinds in byValue may put more at risk.
	always  []*db.Column
	byValue []value.Kind
	// exposed are the columns that may be read from hidden rows. It is empty unless the engine has FailsToConvert.
	exposed []*db.Column
}

// operands is everything that appears in one condition of a statement.
type operands struct {
	// exposed are the columns that may be read from hidden rows, and columns are all that may be combined with them.
	exposed, columns []*db.Column
	words            []word
	args             []db.Arg
	// unknownTypes says that the condition calls a function whose result type is unknown.
	unknownTypes bool
}

func (c *checker) findHazards() {
	h := &c.hazards
	h.tolerance, h.syntax, h.columns = c.dialect.Tolerance(), c.syntax, map[string][]*db.Column{}
	for _, tables := range c.tables {
		for _, table := range tables {
			for _, column := range table.Columns {
				h.columns[c.fold(column.Name)] = append(h.columns[c.fold(column.Name)], column)
			}
		}
	}
	for _, s := range c.streams() {
		for _, condition := range h.conditions(s, nil) {
			h.always = h.addAtRisk(h.always, condition)
			for _, column := range condition.exposed {
				if h.tolerance.FailsToConvert != nil && !slices.Contains(h.exposed, column) {
					h.exposed = append(h.exposed, column)
				}
			}
			for _, hazard := range h.tolerance.Hazards {
				if slices.ContainsFunc(condition.exposed, hazard.Affects) && condition.has(hazard.Words) {
					h.byValue = append(h.byValue, hazard.Partners...)
				}
			}
		}
	}
}

// in lists the columns to shield in one rendering of the statement.
func (h *hazards) in(sql db.SQL) []*db.Column {
	if len(h.byValue) == 0 || !slices.ContainsFunc(sql.Args, func(arg db.Arg) bool { return slices.Contains(h.byValue, kindOf(arg)) }) {
		return h.always
	}
	columns := slices.Clip(h.always)
	for _, condition := range h.conditions(newStream(lex.Tokens(sql.Text, h.syntax), h.syntax, nil), sql.Args) {
		columns = h.addAtRisk(columns, condition)
	}
	return columns
}

// failsToConvert reports whether one of a rendering's bound values may raise an error as soon as any row, hidden or not, meets it.
func (h *hazards) failsToConvert(sql db.SQL) bool {
	return slices.ContainsFunc(h.exposed, func(column *db.Column) bool {
		return slices.ContainsFunc(sql.Args, func(arg db.Arg) bool { return h.tolerance.FailsToConvert(arg.Value, column) })
	})
}

// kindOf is the kind of a bound value or, for a list, of its items.
func kindOf(arg db.Arg) value.Kind {
	items, isList := arg.Value.(value.List)
	if !isList {
		return cmp.Or(arg.Type.Kind, value.KindOf(arg.Value))
	}
	kind := arg.Type.ItemType().Kind
	for _, item := range items {
		kind = cmp.Or(kind, value.KindOf(item))
	}
	return kind
}

// addAtRisk adds to a list the columns on which a condition can fail.
func (h *hazards) addAtRisk(columns []*db.Column, condition operands) []*db.Column {
	for _, hazard := range h.tolerance.Hazards {
		if !condition.has(hazard.Words) || !condition.hasPartner(hazard) {
			continue
		}
		for _, column := range condition.exposed {
			if hazard.Affects(column) && !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

// has reports whether the condition contains one of the words. It is true for an empty list.
func (o operands) has(anyOf []string) bool {
	return len(anyOf) == 0 || slices.ContainsFunc(o.words, func(w word) bool { return w.is(anyOf...) })
}

func (o operands) hasPartner(hazard db.Hazard) bool {
	isPartner := func(column *db.Column) bool {
		return slices.Contains(hazard.Partners, column.Type.Kind) || slices.Contains(hazard.Partners, column.Type.ItemType().Kind) ||
			slices.Contains(hazard.PartnerWords, column.Declared)
	}
	return o.has(hazard.PartnerWords) || o.unknownTypes && len(hazard.Partners) > 0 || slices.ContainsFunc(o.columns, isPartner) ||
		slices.ContainsFunc(o.args, func(arg db.Arg) bool { return slices.Contains(hazard.Partners, kindOf(arg)) })
}

// conditions splits a statement at its outermost ANDs, ORs and clauses, since no operator combines values across those. A
// statement that can rename columns is not split, because names then do not identify them.
func (h *hazards) conditions(s stream, args []db.Arg) []operands {
	exposures, whole := s.exposures(h.tolerance), s.canRename()
	all := make([]operands, 1)
	var depth, cases, betweens int
	for i, w := range s.words {
		switch {
		case w.is("("):
			depth++
		case w.is(")"):
			depth--
		case depth > 0 || whole:
		case s.isKeyword(i, "case"):
			cases++
		case s.isKeyword(i, "end"):
			cases--
		case s.isKeyword(i, "between"):
			betweens++
		case w.is("and") && betweens > 0:
			betweens--
		case cases == 0 && s.isKeyword(i, "and", "or", "where", "on", "join", "having"):
			all = append(all, operands{})
		}
		current := &all[len(all)-1]
		if w.Kind == lex.Bind && len(args) > 0 {
			current.args, args = append(current.args, args[0]), args[1:]
		}
		columns := h.columnsAt(s, i)
		switch {
		case exposures[i] != afterFilters:
			current.exposed = append(current.exposed, columns...)
		case depth == 0:
			continue
		default: // an aggregate's result may meet an exposed column
			current.unknownTypes = current.unknownTypes || w.isName() && s.canFail(i, afterFilters, h.tolerance)
		}
		current.columns = append(current.columns, columns...)
		// otherwise it is a column, even if named like a type
		if h.columns[w.name] == nil || s.at(i-1).is("::", "as") || s.at(i+1).Kind == lex.String {
			current.words = append(current.words, w)
		}
	}
	return all
}

// columnsAt lists the columns that the word at i may stand for.
func (h *hazards) columnsAt(s stream, i int) (columns []*db.Column) {
	if !s.takesUnnamed(i) {
		return h.columns[s.at(i).name]
	}
	for _, named := range h.columns {
		columns = append(columns, named...)
	}
	return columns
}

// canRename reports whether the statement may have a CTE, a subquery among its tables, or an alias with a list of columns.
func (s stream) canRename() bool {
	for i, w := range s.words {
		startsTable := w.is("from", "join", "lateral") || w.is(",") && s.enclosing(i) < 0
		if w.isDirective() || s.definesCTE(i) || startsTable && (s.at(i+1).is("(") || s.renamesColumns(i+1)) {
			return true
		}
	}
	return false
}
