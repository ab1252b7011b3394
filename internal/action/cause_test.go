package action

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

func TestCauseQuotesNoArgument(t *testing.T) {
	arguments, err := value.Parse([]byte(`{"email": "Ada@Example.org", "pin": 4711, "note": "one\ntwo", "more": [{"clé": "名前"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	call := &Call{Arguments: arguments.(value.Object), Params: value.Object{{Name: "file", Value: value.Bytes("raw")}}, RequestKey: "k9"}
	for text, want := range map[string]string{
		`invalid input syntax for type uuid: "Ada@Example.org"`: `invalid input syntax for type uuid: "?@?.?"`,
		`Key (email)=(ada@example.org) already exists`:          `Key (email)=(?@?.?) already exists`,
		`no mail for EXAMPLE.ORG`:                               `no mail for ?.?`,
		`pin 4711 at line 47110`:                                `pin ? at line 47110`,
		fmt.Sprintf("bad note %q", "one\ntwo"):                  `bad note "?\?"`,
		`map[clé:名前] raw k9`:                                    `map[?:?] ? ?`,
		strings.Repeat("x", 4094) + " Ada@Example.org":          strings.Repeat("x", 4094) + " ?…",
	} {
		if got, _ := causeOf(fault.From(errors.New(text)), call); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	panicked := &Panic{Value: "pin 4711", Stack: []byte("main.(*T).check(0x1267, {0x0, 0x1})\n\tmain.go:9")}
	if cause, stack := causeOf(fault.From(panicked), call); cause != "panic: pin ?" || stack != "main.(*T).check(...)\n\tmain.go:9" {
		t.Errorf("a panic gave %q and %q", cause, stack)
	}
}
