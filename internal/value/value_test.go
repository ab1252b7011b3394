package value_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/value"
)

func parse(t *testing.T, json string) value.Value {
	t.Helper()
	v, err := value.Parse([]byte(json))
	if err != nil {
		t.Fatalf("%s: %v", json, err)
	}
	return v
}

func TestParseKeepsNumbersAndOrder(t *testing.T) {
	const json = `{"z":9007199254740993,"a":[1.10,1e400,null,true,"<é>\n"],"m":{}}`
	if got := value.String(parse(t, json)); got != json {
		t.Errorf("got %s", got)
	}
}

func TestParseRefuses(t *testing.T) {
	for _, json := range []string{"", "{", `{"a":1,"a":2}`, "1 2", "[1,]", "NaN", "\"\xff\""} {
		if v, err := value.Parse([]byte(json)); err == nil {
			t.Errorf("%q parsed as %v", json, v)
		}
	}
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	parse(t, string(nested(value.MaxDepth)))
	if _, err := value.Parse(nested(value.MaxDepth + 1)); !errors.Is(err, value.ErrTooDeep) {
		t.Errorf("one level too deep: %v", err)
	}
}

func TestEncoding(t *testing.T) {
	got := value.String(value.List{
		value.Int(value.MaxSafeInteger), value.Int(value.MaxSafeInteger + 1), value.Int(math.MinInt64),
		value.Float(0.1), value.Float(1e21), value.Float(math.NaN()), value.Float(math.Inf(-1)), value.Bytes("hi"), value.Text("a\xffb"),
	})
	const want = `[9007199254740991,"9007199254740992","-9223372036854775808",0.1,1e+21,"NaN","-Infinity","aGk=","a` + "\uFFFD" + `b"]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestConvert(t *testing.T) {
	money := value.Type{Kind: value.KindDecimal, HasScale: true, Scale: 2}
	for _, test := range []struct {
		json string
		to   value.Type
		want string // JSON, or the start of the error
	}{
		{`2.0`, value.KindInt.Type(), `2`},
		{`"9007199254740993"`, value.KindInt.Type(), `"9007199254740993"`},
		{`1e2`, value.KindInt.Type(), `100`},
		{`2.5`, value.KindInt.Type(), `must be an integer`},
		{`9223372036854775808`, value.KindInt.Type(), `must be an integer`},
		{`true`, value.KindInt.Type(), `must be an integer`},
		{`19.9`, money, `"19.90"`},
		{`"-0.00"`, money, `"0.00"`},
		{`19.999`, money, `must have at most 2 decimal places`},
		{`1e999999999`, money, `must be a finite number`},
		{`"NaN"`, value.KindFloat.Type(), `must be a finite number`},
		{`1e400`, value.KindFloat.Type(), `must be a finite number`},
		{`94105`, value.KindText.Type(), `"94105"`},
		{`{"a":1}`, value.KindText.Type(), `must be a string`},
		{`"a\u0000"`, value.KindText.Type(), `must not contain`},
		{`"x"`, value.KindUUID.Type(), `must be a UUID`},
		{`"false"`, value.KindBool.Type(), `false`},
		{`[]`, value.KindBool.Type(), `must be true or false`},
		{`"2026-04-01 17:30:00+05:30"`, value.KindInstant.Type(), `"2026-04-01T12:00:00Z"`},
		{`"2026-02-30"`, value.KindDate.Type(), `must be a date`},
		{`"2026-04-01T12:00:00"`, value.KindDate.Type(), `must be a date`},
		{`"[1, \"2\"]"`, value.ListOf(value.KindInt.Type()), `[1,2]`},
		{`[1, "x"]`, value.ListOf(value.KindInt.Type()), `item 1 must be an integer`},
	} {
		v, err := value.Convert(parse(t, test.json), test.to)
		got := string(value.AppendJSON(nil, v))
		if err != nil {
			got = err.Error()[:min(len(test.want), len(err.Error()))]
		}
		if got != test.want {
			t.Errorf("%s as %s: got %s (%v), want %s", test.json, test.to.Kind, got, err, test.want)
		}
	}
}

func TestFloatMeetsDecimalAtFifteenDigits(t *testing.T) {
	tenth, fifth := 0.1, 0.2
	if d, _ := value.AsDecimal(value.Float(tenth + fifth)); d.String() != "0.3" {
		t.Errorf("got %s", d)
	}
}
