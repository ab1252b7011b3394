package db

import "github.com/tranquil/tranquil/internal/fault"

// Blame is the fault of a broken constraint, laid on its columns. No column's message names another,
// which may be hidden from the caller.
func Blame(code fault.Code, problem string, columns []string) *fault.Error {
	if len(columns) > 1 {
		problem += ", in combination with the other values"
	}
	fields := make([]fault.Field, len(columns))
	for i, column := range columns {
		fields[i] = fault.Field{Name: column, Message: problem}
	}
	refusal := fault.Invalid(fields...)
	refusal.Code = code
	return refusal
}
