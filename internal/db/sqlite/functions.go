package sqlite

import (
	"encoding/base64"
	"errors"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
)

// registerFunctions adds the SQL functions that the dialect and the rewriter call. They return null instead of failing
// on a row, since an error could reveal a hidden row. The exceptions are tranquil_affordable, tranquil_number and those that check
// a written value.
func (c *conn) registerFunctions() error {
	const flags = sqlite3.DETERMINISTIC | sqlite3.DIRECTONLY // so that no stored view or index can depend on them
	raw := c.raw
	return errors.Join(
		raw.CreateFunction("tranquil_truth", 1, flags, truth),
		raw.CreateFunction("tranquil_instant", -1, flags, c.instant),
		raw.CreateFunction("tranquil_recency", -1, flags, c.recency),
		raw.CreateFunction("tranquil_within", -1, flags, c.within),
		raw.CreateFunction("tranquil_uuid", 2, flags, uuidInForm),
		raw.CreateFunction("tranquil_moment", -1, flags, c.moment),
		raw.CreateFunction("tranquil_time_text", -1, flags, c.timeText),
		raw.CreateFunction("tranquil_truth_edge", 2, flags, c.boundFunction(storage.BoolBound)),
		raw.CreateFunction("tranquil_earliest", -1, flags, c.boundFunction(storage.LowerTimeBound)),
		raw.CreateFunction("tranquil_latest", -1, flags, c.boundFunction(storage.UpperTimeBound)),
		raw.CreateFunction("tranquil_just_after", -1, flags, c.innerBound(2*time.Second)),
		raw.CreateFunction("tranquil_just_before", -1, flags, c.innerBound(-time.Second)),
		raw.CreateFunction("tranquil_store", 3, sqlite3.DIRECTONLY, c.store),
		raw.CreateFunction("tranquil_whole", 1, sqlite3.DIRECTONLY, c.whole),
		raw.CreateFunction("tranquil_erasable", 2, sqlite3.DIRECTONLY, c.erasable),
		raw.CreateFunction(insertedFunction, 2, sqlite3.DIRECTONLY, c.insertedValue),
		raw.CreateFunction("tranquil_round", 2, flags, round),
		raw.CreateFunction("tranquil_calculate", 3, flags, calculate),
		raw.CreateFunction("tranquil_apply", 2, flags, apply),
		raw.CreateFunction("tranquil_exact", -1, flags, exactly),
		raw.CreateFunction("tranquil_shown", -1, flags, asShown),
		raw.CreateFunction("tranquil_rank", 1, flags, rank),
		raw.CreateFunction("tranquil_sorting_rank", 1, flags, sortingRank),
		raw.CreateFunction("tranquil_unrank", 1, flags, unrank),
		raw.CreateFunction("tranquil_number", 2, flags, c.asNumber),
		raw.CreateFunction("tranquil_base64", 1, flags, toBase64),
		raw.CreateFunction("tranquil_unbase64", 1, flags, unbase64),
		raw.CreateFunction("tranquil_matches", 2, flags, matches),
		raw.CreateFunction("tranquil_like", 3, flags, wildcardTest(fromLike)),
		raw.CreateFunction("tranquil_glob", 3, flags, wildcardTest(fromGlob)),
		raw.CreateFunction("tranquil_affordable", 2, flags, c.checkPatternCost),
		raw.CreateFunction("regexp", 2, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS, regexpTest(0)),
		raw.CreateFunction("regexp_like", 2, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS, regexpTest(1)),
		raw.CreateFunction("tranquil_has_all", 2, flags, hasAll),
		raw.CreateFunction("tranquil_member", 3, flags, member),
		raw.CreateFunction("tranquil_period", -1, flags, c.periodStart),
		raw.CreateFunction("tranquil_without", 2, flags, without),
		raw.CreateWindowFunction("tranquil_sum", -1, flags, func() sqlite3.AggregateFunction { return &sum{} }),
		raw.CreateWindowFunction("tranquil_average", -1, flags, func() sqlite3.AggregateFunction { return &average{} }),
	)
}

// parsedOnce parses a function's argument, and caches the result for the rest of the statement's run.
func parsedOnce[T any](ctx sqlite3.Context, args []sqlite3.Value, index int, parse func(string) (T, error)) (T, error) {
	if parsed, found := ctx.GetAuxData(index).(T); found {
		return parsed, nil
	}
	parsed, err := parse(args[index].Text())
	if err == nil {
		ctx.SetAuxData(index, parsed)
	}
	return parsed, err
}

func toBase64(ctx sqlite3.Context, args ...sqlite3.Value) {
	if args[0].Type() != sqlite3.NULL {
		ctx.ResultText(base64.StdEncoding.EncodeToString(args[0].RawBlob()))
	}
}

func unbase64(ctx sqlite3.Context, args ...sqlite3.Value) {
	if data, err := base64.StdEncoding.DecodeString(args[0].Text()); err == nil && args[0].Type() == sqlite3.TEXT {
		ctx.ResultBlob(data)
	}
}
