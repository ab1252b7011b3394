package postgres

import "github.com/tranquil/tranquil/internal/db"

// Tolerance leaves out arithmetic, which overflows, and substr, which refuses a negative length.
func (dialect) Tolerance() db.Tolerance {
	return db.Tolerance{
		Operators: []string{"=", "<>", "!=", "<", "<=", ">", ">=", "||"},
		Functions: []string{
			"btrim", "cardinality", "char_length", "coalesce", "count", "greatest", "least", "left", "length", "lower", "ltrim", "max", "min",
			"now", "nullif", "position", "right", "rtrim", "starts_with", "strpos", "trim", "upper",
		},
		LateAliases: true,
	}
}
