package mysql

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// A template is SQL with $1, $2 and so on for a function's arguments. An empty one says that the function cannot be built.

// fill puts arguments in a template. It is empty if the template or an argument is, if the result is too long, or if it would
// draw one random number twice.
func fill(template string, args ...db.SQL) db.SQL {
	const longest = 1 << 20
	var filled db.Builder
	used := make([]bool, len(args))
	for {
		before, after, found := strings.Cut(template, "$")
		if filled.Raw(before); !found {
			return filled.SQL()
		}
		template = strings.TrimLeft(after, "0123456789")
		number, err := strconv.Atoi(after[:len(after)-len(template)])
		if err != nil { // as in a JSON path
			filled.Raw("$")
			continue
		}
		arg := args[number-1]
		if arg.IsEmpty() || filled.Len() > longest || used[number-1] && strings.Contains(arg.Text, "RAND()") {
			return db.SQL{}
		}
		used[number-1] = true
		filled.Add(arg)
	}
}

// nest puts templates in the place of another's arguments.
func nest(template string, inner ...string) string {
	args := make([]db.SQL, len(inner))
	for i, text := range inner {
		args[i] = db.Raw(text)
	}
	return fill(template, args...).Text
}

// eachArgument fills a template with each of a call's arguments in turn.
func eachArgument(count int, template, separator string) string {
	all := make([]string, count)
	for i := range all {
		all[i] = nest(template, "$"+strconv.Itoa(i+1))
	}
	return strings.Join(all, separator)
}

// The server answers null, with a warning, where PostgreSQL fails. So a template tests for each such case and then overflows an
// integer, which is an error whose message quotes the sum. The number that was added says what went wrong.
const overflow = "9223372036854775807"

var (
	errUnreadable = datum.Errorf("A text cannot be cast to the type that the query asks for, or is not in the form that this database " +
		"reads. Test it first, as in CASE WHEN x ~ '^\\d+$' THEN x::int END.")
	errArgument = datum.Errorf("A function got a value that it does not take, such as a negative length or JSON of another kind.")
	errInexact  = datum.Errorf("This database cannot compute a function for one of its values as PostgreSQL does. " +
		"Move it to the outermost select list.")
	errLongKey = datum.Errorf("This database cannot sort by a text of more than %d characters. Use its start, as in left(x, 1000).",
		mostCharacters)
	errTiny = datum.Errorf("This database cannot compute so small a decimal, since it keeps only %d places. Cast it to float8.", maxScale)

	failures = []error{
		datum.ErrDivisionByZero, datum.ErrOutOfRange, datum.ErrTimeRange, builtin.ErrTooLarge, builtin.ErrDomain,
		errUnreadable, errArgument, errInexact, errPattern, errUntrimmed, errLongKey, errTiny, errLongResult,
	}
	failedSum = regexp.MustCompile(`in '\(?` + overflow + ` \+ (?:(\d+)\)?'$|\w+\('([0-9a-f]+))`)
)

func raise(failure error) string {
	return overflow + " + " + strconv.Itoa(slices.Index(failures, failure)+1)
}

// unless is a template that fails if a condition holds.
func unless(condition string, failure error, template string) string {
	return "CASE WHEN IF(" + condition + ", " + raise(failure) + ", 1) THEN " + template + " END"
}

// orFail is a template that fails if it gives null for arguments that are not.
func orFail(template string, arguments int, failure error) string {
	return "COALESCE(" + template + ", CASE WHEN IF(" + eachArgument(arguments, "ISNULL($1)", " OR ") + ", 0, " + raise(failure) +
		") THEN NULL END)"
}

func (queryDialect) Explain(err error) error {
	const severalRows, outOfRange = 1242, 1690
	server := serverError(err)
	found := failedSum.FindStringSubmatch(server.Message)
	switch {
	case server.Number == severalRows:
		return query.ErrSeveralRows
	case server.Number != outOfRange:
		return err
	case found == nil:
		return datum.ErrOutOfRange
	case found[2] != "":
		name, _ := hex.DecodeString(found[2]) // Load wrote it
		return datum.Errorf("The column %s holds a value that is not of its type, such as a zero date. Such a value counts as null in "+
			"a condition, so leave its rows out with IS NOT NULL, or select the column in a subquery.", name)
	}
	if number, _ := strconv.Atoi(found[1]); number >= 1 && number <= len(failures) {
		return failures[number-1]
	}
	return datum.ErrOutOfRange
}

// signatureOf names a function and its parameters' types, with one name for the types that are kept alike.
func signatureOf(f *builtin.Function) string {
	types := make([]string, len(f.Params))
	for i, param := range f.Params {
		types[i] = familyOf(param.Type)
	}
	return f.Name + "(" + strings.Join(types, ", ") + ")"
}

func familyOf(of datum.Type) string {
	switch {
	case of.IsInteger():
		return "int"
	case of.IsFloat():
		return "float"
	case of == datum.TypeTimestamptz:
		return "timestamp"
	case labelsOf(of) != nil:
		return "text"
	default:
		return string(of)
	}
}

// templates holds, by signature, the functions that do not depend on their constants.
var templates = func() map[string]string {
	all := map[string]string{}
	for _, topic := range []map[string]string{numberTemplates, textTemplates, timeTemplates, intervalTemplates, jsonTemplates} {
		for signatures, template := range topic {
			names, params, _ := strings.Cut(signatures, "(")
			for name := range strings.FieldsSeq(names) {
				all[name+"("+params] = template
			}
		}
	}
	return all
}()

// call is a call whose template is being chosen. It may gain arguments.
type call struct {
	*query.Call
	dialect dialect
	args    []db.SQL
}

// constant is nil for an argument that is null or is not a constant.
func (c *call) constant(i int) datum.Value {
	if constant, isConst := c.Args[i].(*query.Const); isConst {
		return constant.Value
	}
	return nil
}

// text is a constant argument's text. It is empty for any other argument.
func (c *call) text(i int) string {
	text, _ := c.constant(i).(datum.Text)
	return string(text)
}

// with adds an argument, and gives its place in a template.
func (c *call) with(arg db.SQL) string {
	c.args = append(c.args, arg)
	return "$" + strconv.Itoa(len(c.args))
}

func (q queryDialect) Call(e *query.Call, args []db.SQL) db.SQL {
	c := &call{Call: e, dialect: q.of, args: q.eachExact(args, e.Args)}
	for i, arg := range e.Args {
		if arg.Type() == datum.TypeInteger && c.constant(i) == nil { // it may be unsigned
			c.args[i] = cast(args[i], datum.TypeInteger)
		}
	}
	template := templates[signatureOf(e.Func)]
	for _, choose := range []func(*call) string{
		(*call).castTemplate, (*call).numberTemplate, (*call).textTemplate, (*call).timeTemplate, (*call).formatTemplate,
		(*call).jsonTemplate, (*call).arrayTemplate,
	} {
		if template == "" {
			template = choose(c)
		}
	}
	if tiny := underflows[signatureOf(e.Func)]; tiny != "" && !query.Any(e, query.IsRandom) { // which cannot be written twice
		template = unless(tiny+" <= -1075", datum.ErrOutOfRange, template)
	}
	if e.Func.IsOperator() || e.Func.Name == "abs" {
		template = inRangeOf(e.Type(), template, e.Func.Is(builtin.Safe))
	}
	return q.exact(fill(c.uncut(template), c.args...), e.Type())
}
