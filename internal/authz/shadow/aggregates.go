package shadow

import (
	"regexp"
	"slices"
)

// aggregates see only rows that have passed their query's conditions. The window functions are among them.
var aggregates = []string{
	"array_agg", "avg", "bool_and", "bool_or", "count", "dense_rank", "every", "first_value", "group_concat", "json_agg",
	"json_group_array", "json_group_object", "jsonb_agg", "lag", "last_value", "lead", "rank", "row_number", "string_agg", "sum",
	"total", "json_arrayagg", "json_objectagg", "bit_and", "bit_or", "bit_xor", "std", "stddev", "stddev_pop", "stddev_samp", "var_pop",
	"var_samp", "variance",
}

// doubtfulAggregate matches the other names that may be an aggregate's. Some may be a scalar function's too, as min is with two arguments.
var doubtfulAggregate = regexp.MustCompile(
	`agg(_strict|_unique|_unique_strict)?$|^(any_value|corr|covar_.*|jsonb_group_.*|max|median|min|mode|percentile.*|regr_.*)$`)

// mayAggregate reports whether the word at i may call an aggregate.
func (s stream) mayAggregate(i int) bool {
	w := s.at(i)
	return w.isName() && s.at(i+1).is("(") && !s.at(i-1).is("into") &&
		(slices.Contains(aggregates, w.name) || doubtfulAggregate.MatchString(w.name))
}

// holdsAggregate reports whether the word at i, or the parentheses that it opens, call an aggregate or a window
// function outside any subquery.
func (s stream) holdsAggregate(i int) bool {
	if !s.at(i).is("(") {
		return s.at(i).is("over") && s.at(i-1).is(")") || s.mayAggregate(i)
	}
	if s.opensQuery(i) {
		return false
	}
	for j := range s.level(i + 1) {
		if s.holdsAggregate(j) {
			return true
		}
	}
	return false
}
