package db_test

import (
	"bytes"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// encodedRows is a result as JSON, once both ways of reading each row have agreed.
func encodedRows(t *testing.T, from db.Reader, statement db.SQL) string {
	t.Helper()
	var encoder db.RowEncoder
	var all []byte
	err := from.Query(t.Context(), statement, func(row db.Row) error {
		direct, byValue := encoder.Append(nil, row), value.AppendJSON(nil, db.Object(row))
		if !bytes.Equal(direct, byValue) {
			t.Errorf("AppendJSON gives %s, and Value %s", direct, byValue)
		}
		all = append(all, direct...)
		return nil
	})
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
	return string(all)
}

func expectRows(t *testing.T, from db.Reader, statement db.SQL, want string) {
	t.Helper()
	if got := encodedRows(t, from, statement); got != want {
		t.Errorf("%s\n got %s\nwant %s", statement, got, want)
	}
}

// writeAll runs statements in one transaction.
func writeAll(t *testing.T, d *dbtest.Database, statements ...db.SQL) error {
	t.Helper()
	return d.Engine.Write(t.Context(), func(tx db.Tx) error {
		for _, statement := range statements {
			if _, err := tx.Exec(t.Context(), statement, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

func expectFault(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Errorf("got %v, want %s", err, code)
	}
}

func expectText(t *testing.T, d *dbtest.Database, query, want string) {
	t.Helper()
	if got := d.Text(query); got != want {
		t.Errorf("%s gives %q, want %q", query, got, want)
	}
}

func ignoreRow(db.Row) error { return nil }
