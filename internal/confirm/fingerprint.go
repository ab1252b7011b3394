package confirm

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// fingerprint tells whether two runs of a call made the same change. They may differ in two ways only: in the ids that each
// generated, and in times that have moved with the clock.
type fingerprint struct {
	// At is the run's time, in Unix milliseconds.
	At int64 `json:"at"`
	// Exact is a digest of all that must be equal, and Loose holds the values that may differ in those ways.
	Exact []byte  `json:"exact"`
	Loose []loose `json:"loose"`
}

type loose struct {
	Digest []byte `json:"d"`
	// Time is set for a time, in Unix milliseconds.
	Time int64 `json:"t,omitempty"`
	// Form is set for a value that holds generated ids, and is a digest of the rest of it.
	Form []byte `json:"f,omitempty"`
}

func (f *fingerprint) add(parts ...string) {
	sum := sha256.Sum256(fmt.Appendf(f.Exact, "%q", parts))
	f.Exact = sum[:]
}

// idLike finds what may be an id in a text, such as "Refund R-7".
var idLike = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:alnum:]]+`)

// madeIDs holds the ids that a run has generated, each with the tables that it is known to be of. The next run will make others.
type madeIDs map[string][]db.TableName

func (made madeIDs) isOf(table db.TableName, id value.Value) bool {
	return slices.Contains(made[value.String(id)], table)
}

// formOf blanks out the ids in a value.
func (made madeIDs) formOf(v value.Value) string {
	blank := func(text string) string {
		if made[text] != nil {
			return "\x00"
		}
		return text
	}
	form := blank(value.String(v))
	if _, isText := v.(value.Text); isText && len(made) > 0 {
		form = idLike.ReplaceAllStringFunc(form, blank)
	}
	return form
}

func (f *fingerprint) addLoose(v value.Value, made madeIDs) {
	entry := loose{Digest: digestOf(jsonOf(v)), Time: f.timeIn(v)}
	if form := made.formOf(v); form != value.String(v) {
		entry.Form = digestOf(form)
	}
	f.Loose = append(f.Loose, entry)
}

func (f *fingerprint) addTime(at int64) {
	f.Loose = append(f.Loose, loose{Digest: digestOf(strconv.FormatInt(at, 10)), Time: at})
}

// timeIn gives a value as Unix milliseconds, or 0 if it is no time. A number is one if it is within a month of now, in seconds or
// milliseconds.
func (f *fingerprint) timeIn(v value.Value) int64 {
	const month = 31 * 24 * 60 * 60 * 1000
	text := value.String(v)
	if at, isTime := value.ParseTime(text); isTime && at.Kind != value.KindDate {
		return at.At.UnixMilli()
	}
	number, _ := strconv.ParseFloat(text, 64)
	for _, ms := range []float64{number, number * 1000} {
		if math.Abs(ms-float64(f.At)) < month {
			return int64(ms)
		}
	}
	return 0
}

func digestOf(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:16]
}

func (f *fingerprint) encode() string {
	encoded, _ := json.Marshal(f) // its fields always encode
	return string(encoded)
}

// matches compares a run with the earlier one that the user was asked about.
func (f *fingerprint) matches(encoded string) bool {
	const rounding = 2000 // a column may keep whole seconds only
	var asked fingerprint
	if json.Unmarshal([]byte(encoded), &asked) != nil || !slices.Equal(asked.Exact, f.Exact) {
		return false
	}
	return slices.EqualFunc(asked.Loose, f.Loose, func(was, is loose) bool {
		drift := (is.Time - was.Time) - (f.At - asked.At)
		followsClock := was.Time != 0 && is.Time != 0 && -rounding <= drift && drift <= rounding
		return slices.Equal(was.Digest, is.Digest) || was.Form != nil && slices.Equal(was.Form, is.Form) || followsClock
	})
}
