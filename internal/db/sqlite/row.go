package sqlite

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/room"
	"github.com/tranquil/tranquil/internal/value"
)

func (s *statement) Columns() []db.ResultColumn { return s.columns }

func (s *statement) Value(column int) value.Value {
	of := &s.columns[column].Type
	if of.Kind == value.KindUUID {
		return storage.Hyphenated.Convert(s.cell(column, of))
	}
	return s.cell(column, of)
}

func (s *statement) cell(column int, of *value.Type) value.Value {
	switch s.raw.ColumnType(column) {
	case sqlite3.INTEGER:
		if of.Kind.IsTime() {
			return s.numberAsTime(column, value.Int(s.raw.ColumnInt64(column)))
		}
		return fromInteger(s.raw.ColumnInt64(column), of)
	case sqlite3.FLOAT:
		if of.Kind.IsTime() {
			return s.numberAsTime(column, value.Float(s.raw.ColumnFloat(column)))
		}
		return fromFloat(s.raw.ColumnFloat(column), of)
	case sqlite3.TEXT:
		text := s.raw.ColumnRawText(column)
		s.weigh(len(text))
		return fromText(text, of)
	case sqlite3.BLOB:
		blob := s.raw.ColumnBlob(column, []byte{})
		s.weigh(len(blob))
		return value.Bytes(blob)
	default:
		return nil
	}
}

// weigh takes room for a large cell. SQLite has read it by then, into memory that only closing the connection frees.
func (s *statement) weigh(size int) {
	if size > room.SmallRow && s.failure == nil {
		s.conn.broken, s.failure = true, room.ForRow(s.conn.raw.GetInterrupt(), size)
	}
}

// AppendJSON writes the common cases without allocating, and falls back on Value.
func (s *statement) AppendJSON(dst []byte, column int) []byte {
	of, cell := &s.columns[column].Type, s.raw.ColumnValue(column)
	switch cell.Type() {
	case sqlite3.INTEGER:
		switch n := cell.Int64(); of.Kind {
		case value.KindDecimal:
			return append(appendWhole(append(dst, '"'), n, of.Scale), '"')
		case value.KindInt, value.KindUnknown:
			return value.AppendInt(dst, n)
		default:
		}
	case sqlite3.FLOAT:
		f := cell.Float()
		if of.Kind == value.KindDecimal && !math.IsInf(f, 0) {
			return append(appendDecimal(append(dst, '"'), f, of), '"')
		}
		if !of.Kind.IsTime() {
			return value.AppendFloat(dst, f)
		}
	case sqlite3.TEXT:
		text := cell.RawText()
		switch s.weigh(len(text)); {
		case text == nil: // SQLite is out of memory, which only Value reports
		case s.failure != nil: // the result is dropped, so the text need not be copied
			return append(dst, "null"...)
		case of.Kind.IsTime() && storage.IsPlainTime(text, of.Kind):
			return storage.AppendPlainTime(dst, text, of.Kind)
		case of.Kind == value.KindUUID && len(text) == 32: // Value adds the hyphens
		case !storage.HasManyForms(of.Kind) && of.Kind != value.KindJSON && of.Kind != value.KindDecimal:
			return value.AppendString(dst, text)
		}
	default:
	}
	return value.AppendJSON(dst, s.Value(column))
}

func fromInteger(n int64, of *value.Type) value.Value {
	switch {
	case of.Kind == value.KindBool && (n == 0 || n == 1):
		return value.Bool(n == 1)
	case of.Kind == value.KindBool:
		return fromStoredBool(value.Int(n))
	case of.Kind == value.KindDecimal:
		return fromText(strconv.AppendInt(nil, n, 10), of)
	case of.Kind == value.KindJSON: // a JSON column has numeric affinity
		return value.JSON(strconv.FormatInt(n, 10))
	default:
		return value.Int(n)
	}
}

func fromFloat(f float64, of *value.Type) value.Value {
	switch {
	case of.Kind == value.KindDecimal && !math.IsInf(f, 0):
		return fromText(appendDecimal(nil, f, of), of)
	case of.Kind == value.KindJSON:
		return value.JSON(value.AppendFloat(nil, f))
	default:
		return value.Float(f)
	}
}

func fromText(text []byte, of *value.Type) value.Value {
	switch {
	case of.Kind == value.KindJSON:
		if doc, wellFormed := value.CompactJSON(text); wellFormed {
			return doc
		}
	case of.Kind == value.KindDecimal:
		if d, err := value.ParseDecimal(string(text)); err == nil && of.HasScale {
			return d.Round(of.Scale)
		} else if err == nil {
			return d
		}
	case of.Kind == value.KindBool:
		return fromStoredBool(value.Text(text))
	case of.Kind.IsTime():
		return fromStoredTime(value.Text(text), of.Kind, storage.Units{})
	}
	return value.Text(text)
}

// fromStoredBool and fromStoredTime return anything unreadable as it is stored.
func fromStoredBool(v value.Value) value.Value {
	if is, _, ok := storage.ReadBool(v); ok {
		return value.Bool(is)
	}
	return v
}

func fromStoredTime(v value.Value, kind value.Kind, unit storage.Units) value.Value {
	at, _, ok := storage.ReadTimeIn(v, unit)
	if !ok {
		return v
	}
	if kind == value.KindDate && !at.Equal(at.Truncate(24*time.Hour)) { // some frameworks declare every time a date
		kind = value.KindInstant
	}
	return value.Time{At: at, Kind: kind}
}

func appendWhole(dst []byte, n int64, scale int) []byte {
	return padPlaces(strconv.AppendInt(dst, n, 10), 0, scale)
}

func padPlaces(dst []byte, places, scale int) []byte {
	if places == 0 && scale > 0 {
		dst = append(dst, '.')
	}
	for range scale - places {
		dst = append(dst, '0')
	}
	return dst
}

// appendDecimal formats the finite float in which SQLite stores a decimal. It rounds away floating-point error and
// digits beyond the scale, as other databases do when they store the value.
func appendDecimal(dst []byte, f float64, of *value.Type) []byte {
	if f == 0 {
		return appendWhole(dst, 0, of.Scale)
	}
	// Most values are a whole number of cents, and an integer is several times quicker to format.
	if units, isPlain := inUnits(f, of); isPlain && of.Scale > 0 && math.Abs(f) >= 1 {
		dst = strconv.AppendInt(dst, units, 10)
		return slices.Insert(dst, len(dst)-of.Scale, '.')
	}
	shortest := strconv.AppendFloat(dst, f, 'f', -1, 64)
	whole, fraction, _ := bytes.Cut(shortest[len(dst):], []byte("."))
	switch {
	case of.HasScale && len(fraction) <= of.Scale:
		return padPlaces(shortest, len(fraction), of.Scale)
	case !of.HasScale && len(whole)+len(fraction) <= storage.SureDigits:
		return shortest
	}
	d, _ := value.AsDecimal(value.Float(f))
	if of.HasScale && len(whole)+of.Scale >= storage.SureDigits {
		d, _ = value.ParseDecimal(string(shortest[len(dst):]))
	}
	if of.HasScale {
		d = d.Round(of.Scale)
	}
	return append(dst, d.String()...)
}
