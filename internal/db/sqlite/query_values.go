package sqlite

import (
	"math"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/value"
)

// hasCollation reports whether a type of the query language is kept as text that does not sort as its values do.
func hasCollation(of datum.Type) bool {
	return of == datum.TypeNumeric || of == datum.TypeInterval || of == datum.TypeJSON || of.IsArray()
}

func collationName(of datum.Type) string { return "tranquil " + string(of) }

func collation(of datum.Type) sqlite3.CollatingFunction {
	if of == datum.TypeNumeric {
		return func(a, b []byte) int { return datum.CompareNumericTexts(string(a), string(b)) }
	}
	parse := func(text []byte) datum.Value {
		v, err := datum.Parse(of, string(text))
		if err != nil { // cannot happen, since Format wrote the text
			return nil
		}
		return v
	}
	return func(a, b []byte) int { return datum.Compare(parse(a), parse(b)) }
}

// represent gives a value of the query language as SQLite holds it while a query runs.
func represent(of datum.Type, v datum.Value) value.Value {
	switch v := v.(type) {
	case nil:
		return nil
	case datum.Bool:
		return value.Int(v.Int())
	case datum.Int:
		return value.Int(v)
	case datum.Micros:
		return value.Int(v)
	case datum.Float:
		return value.Float(v)
	case datum.Bytes:
		return value.Bytes(v)
	default:
		return value.Text(datum.Format(of, v))
	}
}

var errMisfit = datum.Errorf("A column holds a value that is not of its declared type. Leave that row out, or that column.")

// interpret is the inverse of represent. A column that is stored as it is loaded can still hold anything.
func interpret(of datum.Type, held value.Value) (datum.Value, error) {
	switch held := held.(type) {
	case nil:
		return nil, nil
	case value.Int:
		switch {
		case of.IsInteger():
			return datum.Int(held), nil
		case of == datum.TypeBoolean:
			return datum.Bool(held != 0), nil
		case of.IsFloat():
			return datum.Float(held), nil
		case of == datum.TypeTime || of.IsMoment():
			return datum.Micros(held), nil
		}
	case value.Float:
		if of.IsFloat() {
			return datum.Float(held), nil
		}
	case value.Bytes:
		if of == datum.TypeBytes {
			return datum.Bytes(held), nil
		}
	case value.Text:
		if hasCollation(of) {
			return datum.Parse(of, string(held))
		}
	}
	if of == datum.TypeText || of == datum.TypeUUID {
		return datum.Text(value.String(held)), nil
	}
	return nil, errMisfit
}

// heldValue is a function's argument.
func heldValue(v sqlite3.Value) value.Value {
	if v.Type() == sqlite3.BLOB {
		return value.Bytes(v.Blob([]byte{}))
	}
	return argument(v)
}

func setResult(ctx sqlite3.Context, v value.Value) {
	if data, isBytes := v.(value.Bytes); isBytes {
		ctx.ResultBlob(data)
	} else {
		result(ctx, v)
	}
}

// load is tranquil_load(type, scale, blamed, stored). It is null for a value that does not fit the type, unless
// blamed names a column.
func (c *conn) load(ctx sqlite3.Context, args ...sqlite3.Value) {
	stored := heldValue(args[3])
	if stored == nil {
		return
	}
	column, _ := parsedOnce(ctx, args, 0, func(name string) (*loadedColumn, error) {
		decimal := value.Type{Kind: value.KindDecimal, HasScale: args[1].Type() != sqlite3.NULL, Scale: args[1].Int()}
		return &loadedColumn{datum.Type(name), decimal}, nil
	})
	if loaded := column.load(stored, c.unitAt(ctx, args, 3)); loaded != nil {
		result(ctx, loaded)
	} else if args[2].Type() != sqlite3.NULL {
		c.fail(ctx, datum.Errorf("The column %s holds the value %.40q, which is not of its type, %s. Leave that row out, or that column.",
			args[2].Text(), value.String(stored), column.of))
	}
}

type loadedColumn struct {
	of      datum.Type
	decimal value.Type
}

// load gives the representation of what a stored value means, or nil if it means nothing.
func (column *loadedColumn) load(stored value.Value, unit storage.Units) value.Value {
	switch of := column.of; {
	case of == datum.TypeBoolean:
		if is, _, ok := storage.ReadBool(stored); ok {
			return represent(of, datum.Bool(is))
		}
	case of.IsMoment():
		if at, _, ok := storage.ReadTimeIn(stored, unit); ok && of == datum.TypeDate {
			return value.Int(datum.MicrosOf(at).Midnight())
		} else if ok {
			return value.Int(datum.MicrosOf(at))
		}
	case of == datum.TypeNumeric:
		return column.loadDecimal(stored)
	case value.KindOf(stored) != value.KindBytes:
		v, err := datum.Parse(of, value.String(stored))
		if err == nil && (of != datum.TypeInterval || value.KindOf(stored) == value.KindText) {
			return represent(of, v)
		}
	}
	return nil
}

// loadDecimal gives the digits that every other result has for a stored decimal.
func (column *loadedColumn) loadDecimal(stored value.Value) value.Value {
	var buffer [32]byte
	switch n := stored.(type) {
	case value.Int:
		return value.Text(appendWhole(buffer[:0], int64(n), column.decimal.Scale))
	case value.Float:
		if !math.IsInf(float64(n), 0) {
			return value.Text(appendDecimal(buffer[:0], float64(n), &column.decimal))
		}
	case value.Text:
		if d, isNumber := fromText([]byte(n), &column.decimal).(value.Decimal); isNumber {
			return value.Text(d.String())
		}
	}
	return nil
}
