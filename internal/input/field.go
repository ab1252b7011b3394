// Package input compiles the fields that an author declares for an action's arguments and results. One declaration gives
// both the JSON Schema that clients see and the validation of what they send, so the two cannot drift apart.
package input

import (
	"regexp"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

// Type is a field's declared type.
type Type string

// The types, as an author writes them.
const (
	String   Type = "string"
	Integer  Type = "integer"
	Int64    Type = "int64"
	Number   Type = "number"
	Decimal  Type = "decimal"
	Boolean  Type = "boolean"
	Date     Type = "date"
	Datetime Type = "datetime"
	Bytes    Type = "bytes"
	JSON     Type = "json"
	Array    Type = "array"
	Object   Type = "object"
	Union    Type = "union"
)

// Any is for built-in actions only. The value is passed on as it was sent, for the action to check. Clients that need a
// single type are told to send a string.
const Any Type = "any"

// Fields are the members of an input or a result, in order.
type Fields []*Field

// Field is one argument, or one member of a result. It does not change once it is in use.
type Field struct {
	Name        string
	Pos         lint.Pos
	Type        Type
	Description string
	Required    bool
	Nullable    bool
	Default     value.Value
	// TakesEmpty exempts the field from Blanks, since its action deals with an empty value itself.
	TakesEmpty bool

	Min, Max             value.Value
	Scale                *int
	MinLength, MaxLength *int
	// WholeDigits is the most digits before a decimal's point.
	WholeDigits *int
	// Pattern matches the whole value.
	Pattern *regexp.Regexp
	Format  string
	Enum    value.List

	// Items is an array's item. Fields are an object's members; an Open object takes others too, unchecked.
	Items  *Field
	Fields Fields
	Open   bool
	// Variants are a union's alternatives. The member named By holds the name of the one that was chosen.
	Variants Fields
	By       string

	// Allows, if it is set, says who may supply the field.
	Allows func(*caller.Caller) bool
	// Unwritable says that Allows allows nobody, so that no schema of arguments shows the field.
	Unwritable bool
	// Widget is a hint for forms.
	Widget string
	// Advice is help for clients, appended to the description. An Auxiliary field is an alternative to other
	// arguments, or only says more about a result. Contract leaves both out.
	Advice    string
	Auxiliary bool

	// infinite, nests and unsigned are those of the value.Type for which the field was made.
	infinite, nests, unsigned bool
	// varies marks a member of a merged union whose type differs between the variants.
	varies bool
	// inContract leaves out of the schema what is done only to suit clients. See Fields.Contract.
	inContract bool
}

// Find is the named field, or nil.
func (fields Fields) Find(name string) *Field {
	for _, field := range fields {
		if field.Name == name {
			return field
		}
	}
	return nil
}

// Names lists the fields' names.
func (fields Fields) Names() []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}
