package mysql

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Without cannot use JSON_REMOVE alone, which takes no wildcard. MySQL walks the document in a recursive query. On MariaDB such a
// query cannot see the outer row, but its regular expressions can recurse, so there the document's text is edited.
func (d dialect) Without(expression db.SQL, _ *db.Column, names []string, paths [][]string) db.SQL {
	switch {
	case len(names) == 0 && len(paths) == 0:
		return expression
	case d.mariaDB:
		return withoutByPatterns(expression, names, paths)
	}
	trails := make(value.List, len(paths))
	for i, path := range paths {
		trails[i] = value.Texts(path)
	}
	return db.Format(withoutByWalk, expression, bindJSON(value.Texts(names)), bindJSON(trails), expression)
}

// withoutByWalk lists the hidden members, and removes them one after another. A node's trail is the member names that lead to it.
const withoutByWalk = `(WITH RECURSIVE tranquil_walk(path, trail, node, hidden) AS (
	SELECT CAST('$' AS CHAR(65536)), JSON_ARRAY(), CAST(? AS JSON), 0
	UNION ALL
	SELECT CONCAT(w.path, IF(JSON_TYPE(w.node) = 'ARRAY', CONCAT('[', c.n - 1, ']'), CONCAT('.', c.item))),
		IF(JSON_TYPE(w.node) = 'ARRAY', w.trail, JSON_ARRAY_APPEND(w.trail, '$', c.item)),
		IF(JSON_TYPE(w.node) = 'ARRAY', c.item, JSON_EXTRACT(w.node, CONCAT('$.', c.item))),
		JSON_TYPE(w.node) = 'OBJECT' AND (c.item MEMBER OF (?) OR JSON_ARRAY_APPEND(w.trail, '$', c.item) MEMBER OF (?))
	FROM tranquil_walk w, JSON_TABLE(IF(JSON_TYPE(w.node) = 'ARRAY', w.node, JSON_KEYS(w.node)), '$[*]'
		COLUMNS (n FOR ORDINALITY, item JSON PATH '$')) c
	WHERE NOT w.hidden),
tranquil_cut(n, paths, document) AS (
	SELECT 0, (SELECT JSON_ARRAYAGG(path) FROM tranquil_walk WHERE hidden), CAST(? AS JSON)
	UNION ALL
	SELECT n + 1, paths, JSON_REMOVE(document, JSON_UNQUOTE(JSON_EXTRACT(paths, CONCAT('$[', n, ']'))))
	FROM tranquil_cut WHERE n < JSON_LENGTH(paths))
SELECT document FROM tranquil_cut WHERE n = COALESCE(JSON_LENGTH(paths), 0))`

// The pieces of the patterns, which work on compact JSON. Control characters cannot occur in that, so two of them mark the
// members that a path enters and those that it passes by.
const (
	jsonString = `"(?:[^"\\]++|\\.)*+"`
	jsonValue  = `(?&value)`
	jsonMember = jsonString + `:` + jsonValue
	defineJSON = `(?(DEFINE)(?<value>` + jsonString + `|[\[{](?:[^"\[\]{}]++|(?&value))*+[\]}]|[^"\[\]{},]++))`
	skip       = `(*SKIP)(*FAIL)|`
	entered    = "\x01"
	passed     = "\x02"
	// unmarked passes over the members that are marked, and so leaves those at the next level of a path.
	unmarked = `(?:\x01` + jsonString + `:|\x02` + jsonMember + `)` + skip
)

func withoutByPatterns(document db.SQL, names []string, paths [][]string) db.SQL {
	text := db.Format("JSON_COMPACT(?)", document)
	// replace passes over each string at which the pattern does not match, so that it never starts inside one. The server stops
	// quietly when a pattern reaches a limit, so the text gets a last character that only a whole pass removes. If that stays,
	// the text is not JSON.
	replace := func(pattern, with string) {
		text = db.Format("REGEXP_REPLACE(CONCAT(?, '\x03'), ?, ?)", text,
			bindText(pattern+"|"+jsonString+skip+`\x03\z`+defineJSON), bindText(with))
	}
	if len(names) > 0 {
		replace(keyPattern(names...)+jsonValue+",?", "")
	}
	for _, path := range paths {
		last := len(path) - 1
		for _, name := range path[:last] {
			replace(unmarked+"(?!"+keyPattern(name)+")("+jsonMember+")|"+jsonMember+skip+"(*FAIL)", passed+`\1`)
			replace(unmarked+"("+jsonMember+")", entered+`\1`)
		}
		replace(unmarked+keyPattern(path[last])+jsonValue+",?|"+jsonMember+skip+"(*FAIL)", "")
		replace(`[\x01\x02]`, "")
	}
	replace(`,(?=})`, "")
	return db.Format("JSON_COMPACT(COALESCE(JSON_COMPACT(?), CASE WHEN IF(ISNULL(?), 0, "+raise(errUntrimmed)+") THEN NULL END))",
		text, document)
}

// keyPattern matches one of some member names with its colon, however its characters are escaped.
func keyPattern(names ...string) string {
	const escaped, letters = "\"\\/\b\f\n\r\t", `"\/bfnrt`
	spellings := make([]string, len(names))
	for i, name := range names {
		for _, r := range name {
			spellings[i] += "(?:(?i:"
			for _, unit := range utf16.Encode([]rune{r}) {
				spellings[i] += fmt.Sprintf(`\\u%04x`, unit)
			}
			spellings[i] += ")"
			if at := strings.IndexRune(escaped, r); at >= 0 {
				spellings[i] += fmt.Sprintf(`|\\\x{%X}`, letters[at])
			}
			if r != '"' && r != '\\' {
				spellings[i] += fmt.Sprintf(`|\x{%X}`, r)
			}
			spellings[i] += ")"
		}
	}
	return `"(?:` + strings.Join(spellings, "|") + `)":`
}
