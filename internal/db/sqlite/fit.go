package sqlite

import (
	"errors"
	"math"
	"regexp"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// keepsText matches the declared types whose affinity leaves the text of a number as it is.
var keepsText = regexp.MustCompile(`(?i)CHAR|CLOB|TEXT|BLOB`)

var errRounded = errors.New("has more digits than the database can keep; 15 significant digits always fit")

// Misfit finds the exact numbers that a column would round, which SQLite does without a word.
func (dialect) Misfit(v value.Value, column *db.Column) error {
	if document, isJSON := v.(value.JSON); isJSON && len(document) > 0 && (document[0] == '-' || '0' <= document[0] && document[0] <= '9') {
		v = value.Number(document) // a JSON column has numeric affinity too
	}
	exact, isNumber := value.AsDecimal(v)
	kind := column.Type.Kind
	if !isNumber || kind != value.KindDecimal && kind != value.KindJSON || keepsText.MatchString(column.Declared) {
		return nil
	}
	held := stored(v)
	if _, isWhole := held.(value.Int); isWhole {
		return nil
	}
	if f, isFloat := held.(value.Float); isFloat && !math.IsInf(float64(f), 0) {
		if shown, err := value.ParseDecimal(value.String(fromFloat(float64(f), &column.Type))); err == nil && shown.Cmp(exact) == 0 {
			return nil
		}
	}
	return errRounded
}
