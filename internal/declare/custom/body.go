package custom

import "github.com/tranquil/tranquil/internal/lint"

// Body is the Go code of an operation.
type Body struct {
	Operation lint.Text
	Function
}
