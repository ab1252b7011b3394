package input_test

import (
	"math"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

func TestEncodeGivesWhatItsSchemaAccepts(t *testing.T) {
	timestamp, _ := value.ParseTime("2026-04-01T12:00:00")
	for _, c := range []struct {
		decl   string
		stored value.Value
		want   string
	}{
		{``, value.Text("94105"), `"94105"`},
		{``, value.Int(7), `"7"`},
		{``, nil, `null`},
		{`enum: [x]`, nil, `null`},
		{`required: true, nullable: true`, nil, `null`},
		{`default: none`, nil, `"none"`},
		{`type: integer`, value.Int(1 << 53), `"9007199254740992"`},
		{`type: integer`, value.Float(3), `3`},
		{`type: integer, enum: [9007199254740993]`, value.Int(1<<53 + 1), `"9007199254740993"`},
		{`type: int64`, value.Int(7), `"7"`},
		{`type: int64, enum: [7]`, value.Int(7), `"7"`},
		{`type: number`, value.Float(math.NaN()), `"NaN"`},
		{`type: number`, value.Float(math.Inf(-1)), `"-Infinity"`},
		{`type: decimal, scale: 2`, value.Float(19.899999999999999), `"19.90"`},
		{`type: decimal, scale: 2`, value.Float(0.1 + 1.0/3), `"0.43"`},
		{`type: decimal, scale: 2`, value.Int(50), `"50.00"`},
		{`type: decimal, enum: [1.5]`, value.Text("1.50"), `"1.5"`},
		{`type: decimal`, value.Text("NaN"), `"NaN"`},
		{`type: boolean`, value.Int(1), `true`},
		{`type: date`, value.Text("2026-04-01 00:00:00"), `"2026-04-01"`},
		{`type: datetime`, timestamp, `"2026-04-01T12:00:00"`},
		{`type: datetime`, value.Text("2026-04-01 12:00:00"), `"2026-04-01T12:00:00"`},
		{`type: datetime`, value.Instant(timestamp.At), `"2026-04-01T12:00:00Z"`},
		{`type: datetime, enum: ["2026-04-01T12:00:00Z"]`, timestamp, `"2026-04-01T12:00:00Z"`},
		{`type: bytes`, value.Bytes{0, 1}, `"AAE="`},
		{`type: json`, value.JSON(`{"n":123456789012345678901}`), `{"n":123456789012345678901}`},
		{`type: json`, value.JSON(`"[1]"`), `"[1]"`},
		{`type: array, items: {type: object, fields: {b: {type: boolean}, a: {type: int64}}}`,
			value.Text(`[{"a":1,"secret":2,"b":0},null]`), `[{"b":false,"a":"1"},null]`},
		{payment, value.JSON(`{"iban":"x","number":"secret","kind":"bank"}`), `{"kind":"bank","iban":"x"}`},
		{payment, nil, `null`},
	} {
		fields := mustCompile(t, "absent: {}, a: {"+c.decl+"}")
		encoded, err := fields.Encode(value.Object{{Name: "undeclared", Value: value.Int(1)}, {Name: "a", Value: c.stored}})
		if got := value.String(encoded); err != nil || got != `{"a":`+c.want+`}` {
			t.Errorf("{%s} of %v: got %s, %v; want %s", c.decl, c.stored, got, err, c.want)
		} else if err := validate(t, fields.OutputSchema(), encoded); err != nil {
			t.Errorf("{%s}: %v", c.decl, err)
		}
	}
}

func TestEncodeNamesTheMemberAndNeverItsValue(t *testing.T) {
	for _, c := range []struct{ decl, result, want string }{
		{`required: true`, `{}`, "result.a is missing"},
		{`required: true`, `{"a":null}`, "result.a must not be null"},
		{`type: integer`, `{"a":"SECRET"}`, "result.a must be an integer"},
		{`type: datetime`, `{"a":"SECRET"}`, "result.a must be a date"},
		{`enum: [x]`, `{"a":"SECRET"}`, "result.a must be one of x"},
		{`type: array, items: {type: object, fields: {n: {type: decimal}}}`, `{"a":[{"n":"SECRET"}]}`, "result.a[0].n must be"},
		{payment, `{"a":{"kind":"SECRET"}}`, "result.a.kind must be one of"},
		{``, `["SECRET"]`, "result must be an object"},
		{``, `{"SECRET":1,"SECRET":2}`, "result must be plain JSON"},
	} {
		_, err := mustCompile(t, "a: {"+c.decl+"}").Encode(value.JSON(c.result))
		if !fault.Is(err, fault.Internal) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("{%s} of %s: got %v, want %q", c.decl, c.result, err, c.want)
		}
	}
}

func TestOutputSchemaRefusesOtherResults(t *testing.T) {
	schema := mustCompile(t, `n: {type: integer, required: true}, pay: {`+payment+`}`).OutputSchema()
	for _, result := range []string{`{}`, `{"n":null}`, `{"n":"x"}`, `{"n":1,"pay":{"kind":"card"}}`} {
		if validate(t, schema, parse(t, result)) == nil {
			t.Errorf("%s passes", result)
		}
	}
}
