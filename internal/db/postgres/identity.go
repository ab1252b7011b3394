package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// start opens an exchange with what must precede any statement: BEGIN if the transaction has not started, and the
// switch to the wanted identity. The switch comes before any savepoint, so undoing a failed query does not undo it. A caller's
// identity is set anew for each statement, since a function or a trigger of the last one may have changed it.
func (t *transaction) start(ctx context.Context, before ...string) exchange {
	begins := !t.conn.inTransaction()
	if begins {
		t.applied = nil
	}
	x := t.conn.start(ctx, t.beginCommands())
	if begins && t.stamp != "" {
		x.checkStamp(t.conn, t.stamp)
	}
	if t.wanted != nil || t.applied != nil {
		x.switchIdentity(t.applied, t.wanted)
		t.applied, t.hadCaller = t.wanted, true
	}
	x.commands(before)
	x.pending += len(before)
	return x
}

// run sends commands under the wanted identity, in one round trip.
func (t *transaction) run(ctx context.Context, commands ...string) error {
	x := t.start(ctx, commands...)
	return x.finish(x.send(nil))
}

// switchIdentity resets what one identity has set, and sets what the next one has. Each change is local to the transaction,
// and each name and value is bound.
func (x *exchange) switchIdentity(from, to *db.Identity) {
	var calls []string
	var args [][]byte
	set := func(name string, value []byte) {
		args = append(args, []byte(name), value)
		calls = append(calls, "pg_catalog.set_config($"+strconv.Itoa(len(args)-1)+", $"+strconv.Itoa(len(args))+", true)")
	}
	if from != nil && from != to {
		for _, setting := range from.Settings {
			set(setting.Name, nil) // null means RESET
		}
	}
	var role []byte
	if to != nil {
		for _, setting := range to.Settings {
			set(setting.Name, append([]byte{}, setting.Value...))
		}
		role = append(role, to.Role...)
	}
	set("role", role)
	x.SendQueryParams("SELECT "+strings.Join(calls, ", "), args, nil, nil, nil)
	x.pending++
}

// closing gives the commands that commit. Where settings may decide what a statement sees, they first undo whatever a function
// or a trigger has set for the session. That cannot wait until after COMMIT, when a pooler gives the session to another client.
func (t *transaction) closing() []string {
	switch {
	case !t.hadCaller && t.wanted == nil && !t.engine.hasPolicies.Load():
		return justCommit
	case t.mode == &serializable: // deferred triggers need the caller's settings, and may change them too
		return slices.Concat([]string{"SET CONSTRAINTS ALL IMMEDIATE"}, t.conn.resetAndCommit)
	default:
		return t.conn.resetAndCommit
	}
}

var justCommit = []string{"COMMIT"}

// resetCommands take the session back to how afterConnect leaves it.
func (c *connection) resetCommands() []string {
	commands := []string{"RESET SESSION AUTHORIZATION", "RESET ROLE", "RESET ALL"}
	if !c.pooled {
		for _, setting := range c.overrides() {
			commands = append(commands, "SET "+setting)
		}
		return commands
	}
	// A pooler passes the start-up settings on by SET, so RESET undoes them too.
	for _, name := range append(slices.Sorted(maps.Keys(pinned)), "application_name") {
		commands = append(commands, "SET "+name+" = "+lex.Quote(cmp.Or(pinned[name], c.ParameterStatus(name))))
	}
	return commands
}

// denial returns the fault for a statement that a policy refused or could not judge, or for which a privilege is
// missing. It is nil for any other error.
func (t *transaction) denial(cause error) error {
	server, ok := errors.AsType[*pgconn.PgError](cause)
	switch {
	case ok && strings.HasPrefix(server.Code, "22"):
		return t.misfit(server)
	case !ok || server.Code != "42501":
		return nil
	case server.Routine == "ExecWithCheckOptions": // unlike the message, this is not localized
		return fault.Denied("a row security policy of the database").OrSignIn(t.applied != nil && t.applied.IsAnonymous).Because(cause)
	case t.applied != nil && t.applied.Role != "":
		return fault.Denied("a privilege of the database role " + t.applied.Role).Because(fmt.Errorf("%w: %w", db.ErrPrivilege, cause))
	default:
		return fault.From(fmt.Errorf("%w: %w", db.ErrPrivilege, cause))
	}
}

// quoted finds the value in a message of the server, in any of its languages.
var quoted = regexp.MustCompile(`["«»„“][ \x{a0}]?(.*?)[ \x{a0}]?["«»“”][^"«»“”]*$`)

// misfit returns a fault if the value that the server could not convert comes from the caller's identity, as when a policy casts
// a subject that is no UUID. No change of the arguments would mend that.
func (t *transaction) misfit(server *pgconn.PgError) error {
	found := quoted.FindStringSubmatch(server.Message)
	if t.applied == nil || found == nil {
		return nil
	}
	for _, setting := range t.applied.Settings {
		if setting.Value == found[1] || strings.Contains(setting.Value, ":"+string(value.AppendJSON(nil, value.Text(found[1])))) {
			return fault.New(fault.Forbidden,
				"The database's policies cannot tell who you are: %s holds a value that is not of the type they expect.", setting.Name).
				OrSignIn(t.applied.IsAnonymous).Because(server)
		}
	}
	return nil
}
