package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// jsonKind tells a document's kind by its first character.
const jsonKind = "LEFT(CAST(JSON_EXTRACT($1, '$') AS CHAR), 1)"

var jsonTemplates = map[string]string{
	"jsonb_typeof(jsonb)": "CAST(ELT(LOCATE(" + jsonKind + `, '{["tfn') + 1, ` +
		"'number', 'object', 'array', 'string', 'boolean', 'boolean', 'null') AS CHAR)",
	"jsonb_array_length(jsonb)": unless(jsonKind+" <> '['", errArgument, "JSON_LENGTH($1)"),
}

// textOfJSON is what ->> makes of a member. MariaDB keeps an object or an array as it was written, and not as PostgreSQL would.
func (d dialect) textOfJSON() string {
	inexact := "$1 REGEXP '\\A-?[0-9.]+[eE]'"
	if d.mariaDB {
		inexact += " OR LEFT($1, 1) IN ('{', '[')"
	}
	return unless(inexact, errInexact, `CAST(IF(LEFT($1, 1) = '"', JSON_UNQUOTE($1), NULLIF($1, 'null')) AS CHAR)`)
}

func (c *call) jsonTemplate() string {
	if built := c.jsonBuilder(); built != "" || len(c.Args) == 0 || c.Args[0].Type() != datum.TypeJSON || !isStoredJSON(c.Args[0]) {
		return built
	}
	var member string
	switch signature := signatureOf(c.Func); strings.Replace(signature, ">>", ">", 1) {
	case "->(jsonb, text)":
		member = c.atPath(c.constant(1))
	case "#>(jsonb, text[])":
		if steps, isConst := c.constant(1).(datum.Array); isConst {
			member = c.atPath(steps...)
		}
	case "->(jsonb, int)":
		if index, isConst := c.constant(1).(datum.Int); isConst {
			// Both take a scalar for an array of itself, but only the server takes an object for one.
			member = nest("IF($1 = '{', NULL, $2)", jsonKind, atIndex(int(index)))
		}
	case "?(jsonb, text)":
		if found := c.atPath(c.constant(1)); found != "" {
			// A search also looks deeper than an array's own items, so the paths that it finds must be tested.
			sought := c.with(bindText(strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(c.text(1))))
			paths := "COALESCE(CAST(JSON_SEARCH($1, 'all', " + sought + ", '!') AS CHAR), '')"
			member = "CASE WHEN " + jsonKind + " = '{' THEN " + found + " IS NOT NULL WHEN $1 IS NOT NULL THEN " + paths +
				` REGEXP '"[$](\[[0-9]+\])?"' END`
		}
	}
	if member != "" && c.Type() == datum.TypeText {
		return nest(c.dialect.textOfJSON(), member)
	}
	return member
}

// isStoredJSON reports whether a document is a stored one or a part of it. MySQL reads the decimals in any other as floats.
func isStoredJSON(e query.Expr) bool {
	switch e := e.(type) {
	case *query.Const:
		return true
	case *query.Call:
		return e.Func.IsOperator() && isStoredJSON(e.Args[0])
	case *query.Form:
		return !slices.ContainsFunc(e.Args, func(arg query.Expr) bool { return arg.Type() == datum.TypeJSON && !isStoredJSON(arg) })
	case *query.Column:
		of := e.Source.Of
		if common, isCommon := of.(*query.CommonTable); isCommon {
			of = common.Query
		}
		switch of := of.(type) {
		case *query.Scan:
			return true
		case *query.Select:
			return isStoredJSON(of.Outputs[e.Index])
		case *query.Call:
			return of.Func.Name != "unnest" && isStoredJSON(of.Args[0])
		}
	}
	return false
}

// jsonBuilder writes a document's text itself, since the server's functions would turn its decimals to floats.
func (c *call) jsonBuilder() string {
	var parts []string
	switch c.Func.Name {
	case "to_jsonb":
		return c.toJSON()
	case "jsonb_build_array":
		parts = []string{"'['", "CONCAT_WS(',', " + eachArgument(len(c.Args), "COALESCE($1, 'null')", ", ") + ")", "']'"}
	case "jsonb_build_object":
		for i := 0; i < len(c.Args); i += 2 {
			if c.constant(i) == nil {
				return ""
			}
			parts = append(parts, nest("CONCAT("+quoted+", ':', COALESCE($2, 'null'))", "$"+strconv.Itoa(i+1), "$"+strconv.Itoa(i+2)))
		}
		parts = []string{"'{'", "CONCAT_WS(',', " + strings.Join(parts, ", ") + ")", "'}'"}
	}
	if parts == nil || len(c.Args) == 0 {
		return ""
	}
	return withLength(totalLength(len(c.Args)), "CAST(CONCAT("+strings.Join(parts, ", ")+") AS CHAR)")
}

const quoted = "CAST(JSON_QUOTE($1) AS CHAR)"

func (c *call) toJSON() string {
	of := c.Args[0].Type()
	text := casts[[2]string{familyOf(of), "text"}]
	switch {
	case familyOf(of) == "text":
		return withLength("CHAR_LENGTH($1)", quoted)
	case of.IsInteger(), of == datum.TypeBoolean:
		return text
	case of == datum.TypeNumeric:
		if places, isFixed := scaleOf(c.Args[0]); isFixed {
			return "CAST(" + withScale("$1", places) + " AS CHAR)"
		}
		return "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM CAST(CAST($1 AS " + widestDecimal + ") AS CHAR)))"
	case of.IsArray() && familyOf(of.Item()) == "text":
		return withLength("CHAR_LENGTH($1)", arrayAsJSON)
	case of.IsArray() && of.Item().IsInteger():
		return withLength("CHAR_LENGTH($1)", "REPLACE("+arrayAsJSON+", '\"', '')")
	case of == datum.TypeDouble:
		return "CAST($1 AS CHAR)"
	case of == datum.TypeTimestamptz:
		return nest(quoted, "CONCAT(REPLACE("+text+", ' ', 'T'), '+00:00')")
	case of.IsMoment(), of == datum.TypeTime, of == datum.TypeUUID:
		return nest(quoted, "REPLACE("+text+", ' ', 'T')")
	default:
		return ""
	}
}

// atPath follows constant steps. One that is a number means an item of an array, or a member of an object.
func (c *call) atPath(steps ...datum.Value) string {
	document := "$1"
	for _, step := range steps {
		name, isText := step.(datum.Text)
		isSpecial := func(r rune) bool { return r < ' ' || strings.ContainsRune(`"\*`, r) }
		if !isText || name == "" || strings.ContainsFunc(string(name), isSpecial) {
			return ""
		}
		member := "CAST(JSON_EXTRACT($1, $2) AS CHAR)"
		if index, err := strconv.Atoi(string(name)); err == nil && c.Func.Name[0] == '#' {
			member = nest("IF($1 = '[', $2, $3)", jsonKind, atIndex(index), member)
		}
		document = nest(member, document, c.with(bindText(`$."`+string(name)+`"`)))
	}
	return document
}

func atIndex(index int) string {
	if index < 0 || index > 1<<20 {
		return ""
	}
	return "CAST(JSON_EXTRACT($1, '$[" + strconv.Itoa(index) + "]') AS CHAR)"
}

const (
	// jsonItems is a table of the items of the array $1, and jsonItem is the item in a row of such a table.
	jsonItems = "JSON_TABLE($1, '$[*]' COLUMNS (c1 JSON PATH '$', c2 FOR ORDINALITY))"
	jsonItem  = "CAST(IF(ISNULL($1.c2), NULL, COALESCE(CAST($1.c1 AS CHAR), 'null')) AS CHAR)"
)
