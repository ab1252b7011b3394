package postgres

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Tolerance leaves out arithmetic, which overflows, and substr, which refuses a negative length.
func (dialect) Tolerance() db.Tolerance {
	return db.Tolerance{
		Operators: []string{"=", "<>", "!=", "<", "<=", ">", ">=", "||"},
		Functions: []string{
			"btrim", "cardinality", "char_length", "coalesce", "count", "greatest", "least",
			"left", "length", "lower", "ltrim", "max", "min",
			"now", "nullif", "position", "right", "rtrim", "starts_with", "strpos", "trim", "upper",
		},
		LateAliases: true, InnerOrder: true, Hazards: hazards, TextQueries: textQueries,
		StaleEqualities: true, // before version 18
		// Only a parallel plan sorts before it joins. This function is parallel-unsafe, so the planner rules such a plan
		// out, and then simplifies the call away.
		LateSorting: db.Raw("(true OR pg_catalog.pg_current_xact_id_if_assigned() IS NULL)"),
	}
}

// float4Digits is the most digits, on either side of the point, that always convert to a real.
const float4Digits = 37

// hazards lists the implicit casts in pg_cast that can fail, and the concatenation of arrays with different dimensions.
var hazards = []db.Hazard{
	{
		Affects: func(c *db.Column) bool {
			return strings.HasPrefix(c.Declared, "numeric") && (c.Precision == 0 || max(c.Precision, c.Type.Scale) > float4Digits)
		},
		Partners:     []value.Kind{value.KindFloat},
		PartnerWords: []string{"float", "float4", "float8", "real", "double"},
	},
	{ // dates have a wider range than timestamps, and only comparisons handle that
		Affects:      declared("date"),
		Partners:     []value.Kind{value.KindTimestamp, value.KindInstant},
		PartnerWords: []string{"timestamp", "timestamptz", "now", "current_timestamp", "localtimestamp"},
		Words:        []string{"coalesce", "greatest", "least", "case", "union", "intersect", "except", "values", "using", "natural"},
	},
	{Affects: declared("bigint", "text"), PartnerWords: []string{"oid", "regclass"}},
	{Affects: declared("macaddr8"), PartnerWords: []string{"macaddr"}},
	{Affects: func(c *db.Column) bool { return c.Type.Kind == value.KindList }, Words: []string{"||"}},
}

func declared(types ...string) func(*db.Column) bool {
	return func(c *db.Column) bool { return slices.Contains(types, c.Declared) }
}
