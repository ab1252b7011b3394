package value

import "math"

// FitsSingle reports whether a 32-bit float can stand for f without becoming zero or infinite.
func FitsSingle(f Float) bool {
	single := float64(float32(f))
	return single != 0 && !math.IsInf(single, 0)
}

// Nearest gives a value as a column of the type holds it, to be compared with that column. A Single
// that shows 0.1 holds a little more, and so would never equal the 0.1 that was read from it.
func (t Type) Nearest(v Value) Value {
	if f, isFloat := v.(Float); isFloat && t.Single && FitsSingle(f) {
		return Float(float32(f))
	}
	return v
}
