package sqlite

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

func TestDeclaredTypeDecidesUnlessTheValueDoesNotFit(t *testing.T) {
	cases := []struct{ declared, stored, want string }{
		{"NVARCHAR(40)", "94105", `"94105"`},
		{"TEXT", "x'00ff'", `"AP8="`},
		{"TEXT", "CAST(x'61ff' AS TEXT)", "\"a\uFFFD\""},
		{"INTEGER", "'n/a'", `"n/a"`},
		{"UNSIGNED BIG INT", "1.5", `1.5`},
		{"decimal( 10 , 2 )", "0.1 + 0.2", `"0.30"`},
		{"NUMERIC", "0.1 + 0.2", `"0.3"`},
		{"NUMERIC(10,2)", "'n/a'", `"n/a"`},
		{"NUMERIC(10,2)", "9e999", `"Infinity"`},
		{"DECIMAL TEXT(30,2)", "'12345678901234567890.1'", `"12345678901234567890.10"`},
		{"BOOLEAN", "2", `2`},
		{"BOOLEAN", "'maybe'", `"maybe"`},
		{"BOOLEAN", "-1", `true`},
		{"BOOLEAN", "'t'", `true`},
		{"BOOL", "'False'", `false`},
		{"DATE", "1775001600000", `"2026-04-01"`},
		{"DATE", "'2026-04-01 00:00:00'", `"2026-04-01"`},
		{"DATE", "'2026-04-01 09:30:00'", `"2026-04-01T09:30:00Z"`},
		{"DATETIME", "'2026-04-01'", `"2026-04-01T00:00:00"`},
		{"DATETIME", "'2026-04-01 12:00:00.000'", `"2026-04-01T12:00:00"`},
		{"DATETIME", "'2026-04-01T12:00:10.120Z'", `"2026-04-01T12:00:10.12"`},
		{"DATETIME", "'2026-02-29 12:00:00'", `"2026-02-29 12:00:00"`},
		{"DATETIME", "'2028-02-29 12:00:00'", `"2028-02-29T12:00:00"`},
		{"DATETIME", "'2026-04-01 24:00:00'", `"2026-04-01 24:00:00"`},
		{"DATETIME", "1775044800", `"2026-04-01T12:00:00"`},
		{"DATETIME", "1775044800.25", `"2026-04-01T12:00:00.25"`},
		{"DATETIME", "1775044800123", `"2026-04-01T12:00:00.123"`},
		{"DATETIME", "1775044800123456", `"2026-04-01T12:00:00.123456"`},
		{"DATETIME", "1775044800123456789", `"2026-04-01T12:00:00.123456789"`},
		{"DATETIME", "31536000000", `"1971-01-01T00:00:00"`},
		{"DATETIME", "-315619200000", `"1960-01-01T00:00:00"`},
		{"DATETIME", "253402300799", `"9999-12-31T23:59:59"`},
		{"DATETIME", "julianday('2026-04-01 12:00')", `"2026-04-01T12:00:00"`},
		{"DATETIME", "julianday('2026-04-01 09:10:11.12')", `"2026-04-01T09:10:11.12"`},
		{"DATETIME", "'2026-04-01 12:00:00.000 +00:00'", `"2026-04-01T12:00:00"`},
		{"DATETIME", "'2026-04-01 14:00:00.5 +0200 CEST m=+0.001'", `"2026-04-01T12:00:00.5"`},
		{"DATETIME", "'2026-04-01T07:00-05'", `"2026-04-01T12:00:00"`},
		{"DATETIME", "'2026-04-01 12:00:00 soon'", `"2026-04-01 12:00:00 soon"`},
		{"DATETIME", "9e999", `"Infinity"`},
		{"DATETIME", "''", `""`},
		{"TIMESTAMPTZ", "'2026-04-01 17:30:00+05:30'", `"2026-04-01T12:00:00Z"`},
		{"JSON", `'{ "a" : 1 }'`, `{"a":1}`},
		{"JSON", `'{"a":'`, `"{\"a\":"`},
		{"", "'[1]'", `"[1]"`},
	}
	script := ""
	for i, c := range cases {
		script += fmt.Sprintf("CREATE TABLE t%d (v %s); INSERT INTO t%[1]d VALUES (%[3]s);", i, c.declared, c.stored)
	}
	e, _ := existing(t, script)
	for i, c := range cases {
		var direct, byValue []byte
		expect.NoError(t, e.Query(t.Context(), db.Raw(fmt.Sprint("SELECT v FROM t", i)), func(row db.Row) error {
			direct, byValue = row.AppendJSON(nil, 0), value.AppendJSON(nil, row.Value(0))
			return nil
		}))
		if string(direct) != c.want || string(byValue) != c.want {
			t.Errorf("%s %s: got %s and %s, want %s", c.declared, c.stored, direct, byValue, c.want)
		}
	}
}

func TestBoundValuesAsStored(t *testing.T) {
	e, _ := existing(t, "CREATE TABLE t (v TEXT); INSERT INTO t VALUES (NULL)")
	long, err := value.ParseDecimal("12345678901234567890.12")
	expect.NoError(t, err)
	noon, _ := value.ParseTime("2026-04-01T14:00:00+02:00")
	for want, v := range map[string]value.Value{
		"12345678901234567890.12": long, "2026-04-01 12:00:00": noon, `["a"]`: value.List{value.Text("a")},
	} {
		expect.NoError(t, exec(t.Context(), e, db.Query("UPDATE t SET v = ?", v)))
		if got := scalar(t, e, "SELECT v FROM t"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

const orders = `CREATE TABLE orders (id INTEGER PRIMARY KEY, name TEXT, total NUMERIC(10,2), paid BOOLEAN, day DATE, at DATETIME);
	INSERT INTO orders SELECT value, 'Customer ' || value, value * 2.5, 1, '2026-03-31', '2026-04-01 12:00:00' FROM generate_series(1, 20)`

func TestAppendJSONDoesNotAllocate(t *testing.T) {
	e, _ := existing(t, orders)
	buffer := make([]byte, 0, 1024)
	var encoder db.RowEncoder
	expect.NoError(t, e.Query(t.Context(), db.Raw("SELECT * FROM orders WHERE id <= 2"), func(row db.Row) error {
		if allocations := testing.AllocsPerRun(10, func() { encoder.Append(buffer, row) }); allocations > 0 {
			t.Errorf("%v allocations a row", allocations)
		}
		return nil
	}))
}

func BenchmarkTwentyRows(b *testing.B) {
	e, other := existing(b, orders)
	expect.NoError(b, other.Exec("PRAGMA journal_mode = WAL"))
	statement := db.Query("SELECT * FROM orders WHERE id > ?", value.Int(0))
	var encoder db.RowEncoder
	var buffer []byte
	b.ReportAllocs()
	for b.Loop() {
		buffer = buffer[:0]
		expect.NoError(b, e.Query(b.Context(), statement, func(row db.Row) error {
			buffer = encoder.Append(buffer, row)
			return nil
		}))
	}
}

func TestADecimalOfFifteenDigitsComesBackAsItWasWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		scale, units := 1+random.IntN(15), (random.Int64N(2e15-1)-(1e15-1))>>random.IntN(50)
		written := expect.Must(value.ParseDecimal(fmt.Sprintf("%de-%d", units, scale))).String()
		stored := expect.Must(strconv.ParseFloat(written, 64))
		expect.Equal(t, string(appendDecimal(nil, stored, &value.Type{Kind: value.KindDecimal, HasScale: true, Scale: scale})), written)
	}
}
