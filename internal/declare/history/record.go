package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/requestkey"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/store/frozen"
	"github.com/tranquil/tranquil/internal/value"
)

// Author is who made a change, and by which way. Each member may be empty.
type Author struct {
	User    string `json:"user,omitempty"`
	Service string `json:"service,omitempty"`
	Session string `json:"session,omitempty"`
	// Client is the id of the user's OAuth client, and ClientName what that calls itself.
	Client     string `json:"client,omitempty"`
	ClientName string `json:"clientName,omitempty"`
	Via        string `json:"via,omitempty"`
	// Action names the tool or route that was called, and Operation the operation that made the write.
	Action    string `json:"action,omitempty"`
	Operation string `json:"operation,omitempty"`
	RequestID string `json:"requestId,omitempty"`
}

// members gives each member by the name under which it is stored.
func (a *Author) members() map[string]*string {
	return map[string]*string{
		"user": &a.User, "service": &a.Service, "session": &a.Session, "client": &a.Client, "clientName": &a.ClientName, "via": &a.Via,
		"action": &a.Action, "operation": &a.Operation, "requestId": &a.RequestID,
	}
}

func authorOf(who *caller.Caller, journal *action.Journal) Author {
	a := Author{Service: who.Service, Via: string(who.Via), Client: who.ClientID()}
	if who.User != nil {
		a.User = who.User.Subject
	}
	if who.Client != nil {
		a.ClientName = who.Client.Name
	}
	if who.Session != nil {
		a.Session, a.Service = who.Session.ID, who.Session.Service
	}
	if journal != nil {
		if a.Operation, a.RequestID = journal.Operation, journal.RequestID; journal.Action != nil {
			a.Action = journal.Action.Name
		}
	}
	return a
}

// change is a stored change with its details read.
type change struct {
	*store.Change
	// old and new are the whole row but its secrets. A create has no old, and a delete no new.
	old, new value.Object
	// sent names the columns that an update was asked to write.
	sent []string
	by   Author
	// parents is what Log.parentsOf gave when the change was made.
	parents value.Object
	// isDirect says that the caller chose the write, and not a step or a hook.
	isDirect bool
}

func (c *change) row() value.Object {
	if c.new == nil {
		return c.old
	}
	return c.new
}

func (c *change) freeze() string {
	var details, by value.Object
	for name, text := range c.by.members() {
		if *text != "" {
			by.Set(name, value.Text(*text))
		}
	}
	if details.Set("by", by); c.old != nil {
		details.Set("old", c.old)
	}
	if c.new != nil {
		details.Set("new", c.new)
	}
	if c.parents != nil {
		details.Set("parents", c.parents)
	}
	details.Set("sent", value.Texts(c.sent))
	details.Set("direct", value.Bool(c.isDirect))
	return frozen.Freeze(details)
}

func thaw(stored *store.Change) (*change, error) {
	details, err := frozen.Thaw(stored.Details)
	if err != nil {
		return nil, fmt.Errorf("the change %s: %w", stored.ID, err)
	}
	c := &change{Change: stored, old: frozen.Member(details, "old"), new: frozen.Member(details, "new")}
	c.parents, c.isDirect = frozen.Member(details, "parents"), details.Get("direct") == value.Bool(true)
	for name, text := range c.by.members() {
		*text = frozen.Member(details, "by").Text(name)
	}
	sent, _ := details.Get("sent").(value.List)
	for _, name := range sent {
		c.sent = append(c.sent, value.String(name))
	}
	return c, nil
}

// record is the model's observer.
func (l *Log) record(ctx context.Context, made *guard.Change) error {
	parents, err := l.parentsOf(ctx, made.Tx, made.Old, made.New)
	if err != nil {
		return err
	}
	return l.keep(ctx, made, parents)
}

func (l *Log) keep(ctx context.Context, made *guard.Change, parents value.Object) error {
	c := &change{Change: &store.Change{Method: string(made.Method), At: time.Now()}, parents: parents}
	switch made.Method {
	case guard.Create:
		c.new = made.New.Without(l.secrets...)
	case guard.Delete:
		c.old = made.Old.Without(l.secrets...)
	default:
		if isSame(made.Old, made.New) {
			return nil
		}
		c.old, c.new, c.sent = made.Old.Without(l.secrets...), made.New.Without(l.secrets...), made.Sent
	}
	c.Row = l.digestOfKey(l.model.KeyOf(c.row()))
	if undone := undoneIn(ctx); undone != nil && undone.Row == c.Row {
		if c.Undoes = undone.ID; undone.new == nil && slices.ContainsFunc(c.sent, l.isMark) { // a soft delete is undone by an update
			c.Method, c.old, c.sent = string(guard.Create), nil, nil
		}
	}
	if c.OldDigest, c.NewDigest = l.digestOf(c.row()), l.digestOf(c.row()); c.old != nil {
		c.OldDigest = l.digestOf(c.old)
	}
	journal := action.JournalIn(ctx)
	c.by, c.isDirect = authorOf(made.Caller, journal), made.By == guard.AsCaller
	c.Details = c.freeze()
	var tenant value.Value
	if l.model.Tenant != nil {
		tenant = c.row().Get(l.model.Tenant.Name)
	}
	return l.tables.ChangeInsert(ctx, made.Tx, l.table, l.digestOfTenant(tenant), *c.Change)
}

func (l *Log) isMark(column string) bool {
	return l.model.SoftDelete != nil && column == l.model.SoftDelete.Name
}

func (l *Log) digestOfKey(key guard.Key) string {
	return requestkey.Digest(append(value.List{value.Text(l.table)}, key...))
}

// digestOfTenant ignores case, spaces and hyphens, since the column's type may ignore them too. Two tenants can share a digest, so it
// only narrows a search.
func (l *Log) digestOfTenant(tenant value.Value) string {
	if l.model.Tenant == nil {
		return ""
	}
	return store.Hash(strings.ToLower(strings.NewReplacer(" ", "", "-", "").Replace(value.String(tenant))))
}

// digestOf hashes a row's values. It leaves out the soft-delete column, so that a soft delete keeps the digest, as a real delete does.
func (l *Log) digestOf(row value.Object) string {
	return requestkey.Digest(slices.DeleteFunc(slices.Clone(row), func(cell value.Member) bool {
		column := l.model.Table.Column(cell.Name)
		return column == nil || column.Generated || l.isMark(cell.Name) || slices.Contains(l.secrets, cell.Name)
	}))
}

func isSame(a, b value.Value) bool {
	return (a == nil) == (b == nil) && value.String(a) == value.String(b)
}
