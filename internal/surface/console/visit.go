package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authn/signin"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/room"
	"github.com/tranquil/tranquil/internal/surface/web"
	"github.com/tranquil/tranquil/internal/value"
)

// visit is one request for a page.
type visit struct {
	*console
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context
	started time.Time

	// who is nil until the visitor is known to be signed in.
	who    *caller.Caller
	signIn signin.SignIn
	// notOperator is the reason that the visitor fails console.policy. It is nil for an operator.
	notOperator error

	// sending is the form that a POST sends. outcome is that of the form which led to this page, if any.
	sending *outcome
	outcome outcome
}

// fromConsole marks the context of a call that the console makes.
type fromConsole struct{}

func (v *visit) readForm() error {
	err := v.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault.New(fault.TooLarge, "The form is larger than %d bytes.", web.MaxBodyBytes)
	} else if errors.Is(err, room.ErrFull) {
		return err
	} else if err != nil {
		return fault.New(fault.InvalidArguments, "The form or the address cannot be read.")
	}
	return nil
}

// field is a value of the form or the query, without the space that a paste leaves around it.
func (v *visit) field(name string) string { return strings.TrimSpace(v.r.Form.Get(name)) }

// fields turns form values into arguments for an action, leaving out the empty ones.
func (v *visit) fields(names ...string) (arguments value.Object) {
	for _, name := range names {
		if text := v.field(name); text != "" {
			arguments.Set(name, value.Text(text))
		}
	}
	return arguments
}

// href is the address of a page, with a query of names and values. Empty values are left out.
func (c *console) href(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return c.hrefWith(path, query)
}

func (c *console) hrefWith(path string, query url.Values) string {
	if len(query) == 0 {
		return c.base + path
	}
	return c.base + path + "?" + query.Encode()
}

func (v *visit) redirect(to string) (*page, error) {
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil, nil
}

// run calls an action as the visitor.
func (v *visit) run(a *action.Action, call *action.Call) ([]byte, error) {
	if a == nil {
		return nil, errNoPage
	}
	if call.Caller == nil {
		call.Caller = v.who
	}
	call.RequestID, call.TraceParent, call.TraceState = web.RequestID(v.r), web.TraceParent(v.r), web.TraceState(v.r)
	if a.MayAsk && v.sending != nil {
		v.letConfirm(call)
	}
	outcome, failure := v.Catalog.Pipeline.Run(v.ctx, a, call, nil)
	if failure != nil {
		return nil, failure
	}
	return outcome.Body, nil
}

// refuse denies the visit by way of the pipeline, so that the refusal is audited.
func (v *visit) refuse(why error) error {
	_, path, _ := strings.Cut(v.r.Pattern, Path)
	gate := func(*caller.Caller) error { return why }
	_, err := v.run(&action.Action{Name: "console." + path, Kind: action.Endpoint, ReadOnly: true, Gate: gate}, &action.Call{})
	return err
}

// fetch calls an action, and decodes its result.
func fetch[T any](v *visit, a *action.Action, arguments value.Object) (result T, err error) {
	encoded, err := v.run(a, &action.Call{Arguments: arguments})
	if err == nil {
		err = json.Unmarshal(encoded, &result)
	}
	return result, err
}
