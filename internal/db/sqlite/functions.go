package sqlite

import (
	"encoding/base64"
	"errors"
	"regexp"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/value"
)

// registerFunctions adds what the dialect calls. None fails on a row: where it has no answer it
// leaves its result null.
func registerFunctions(raw *sqlite3.Conn) error {
	const flags = sqlite3.DETERMINISTIC | sqlite3.DIRECTONLY // no stored view or index may come to need them
	return errors.Join(
		raw.CreateFunction("tranquil_instant", 1, flags, instant),
		raw.CreateFunction("tranquil_round", 2, flags, round),
		raw.CreateFunction("tranquil_unbase64", 1, flags, unbase64),
		raw.CreateFunction("tranquil_matches", 2, flags, matches),
		raw.CreateFunction("tranquil_has_all", 2, flags, hasAll),
		raw.CreateFunction("tranquil_without", 2, flags, without),
		raw.CreateWindowFunction("tranquil_sum", 2, flags, func() sqlite3.AggregateFunction { return &sum{} }),
		raw.CreateWindowFunction("tranquil_average", 2, flags, func() sqlite3.AggregateFunction { return &average{} }),
	)
}

// parsedOnce parses a function's second argument once for each run of a statement.
func parsedOnce[T any](ctx sqlite3.Context, args []sqlite3.Value, parse func(string) (T, error)) (T, bool) {
	if parsed, found := ctx.GetAuxData(1).(T); found {
		return parsed, true
	}
	parsed, err := parse(args[1].Text())
	if err == nil {
		ctx.SetAuxData(1, parsed)
	}
	return parsed, err == nil
}

// instant gives any spelling of a time in storedLayout.
func instant(ctx sqlite3.Context, args ...sqlite3.Value) {
	if args[0].Type() != sqlite3.TEXT {
		return
	}
	var buffer [len(storedLayout)]byte
	if text := args[0].RawText(); isPlainTime(text, value.KindTimestamp) {
		ctx.ResultRawText(appendClock(buffer[:0], text, ' '))
	} else if t, ok := value.ParseTime(string(text)); ok {
		ctx.ResultRawText(t.At.AppendFormat(buffer[:0], storedLayout))
	}
}

func unbase64(ctx sqlite3.Context, args ...sqlite3.Value) {
	if data, err := base64.StdEncoding.DecodeString(args[0].Text()); err == nil && args[0].Type() == sqlite3.TEXT {
		ctx.ResultBlob(data)
	}
}

func matches(ctx sqlite3.Context, args ...sqlite3.Value) {
	if pattern, ok := parsedOnce(ctx, args, regexp.Compile); ok && args[0].Type() != sqlite3.NULL {
		ctx.ResultBool(pattern.Match(args[0].RawText()))
	}
}

func hasAll(ctx sqlite3.Context, args ...sqlite3.Value) {
	wanted, ok := parsedOnce(ctx, args, parseArray)
	if !ok || args[0].Type() == sqlite3.NULL {
		return
	}
	held, err := parseArray(args[0].Text())
	isMissing := func(item value.Value) bool {
		return !slices.ContainsFunc(held, func(other value.Value) bool { return sameJSON(item, other) })
	}
	ctx.ResultBool(err == nil && !slices.ContainsFunc(wanted, isMissing))
}

var errNotArray = errors.New("not a JSON array")

func parseArray(text string) (value.List, error) {
	parsed, err := value.Parse([]byte(text))
	if list, isList := parsed.(value.List); isList && err == nil {
		return list, nil
	}
	return nil, errNotArray
}

// sameJSON compares parsed JSON, numbers by their value and members in any order.
func sameJSON(a, b value.Value) bool {
	switch a := a.(type) {
	case value.Number:
		x, isNumber := value.AsDecimal(a)
		y, alsoNumber := value.AsDecimal(b)
		return isNumber && alsoNumber && x.Cmp(y) == 0
	case value.List:
		other, isList := b.(value.List)
		return isList && slices.EqualFunc(a, other, sameJSON)
	case value.Object:
		other, isObject := b.(value.Object)
		return isObject && len(a) == len(other) && !slices.ContainsFunc(a, func(member value.Member) bool {
			v, present := other.Lookup(member.Name)
			return !present || !sameJSON(member.Value, v)
		})
	default:
		return a == b
	}
}
