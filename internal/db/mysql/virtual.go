package mysql

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// canRaise reports whether a query can fail as it computes a virtual column. Dividing by zero, or a result that does not fit the
// column, only warns there. It is false only for what is known to be harmless.
func canRaise(table *db.Table, column *db.Column) bool {
	result := estimate(table, lex.Significant(column.Expression, lex.MySQL))
	return result.raises || column.Type.Kind == value.KindOpaque || column.Type.Kind == value.KindJSON && !result.isJSON
}

// outcome is what is known of an expression's values.
type outcome struct {
	// largest bounds their magnitude as numbers.
	largest                      float64
	isInteger, unsigned, negates bool
	isJSON, isConstant, raises   bool
}

var (
	anyNumber    = outcome{largest: math.Inf(1)}
	smallInteger = outcome{largest: 1 << 31, isInteger: true, negates: true}

	comparisons = strings.Fields("= <> != < <= > >= <=> is in like between and or not xor")
	// choosers give one of their arguments. The keywords among them may stand before a parenthesis.
	choosers = strings.Fields("coalesce if ifnull nullif greatest least case when then else div interval")
	counters = strings.Fields("char_length length year quarter month dayofmonth dayofweek weekday hour minute to_days")
	// converters includes the types that have a size in a CAST.
	converters  = strings.Fields("md5 sha sha2 crc32 hex unhex reverse cast char decimal datetime")
	jsonReaders = strings.Fields("json_extract json_unquote json_length json_type json_contains_path")
)

// estimate judges an expression as MySQL prints it, with each operator and its operands in parentheses of their own.
func estimate(table *db.Table, tokens []lex.Token) outcome {
	operands, has := operandsOf(table, tokens)
	result := merged(operands)
	switch {
	case has("json"), has("regexp"), has("member"):
		result.raises = true
	case has("interval"):
		result.largest = anyNumber.largest
	case has("+"), has("-"), has("*"), has("/"), has("div"), has("%"):
		result = computed(operands, has)
	case has("&"), has("|"), has("^"), has("~"), has("<<"), has(">>"):
		result.largest, result.raises = anyNumber.largest, result.raises || !result.isInteger
	case !has("case") && !has(",") && slices.ContainsFunc(comparisons, has):
		result = outcome{largest: 1, isInteger: true, raises: result.raises}
	}
	return result
}

// operandsOf judges the operands that stand outside any parentheses, and gives a test for the other tokens there.
func operandsOf(table *db.Table, tokens []lex.Token) (operands []outcome, has func(string) bool) {
	var others []lex.Token
	for i := 0; i < len(tokens); i++ {
		switch token := tokens[i]; {
		case token.Is("("):
			start, name := i+1, ""
			if i > 0 && tokens[i-1].Kind == lex.Word {
				name = strings.ToLower(tokens[i-1].Text)
			}
			for depth := 1; depth > 0 && i+1 < len(tokens); depth += nesting(tokens[i]) {
				i++
			}
			operands = append(operands, called(table, name, tokens[start:max(start, i)]))
		case token.Kind == lex.QuotedName && findColumn(table, token.Unquoted()) != nil:
			operands = append(operands, outcomeOf(findColumn(table, token.Unquoted())))
		case token.Kind == lex.Number, token.Kind == lex.String:
			number, err := strconv.ParseFloat(token.Text, 64)
			if err != nil {
				number = anyNumber.largest
			}
			operands = append(operands, outcome{largest: number, isInteger: strings.Trim(token.Text, "0123456789") == "", isConstant: true})
		default:
			others = append(others, token)
		}
	}
	return operands, func(text string) bool {
		return slices.ContainsFunc(others, func(t lex.Token) bool { return t.Is(text) })
	}
}

func outcomeOf(column *db.Column) outcome {
	result, declared := anyNumber, parseType(column.Declared)
	if bits := integerBits[declared.name]; bits > 0 {
		if result = (outcome{isInteger: true, unsigned: declared.unsigned, negates: !declared.unsigned}); result.negates {
			bits--
		}
		result.largest = math.Ldexp(1, bits)
	} else if declared.name == "decimal" {
		result.largest = math.Pow10(column.Precision - column.Type.Scale)
	}
	result.isJSON, result.raises = column.Type.Kind == value.KindJSON, column.FailsInScan
	return result
}

// called judges a call, or plain parentheses if the name is empty.
func called(table *db.Table, name string, arguments []lex.Token) outcome {
	inside, result := estimate(table, arguments), anyNumber
	switch {
	case name == "" || slices.Contains(choosers, name) || slices.Contains(comparisons, name):
		return inside
	case slices.Contains([]string{"abs", "round", "floor", "ceiling", "truncate"}, name):
		inside.largest *= 10 // it may round up
		inside.raises = inside.raises || inside.overflows()
		return inside
	case slices.Contains(counters, name):
		result = smallInteger
	case slices.Contains(jsonReaders, name): // text may be no JSON, and no path
		operands, _ := operandsOf(table, arguments)
		result.isJSON = name == "json_extract"
		result.raises = len(operands) == 0 || !operands[0].isJSON || !merged(operands[1:]).isConstant
	default:
		result.raises = !slices.Contains(harmlessFunctions, name) && !slices.Contains(converters, name)
	}
	result.raises = result.raises || inside.raises
	return result
}

// merged holds for a value that is any one of some others.
func merged(operands []outcome) outcome {
	all := outcome{isInteger: true, isJSON: true, isConstant: true}
	for _, o := range operands {
		all = outcome{
			largest: max(all.largest, o.largest), isInteger: all.isInteger && o.isInteger, unsigned: all.unsigned || o.unsigned,
			negates: all.negates || o.negates, isJSON: all.isJSON && o.isJSON, isConstant: all.isConstant && o.isConstant,
			raises: all.raises || o.raises,
		}
	}
	return all
}

// computed judges arithmetic, which fails if it leaves the range of its type.
func computed(operands []outcome, has func(string) bool) outcome {
	const finestScale = 1e30
	result := merged(operands)
	result.isJSON, result.negates = false, result.negates || has("-")
	switch {
	case has("*"):
		result.largest = 1
		for _, o := range operands {
			result.largest *= max(o.largest, 1)
		}
	case has("+"), has("-"):
		result.largest *= float64(len(operands))
	case !result.isInteger:
		result.largest *= finestScale
	case len(operands) > 0: // dividing by an integer makes nothing larger
		result.largest = operands[0].largest
	}
	result.isInteger = has("div") || result.isInteger && !has("/")
	result.raises = result.raises || result.overflows()
	return result
}

func (o outcome) overflows() bool {
	const longestDecimal = 1e65
	if o.isInteger {
		return o.largest >= 1<<63 || o.unsigned && o.negates
	}
	return o.largest >= longestDecimal
}
