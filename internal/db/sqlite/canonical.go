package sqlite

import (
	"strconv"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

// The SQL functions in this file convert booleans and times to a canonical form, which SQLite compares correctly: 0 or
// 1, and text in storage.TimeLayout. A stored time is the last of a function's own arguments, and unitAt reads any that follow.

// argument returns a function's argument as it is stored. A blob is returned as null.
func argument(v sqlite3.Value) value.Value {
	switch v.Type() {
	case sqlite3.INTEGER:
		return value.Int(v.Int64())
	case sqlite3.FLOAT:
		return value.Float(v.Float())
	case sqlite3.TEXT:
		return value.Text(v.RawText())
	default:
		return nil
	}
}

func result(ctx sqlite3.Context, v value.Value) {
	switch v := v.(type) {
	case value.Int:
		ctx.ResultInt64(int64(v))
	case value.Float:
		ctx.ResultFloat(float64(v))
	case value.Text:
		ctx.ResultText(string(v))
	}
}

// truth is tranquil_truth(v). It returns 0 or 1, or null if v is not a boolean.
func truth(ctx sqlite3.Context, args ...sqlite3.Value) {
	if is, _, ok := storage.ReadBool(argument(args[0])); ok {
		ctx.ResultBool(is)
	}
}

// instant is tranquil_instant(v). It returns the canonical text, or null if v is not a time.
func (c *conn) instant(ctx sqlite3.Context, args ...sqlite3.Value) {
	var buffer [len(storage.TimeLayout)]byte
	ctx.ResultRawText(c.appendInstant(buffer[:0], ctx, args, 0))
}

// appendInstant appends the canonical text of an argument. It returns nil if that is not a time.
func (c *conn) appendInstant(dst []byte, ctx sqlite3.Context, args []sqlite3.Value, index int) []byte {
	if args[index].Type() == sqlite3.TEXT {
		if text := args[index].RawText(); storage.IsPlainTime(text, value.KindTimestamp) {
			return storage.AppendClock(dst, text, ' ')
		}
	}
	if at, ok := c.timeAt(ctx, args, index); ok {
		return at.AppendFormat(dst, storage.TimeLayout)
	}
	return nil
}

// within is tranquil_within(low, high, v). It is true if v is a time whose canonical text is at least low, and less than high.
func (c *conn) within(ctx sqlite3.Context, args ...sqlite3.Value) {
	var buffer [len(storage.TimeLayout)]byte
	if at := c.appendInstant(buffer[:0], ctx, args, 2); at != nil {
		low := args[0].RawText()
		ctx.ResultBool(low != nil && string(low) <= string(at) && string(at) < string(args[1].RawText()))
	}
}

// recency is tranquil_recency(v), for a sort that has nulls and then the newest first. Unlike instant it returns the empty text
// if v is neither null nor a time. That puts it last, since no index could find such values to put them first.
func (c *conn) recency(ctx sqlite3.Context, args ...sqlite3.Value) {
	var buffer [len(storage.TimeLayout)]byte
	if args[0].Type() != sqlite3.NULL {
		ctx.ResultText(string(c.appendInstant(buffer[:0], ctx, args, 0)))
	}
}

// moment is tranquil_moment(v), for the value that a time is compared with. Unlike instant it accepts the digits that
// strftime('%s') gives, and returns other text unchanged, so that '2026-06' still sorts before every time in June. A number to
// which the column gives no unit is read by its size.
func (c *conn) moment(ctx sqlite3.Context, args ...sqlite3.Value) {
	v := argument(args[0])
	if text, isText := v.(value.Text); isText && len(text) > len("20260601") {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			v = value.Int(n)
		}
	}
	at, ok := c.timeAt(ctx, args, 0)
	if !ok {
		at, _, ok = storage.ReadTime(v)
	}
	if ok {
		ctx.ResultText(at.Format(storage.TimeLayout))
	} else {
		result(ctx, v)
	}
}

// timeText is tranquil_time_text(v). It converts a time that is stored as a number to canonical text, and leaves anything else unchanged.
func (c *conn) timeText(ctx sqlite3.Context, args ...sqlite3.Value) {
	if args[0].Type() != sqlite3.TEXT {
		if text := c.appendInstant(nil, ctx, args, 0); text != nil {
			ctx.ResultRawText(text)
			return
		}
	}
	ctx.ResultValue(args[0])
}

// boundFunction makes the SQL function f(target, extreme) for one end of an index range. An index holds stored values,
// so a comparison of canonical forms cannot use it; the rewriter adds a range of stored values that contains every
// match. extreme is the column's least or greatest value. If find returns nil, the result is extreme, so that the range
// excludes nothing.
func (c *conn) boundFunction(find func(target, extreme value.Value, unit storage.Units) value.Value) sqlite3.ScalarFunction {
	return func(ctx sqlite3.Context, args ...sqlite3.Value) {
		if found := find(argument(args[0]), argument(args[1]), c.unitAt(ctx, args, 1)); found != nil {
			result(ctx, found)
		} else {
			ctx.ResultValue(args[1])
		}
	}
}

// innerBound makes the SQL function f(end, 0) for storage.InnerBound. The 0 stands for the column's numbers.
func (c *conn) innerBound(inward time.Duration) sqlite3.ScalarFunction {
	return func(ctx sqlite3.Context, args ...sqlite3.Value) {
		result(ctx, storage.InnerBound(argument(args[0]), inward, c.unitAt(ctx, args, 1)))
	}
}

// uuidInForm is tranquil_uuid(v, form). It returns a UUID in a storage.UUIDForm, and any other value unchanged.
func uuidInForm(ctx sqlite3.Context, args ...sqlite3.Value) {
	setResult(ctx, storage.UUIDForm(args[1].Int()).Convert(heldValue(args[0])))
}
