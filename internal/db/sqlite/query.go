package sqlite

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
	"github.com/tranquil/tranquil/internal/value"
)

// queryDialect has SQLite do the joining, grouping and sorting, and leaves the functions to package builtin.
//
// A boolean is 0 or 1, and a date or time is a number of microseconds. A numeric, an interval, JSON and
// an array are PostgreSQL's text for them, under a collation that compares such texts by their values.
type queryDialect struct{}

func (dialect) Query() db.QueryDialect { return queryDialect{} }

func (queryDialect) Emulator() db.QueryEmulator { return nil }

func (queryDialect) HasLateral() bool { return false }

var typesByKind = map[value.Kind]datum.Type{
	value.KindBool: datum.TypeBoolean, value.KindInt: datum.TypeInteger, value.KindFloat: datum.TypeDouble,
	value.KindDecimal: datum.TypeNumeric,
	value.KindDate:    datum.TypeDate, value.KindTimestamp: datum.TypeTimestamp, value.KindInstant: datum.TypeTimestamptz,
	value.KindJSON: datum.TypeJSON, value.KindBytes: datum.TypeBytes, value.KindText: datum.TypeText,
	value.KindUUID: datum.TypeText, // it is stored in whatever spelling the app chose
}

// typesByName has the declared types that say more than their kind does.
var typesByName = map[string]datum.Type{
	"BIGINT": datum.TypeBigint, "INT8": datum.TypeBigint, "BIGSERIAL": datum.TypeBigint, "UNSIGNED": datum.TypeBigint,
	"TIME": datum.TypeTime, "INTERVAL": datum.TypeInterval,
}

func typeOf(column *db.Column) datum.Type {
	name, _, _ := strings.Cut(strings.Replace(strings.ToUpper(column.Declared), "(", " ", 1), " ")
	return cmp.Or(typesByName[name], typesByKind[column.Type.Kind], datum.TypeOther)
}

func (queryDialect) Column(column *db.Column) query.TableColumn {
	of := typeOf(column)
	// A document's canonical text can be longer than a value may be.
	return query.TableColumn{Name: column.Name, Type: of, MayFail: of == datum.TypeJSON}
}

// isStoredAsLoaded reports whether SQLite's own values are the representation of a type.
func isStoredAsLoaded(of datum.Type) bool {
	return of.IsInteger() || of.IsFloat() || of == datum.TypeText || of == datum.TypeBytes || of == datum.TypeOther
}

func (queryDialect) Load(stored db.SQL, column *db.Column, misfits db.Misfits) db.SQL {
	if column.Type.Kind == value.KindUUID {
		return hyphenated(stored)
	}
	of := typeOf(column)
	class := map[bool]string{true: "'integer'", false: "'real'"}[of.IsInteger()]
	isNumber := of.IsInteger() || of.IsFloat()
	if isStoredAsLoaded(of) && (!isNumber || misfits == db.MisfitsMayPass || column.Serial) {
		return stored
	}
	blamed := db.Raw("NULL")
	if misfits == db.MisfitsFail {
		blamed = db.Bind(value.Text(column.Name))
	}
	loaded := db.Format("tranquil_load('?', ?, ?, ?)", db.Raw(string(of)), storage.ScaleArgument(column.Type), blamed, stored)
	if isNumber { // the usual number needs no call into Go
		return db.Format("iif(typeof(?) = ?, ?, ?)", stored, db.Raw(class), stored, loaded)
	}
	return loaded
}

// JoinsSlowly holds since SQLite builds an index for a join only on the columns of a table or of a finished subquery.
func (queryDialect) JoinsSlowly(column *db.Column) bool {
	return !isStoredAsLoaded(typeOf(column)) || column.Type.Kind == value.KindUUID
}

// Narrow compares the stored column with a value of its own kind, which the rewriter makes use an index.
// The bound is widened by as much as Load rounds.
func (queryDialect) Narrow(stored db.SQL, column *db.Column, op query.Op, bound *query.Const) db.SQL {
	var low, high value.Value
	switch v := bound.Value.(type) {
	case datum.Text:
		if (column.Loose || column.Type.Kind == value.KindUUID) && op == query.Equal && bound.Of == datum.TypeText {
			return db.Format("(? = ?)", stored, db.Bind(value.Text(v)))
		}
	case datum.Micros:
		slack := datum.Micros(1)
		if column.Type.Kind == value.KindDate {
			slack = datum.Day
		}
		if year := v.Time().Year(); column.Type.Kind.IsTime() && year > 1 && year < 9999 {
			low, high = value.Instant((v - slack).Time()), value.Instant((v + slack).Time())
		}
	case datum.Numeric:
		f, _ := v.Float64() // an infinity still compares rightly
		slack := max(f, -f)*1e-12 + 0.5
		low, high = value.Float(f-slack), value.Float(f+slack)
	}
	switch {
	case low == nil:
		return db.SQL{}
	case op == query.Equal:
		return db.Format("? >= ? AND ? <= ?", stored, db.Bind(low), stored, db.Bind(high))
	case op == query.Less || op == query.LessOrEqual:
		return db.Format("? <= ?", stored, db.Bind(high))
	default:
		return db.Format("? >= ?", stored, db.Bind(low))
	}
}

func (queryDialect) Const(constant *query.Const) db.SQL {
	if constant.Value == nil {
		return db.Raw("NULL")
	}
	return db.Bind(represent(constant.Of, constant.Value))
}

// Key names a collation for every text, since one that is named anywhere inside an expression would apply to the whole.
func (queryDialect) Key(expression db.SQL, of datum.Type, _ bool) db.SQL {
	switch {
	case hasCollation(of):
		return db.Format("(? COLLATE ?)", expression, db.Ident(collationName(of)))
	case of == datum.TypeText || of == datum.TypeUUID:
		return db.Format("(? COLLATE BINARY)", expression)
	default:
		return expression
	}
}

func (queryDialect) Compare(left db.SQL, op query.Op, right db.SQL) db.SQL {
	return db.Format("(? ? ?)", left, db.Raw(string(op)), right)
}

func (queryDialect) In(keys []db.SQL, subquery db.SQL) db.SQL {
	return db.Format("((?) IN ?)", db.Join(", ", keys...), subquery)
}

func (queryDialect) InList(key db.SQL, items []db.SQL) db.SQL {
	return db.Format("(? IN (?))", key, db.Join(", ", items...))
}

func (queryDialect) Scalar(subquery db.SQL) db.SQL {
	return db.Format("(SELECT tranquil_only(c1) FROM ?)", subquery)
}

func (queryDialect) Call(call *query.Call, args []db.SQL) db.SQL {
	switch call.Func.Name {
	case "cast":
		if native := nativeCast(args[0], call.Args[0].Type(), call.Type()); !native.IsEmpty() && !call.Func.Is(builtin.Grows) {
			return native
		}
	case "random":
		return db.Format("tranquil_random(?)", withID(call.Func, nil))
	case "microseconds":
		return args[0]
	case "like", "ilike":
		pattern := string(call.Args[1].(*query.Const).Value.(datum.Text))
		if call.Func.Name == "ilike" {
			args[0], pattern = callBuiltin(builtin.Named("lower")[0], args[:1]), strings.ToLower(pattern)
		}
		glob, _ := likeAsGlob(pattern) // the resolver has checked it
		return db.Format("(? GLOB ?)", args[0], db.Bind(value.Text(glob)))
	case "like_any":
		return db.Format("(? GLOB tranquil_like_as_glob(?))", args...)
	}
	return callBuiltin(call.Func, args)
}

func callBuiltin(f *builtin.Function, args []db.SQL) db.SQL {
	return db.Format("tranquil_call(?)", withID(f, args))
}

func withID(f *builtin.Function, args []db.SQL) db.SQL {
	return db.Join(", ", append([]db.SQL{db.Raw(strconv.Itoa(f.ID))}, args...)...)
}

// nativeCast is empty where the cast needs a call into Go.
func nativeCast(arg db.SQL, from, to datum.Type) db.SQL {
	switch {
	case from == datum.TypeOther:
		return db.Format("CAST(? AS TEXT)", arg)
	case from.IsInteger() && to == datum.TypeDouble:
		return db.Format("CAST(? AS REAL)", arg)
	case from == datum.TypeInteger && to == datum.TypeBigint, from == datum.TypeBoolean && to == datum.TypeInteger,
		from.IsMoment() && to.IsMoment() && to != datum.TypeDate, to == datum.TypeText && hasCollation(from):
		return arg
	default:
		return db.SQL{}
	}
}

// nativeAggregates renames those that SQLite has under another name.
var nativeAggregates = map[string]string{"bool_and": "min", "every": "min", "bool_or": "max"}

func (queryDialect) Aggregate(call *query.Aggregate, printed db.AggregateSQL) db.SQL {
	name := cmp.Or(nativeAggregates[call.Func.Name], call.Func.Name)
	// SQLite adds floats up well, but loses digits when a window's frame drops a large one.
	addsFloats := (name == "sum" || name == "avg") && call.Of == datum.TypeDouble && call.Over == nil
	if call.Func.Start != nil && !addsFloats {
		name = aggregateName(call.Func)
	}
	return db.Format("(?(??)?)", db.Raw(name), db.Join(", ", printed.Args...), printed.OrderBy, printed.Clauses)
}

func (queryDialect) Rows(call *query.Call, args []db.SQL, alias string) db.SQL {
	return db.Format("main."+rowsTable+"(?) AS ?", withID(call.Func, args), db.Raw(alias))
}

func (queryDialect) AppendResult(dst []byte, row db.Row, column int, of datum.Type) ([]byte, error) {
	if of != datum.TypeReal && isStoredAsLoaded(of) {
		return row.AppendJSON(dst, column), nil
	}
	v, err := interpret(of, row.Value(column))
	return value.AppendJSON(dst, datum.Export(of, v)), err
}

func (queryDialect) Explain(err error) error {
	if err != nil && driverMessage(driverError(err)) == "integer overflow" { // from SQLite's own sum
		return datum.ErrOutOfRange
	}
	return err
}

// likeAsGlob rewrites a pattern of PostgreSQL's LIKE for GLOB, which unlike SQLite's LIKE tells letter case apart.
func likeAsGlob(pattern string) (string, error) {
	var glob strings.Builder
	escaped := false
	for _, char := range pattern {
		switch {
		case !escaped && char == '\\':
			escaped = true
			continue
		case !escaped && char == '%':
			glob.WriteByte('*')
		case !escaped && char == '_':
			glob.WriteByte('?')
		case strings.ContainsRune("*?[", char):
			glob.WriteString("[" + string(char) + "]")
		default:
			glob.WriteRune(char)
		}
		escaped = false
	}
	if escaped {
		return "", datum.Errorf("A LIKE pattern must not end in its escape character.")
	}
	return glob.String(), nil
}
