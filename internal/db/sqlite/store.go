package sqlite

import (
	"math"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// store is tranquil_store(value, table, column). It converts a value to the form in which the column stores it.
func (c *conn) store(ctx sqlite3.Context, args ...sqlite3.Value) {
	column, err := c.column(args[1].Text(), args[2].Text())
	v := argument(args[0])
	if err != nil {
		c.fail(ctx, err)
	} else if v == nil || column == nil {
		ctx.ResultValue(args[0])
	} else if v, err = c.inFormOf(column, v); err != nil {
		c.fail(ctx, err)
	} else {
		setResult(ctx, v)
	}
}

// inFormOf converts a value to a column's stored form. It is unchanged if it cannot be read, or if the form is not
// known.
func (c *conn) inFormOf(column *storage.Column, v value.Value) (value.Value, error) {
	switch kind := column.Type.Kind; {
	case kind == value.KindDecimal, column.MakesNumbers() && (value.KindOf(v) != value.KindText || !storage.IsTime(v)):
		return keptDecimal(column, v)
	case kind == value.KindUUID:
		lower := value.Text(strings.ToLower(value.String(v)))
		sample, err := c.Sample(column, storage.IsUUID)
		if _, form, ok := storage.ReadUUID(sample); ok && form != storage.Hyphenated && storage.IsUUID(lower) {
			return form.Convert(lower), nil
		}
		return v, err
	case kind == value.KindBool:
		is, _, ok := storage.ReadBool(v)
		if !ok {
			return v, nil
		}
		sample, err := c.Sample(column, storage.IsBool)
		if _, form, ok := storage.ReadBool(sample); ok {
			return form.Write(is), nil
		}
		return v, err
	default:
		return c.keptTime(column, v)
	}
}

// keptTime is inFormOf for a time. It reads a number as the column would.
func (c *conn) keptTime(column *storage.Column, v value.Value) (_ value.Value, err error) {
	var sample value.Value
	units := storage.DeclaredUnits(column.Unit)
	if column.Unit == "" || column.Unit == db.MixedUnits {
		sample, err = c.Sample(column, storage.IsTime)
	}
	if err == nil && (value.KindOf(sample).IsNumber() || value.KindOf(v).IsNumber()) {
		units, err = c.unitOf(column)
	}
	at, _, isTime := storage.ReadTimeIn(v, units)
	form, hasForm := units.Form(sample)
	if !isTime || !hasForm {
		return v, err
	}
	form.Fractional = form.Fractional || sample == nil && column.Type.Kind == value.KindFloat
	return form.Write(at), err
}

// keptDecimal rounds a number to its column's scale, as other databases do, and refuses one that SQLite would round
// further.
func keptDecimal(column *storage.Column, v value.Value) (value.Value, error) {
	of := column.Type
	of.Kind = value.KindDecimal
	d, isNumber := exactOf(v)
	if f, isFloat := v.(value.Float); isFloat && of.HasScale {
		d, isNumber = exactOf(fromFloat(float64(f), &of))
	}
	if !isNumber || value.KindOf(v) == value.KindFloat && !of.HasScale {
		return v, nil
	}
	if column.Type.HasScale {
		d = d.Round(column.Type.Scale)
	}
	if storage.KeepsText.MatchString(column.Declared) {
		return value.Text(d.String()), nil
	}
	if err := (dialect{}).CheckFits(d, &db.Column{Type: of, Declared: column.Declared}); err != nil {
		return nil, fault.New(fault.InvalidArguments, "A number %v.", err)
	}
	return stored(d), nil
}

// erasable is tranquil_erasable(v, column), for a stored value that arithmetic replaces with null. It fails if that is no number.
func (c *conn) erasable(ctx sqlite3.Context, args ...sqlite3.Value) {
	if args[0].Type() != sqlite3.NULL && rankOf(args[0]) == nil {
		c.fail(ctx, fault.New(fault.Conflict,
			"%s holds a value that is no number, so nothing can be calculated from it. Set it to a number first.", args[1].Text()))
	}
}

// whole is tranquil_whole(v), for the result of arithmetic on integers.
func (c *conn) whole(ctx sqlite3.Context, args ...sqlite3.Value) {
	if args[0].Type() == sqlite3.FLOAT && hasOverflowed(args[0].Float()) {
		c.fail(ctx, outOfRange())
	} else {
		ctx.ResultValue(args[0])
	}
}

// hasOverflowed tells the float that SQLite gives for too large an integer from a fraction that a column of integers holds.
func hasOverflowed(f float64) bool { return math.Abs(f) >= math.MaxInt64 }

func outOfRange() error { return fault.New(fault.InvalidArguments, "A number is out of range.") }

// fail aborts the running statement, and keeps the error, since SQLite would pass on only its text.
func (c *conn) fail(ctx sqlite3.Context, err error) {
	c.failure = err
	ctx.ResultError(err)
}
