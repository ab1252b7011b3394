package mysql

import (
	"bytes"
	"database/sql/driver"
	"math"
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// row reads the driver's cells, each of which is nil, an int64, a float, or bytes in the driver's buffer.
type row struct {
	*result
	cells []driver.Value
}

func (r *row) reset(of *result) {
	r.result, r.cells = of, slices.Grow(r.cells[:0], len(of.columns))[:len(of.columns)]
}

func (r *row) Columns() []db.ResultColumn { return r.columns }

func (r *row) Value(column int) value.Value {
	cell, of := r.cells[column], &r.columns[column].Type
	if bits, isBytes := cell.([]byte); isBytes && r.wire[column].name == "BIT" {
		cell = fromBits(bits)
	}
	switch cell := cell.(type) {
	case int64:
		if of.Kind == value.KindBool && (cell == 0 || cell == 1) { // TINYINT(1) holds other numbers too
			return value.Bool(cell == 1)
		}
	case []byte:
		if v, fits := decode(cell, of.Kind); fits {
			return v
		}
	}
	return asStored(cell)
}

func (r *row) AppendJSON(dst []byte, column int) []byte {
	kind := r.columns[column].Type.Kind
	switch cell := r.cells[column].(type) {
	case int64:
		if kind == value.KindInt {
			return value.AppendInt(dst, cell)
		}
	case []byte:
		if kind == value.KindText || kind == value.KindOpaque || kind == value.KindDate {
			return value.AppendString(dst, cell)
		} else if kind == value.KindDecimal && r.wire[column].name == "DECIMAL" && isPlainDecimal(cell) {
			return append(append(append(dst, '"'), cell...), '"')
		}
	}
	return value.AppendJSON(dst, r.Value(column))
}

// isPlainDecimal is false for a decimal that ZEROFILL may have padded, or that may be a negative zero.
func isPlainDecimal(cell []byte) bool {
	return bytes.HasPrefix(cell, []byte("0.")) || !bytes.HasPrefix(cell, []byte("0")) && !bytes.HasPrefix(cell, []byte("-0"))
}

// decode fails for a value that its Go type cannot hold, such as the date 0000-00-00.
func decode(cell []byte, kind value.Kind) (v value.Value, fits bool) {
	switch kind {
	case value.KindInt, value.KindDecimal: // an integer comes as text if it is a sum, or beyond an int64
		if kind == value.KindInt {
			if n, err := strconv.ParseInt(string(cell), 10, 64); err == nil {
				return value.Int(n), true
			}
		}
		number, err := value.ParseDecimal(string(cell))
		return number, err == nil
	case value.KindDate, value.KindTimestamp, value.KindInstant:
		t, fits := value.ParseTime(string(cell))
		t.Kind = kind
		return t, fits
	case value.KindBytes:
		return value.Bytes(bytes.Clone(cell)), true
	case value.KindJSON:
		return value.CompactJSON(cell)
	default:
		return nil, false
	}
}

func asStored(cell driver.Value) value.Value {
	switch cell := cell.(type) {
	case int64:
		return value.Int(cell)
	case float64:
		return value.Float(cell)
	case float32: // by its shortest spelling, so that 0.1 stays 0.1
		f, _ := strconv.ParseFloat(strconv.FormatFloat(float64(cell), 'g', -1, 32), 64)
		return value.Float(f)
	case []byte:
		return value.Text(cell)
	default:
		return nil
	}
}

// fromBits gives a BIT value in the form that the driver gives an unsigned integer.
func fromBits(bits []byte) driver.Value {
	var n uint64
	for _, b := range bits {
		n = n<<8 | uint64(b)
	}
	if n > math.MaxInt64 {
		return strconv.AppendUint(nil, n, 10)
	}
	return int64(n)
}
