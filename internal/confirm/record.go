package confirm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// record is what one transaction has changed.
type record struct {
	asks  bool
	shown Shown
	print fingerprint
	// rows are those of Scope.Model.
	rows []row
	// untold counts those that Go code writes and the caller may not read.
	untold int
	// isPartlyHidden says that the caller may not read all that is written.
	isPartlyHidden bool
	made           madeIDs
	// followed holds each kind of write whose effects are in shown.Caused.
	followed map[string]bool
}

type row struct {
	method                               guard.Method
	before, after, seenBefore, seenAfter value.Object
}

// wrote records a write through a model.
func (t *Trial) wrote(ctx context.Context, c *guard.Change) error {
	if c.By == guard.AsApp || !t.MayAsk() { // the app's rows are read with no rules
		return nil
	}
	first := shadow.StatementOf(c.Model, c.Method)
	if c.Method == guard.Update {
		first.Columns = c.Values.Names()
	}
	t.follow(first)
	verb := capitalized(string(c.Method))
	given := slices.DeleteFunc(c.Values.Names(), func(name string) bool { return assignmentOf(c, c.Model.Table.Column(name)) != nil })
	// The number of hidden rows that Go code or a step's loop writes may be hidden too.
	isUntold := (isInCode(ctx) || t.scope.Model == nil && c.By != guard.AsCaller) && c.OldSeen == nil && c.NewSeen == nil
	if c.Model == t.scope.Model {
		if t.rows = append(t.rows, row{methodOf(c), c.Old, c.New, c.OldSeen, c.NewSeen}); isUntold {
			t.untold++
		}
	}
	if c.Method == guard.Create && (isInCode(ctx) || c.By != guard.AsCaller && c.NewSeen == nil) {
		t.noteRandomKey(c)
	}
	switch subject := "rows of " + c.Model.Name; {
	case isUntold && isInCode(ctx):
		t.addUnlisted(Change{Verb: verb, Subject: subject + ", in Go code", Unlisted: unreadable})
	case isUntold:
		t.addUnlisted(Change{Verb: verb, Subject: subject, Unlisted: unreadable})
	default:
		t.list(verb, c, given)
	}
	if c.Method == guard.Create {
		t.noteMade(c)
	}
	if c.By != guard.AsCaller { // whose values are the call's arguments
		t.addUnreadable(ctx, c, given)
	}
	return nil
}

// list shows a row as the caller may read it. Its hidden fields stay out of the fingerprint: if one changed, being asked again
// would reveal that it had.
func (t *Trial) list(verb string, c *guard.Change, given []string) {
	change := Change{Verb: verb, Subject: c.Model.Name}
	if c.Method != guard.Create {
		change.Subject = strings.TrimSpace(change.Subject + " " + t.nameOf(c))
	}
	t.print.add(change.Verb, change.Subject)
	if c.Method == guard.Delete {
		for _, cell := range c.OldSeen {
			if cell.Value != nil && !c.Model.IsKey(c.Model.Table.Column(cell.Name)) {
				t.print.add(cell.Name, jsonOf(cell.Value))
				change.Fields = append(change.Fields, Field{Name: oneLine(cell.Name), Old: literal(cell.Value)})
			}
		}
	} else {
		change.Fields = t.written(c, given)
	}
	t.shown.Changes = append(t.shown.Changes, change)
}

// addUnreadable binds the answer to which row is written, where the caller may not read that row, and to the values that a step
// gives it. Those of Go code may be new in each run.
func (t *Trial) addUnreadable(ctx context.Context, c *guard.Change, given []string) {
	if c.Method != guard.Create && c.OldSeen == nil {
		t.addUnshown(value.List(c.Key))
	}
	if c.NewSeen != nil || isInCode(ctx) {
		return
	}
	for _, column := range c.Model.Table.Columns {
		if slices.Contains(given, column.Name) {
			t.print.add(column.Name)
			t.addUnshown(c.Values.Get(column.Name))
		}
	}
}

const unreadable = "You may not read them, so they are not listed."

func (t *Trial) addUnlisted(change Change) {
	t.print.add(change.Verb, change.Subject)
	isSame := func(c Change) bool {
		return c.Verb == change.Verb && c.Subject == change.Subject && c.Unlisted == change.Unlisted
	}
	if !slices.ContainsFunc(t.shown.Changes, isSame) {
		t.shown.Changes = append(t.shown.Changes, change)
	}
}

// MayWrite records a write that has not been made, since its request waits for a review.
func (t *Trial) MayWrite(table db.TableName, method guard.Method) {
	t.addUnlisted(Change{
		Verb: capitalized(string(method)), Subject: "rows of " + oneLine(table.Name), Unlisted: "Which rows is decided at the approval.",
	})
	if known := t.desk.Schema.Table(table); known != nil {
		t.follow(&shadow.Effect{Table: known, Method: method})
	}
}

// methodOf reports the undo of a soft delete as a create, which is how it looks to a user.
func methodOf(c *guard.Change) guard.Method {
	if mark := c.Model.SoftDelete; mark != nil && c.Method == guard.Update && slices.Contains(c.Values.Names(), mark.Name) {
		return guard.Create
	}
	return c.Method
}

// labels are the columns by which people usually know a row.
var labels = []string{"name", "title", "subject", "label", "email"}

// knownAs is the version of an existing row by which the caller knows it.
func knownAs(c *guard.Change) value.Object {
	if c.OldSeen == nil {
		return c.NewSeen
	}
	return c.OldSeen
}

// nameOf tells the user which existing row is meant.
func (t *Trial) nameOf(c *guard.Change) string {
	var parts []string
	for _, column := range c.Model.Key {
		if v, seen := knownAs(c).Lookup(column.Name); seen && t.made.isOf(c.Model.Table.TableName, v) {
			return "(the new one)"
		} else if seen {
			parts = append(parts, literal(v))
		} else {
			t.isPartlyHidden = true
		}
	}
	name := strings.Join(parts, ", ")
	for _, label := range labels {
		for _, cell := range knownAs(c) {
			if text, isText := cell.Value.(value.Text); isText && c.Method == guard.Update && strings.EqualFold(cell.Name, label) {
				return name + " (" + literal(text) + ")"
			}
		}
	}
	return name
}

// written lists the columns that a create or an update was given, and so not those that the model or the database fills in.
func (t *Trial) written(c *guard.Change, given []string) (fields []Field) {
	for _, column := range c.Model.Table.Columns {
		if !slices.Contains(given, column.Name) {
			continue
		}
		after, seen := c.NewSeen.Lookup(column.Name)
		if t.isPartlyHidden = t.isPartlyHidden || !seen || c.Model.Withholds(column); !seen {
			continue
		}
		field := Field{Name: oneLine(column.Name), New: literal(after)}
		if c.Method == guard.Update {
			field.Old = "(not shown)"
			if before, seen := c.OldSeen.Lookup(column.Name); seen {
				t.print.add(jsonOf(before))
				field.Old, field.New = contrast(before, after)
			}
		}
		if slices.ContainsFunc(targetsOf(c.Model.Table, column), func(target db.TableName) bool { return t.made.isOf(target, after) }) {
			field.New = "(the new one)"
		}
		switch t.print.add(column.Name); {
		case t.byDefault && t.scope.Policy == nil && randomID.MatchString(value.String(after)):
			// Unless it is an argument, it is a hook's, whose author has not asked for a question and may make a new one in each run.
		case c.Model != t.scope.Model || c.By != guard.AsCaller || column.Type.Kind.IsTime():
			t.print.addLoose(after, t.made)
		default:
			t.print.add(jsonOf(after))
		}
		fields = append(fields, field)
	}
	return fields
}

func assignmentOf(c *guard.Change, column *db.Column) *guard.Assignment {
	set := c.Model.Set[c.Method]
	if i := slices.IndexFunc(set, func(a guard.Assignment) bool { return a.Column == column }); i >= 0 {
		return &set[i]
	}
	return nil
}

func targetsOf(table *db.Table, column *db.Column) (targets []db.TableName) {
	for _, reference := range table.References {
		if slices.Contains(reference.Columns, column.Name) {
			targets = append(targets, reference.Target)
		}
	}
	return targets
}

var randomID = regexp.MustCompile(`^[\w-]{20,}$`)

// isRandomKey reports whether the key that code has given to a new row looks like a UUID or its kin.
func isRandomKey(table *db.Table, column *db.Column, v value.Value) bool {
	return slices.Contains(table.Key, column.Name) && targetsOf(table, column) == nil && randomID.MatchString(value.String(v))
}

func (t *Trial) noteRandomKey(c *guard.Change) {
	for _, column := range c.Model.Key {
		if v := c.Values.Get(column.Name); isRandomKey(c.Model.Table, column, v) {
			t.note(v, c.Model.Table.TableName)
		}
	}
}

func (t *Trial) noteMade(c *guard.Change) {
	for _, column := range c.Model.Table.Columns {
		set, isGenerated := assignmentOf(c, column), c.Model.IsKey(column) || column.Serial || column.DefaultCalls
		if set != nil && set.Varies || isGenerated && c.Values.Get(column.Name) == nil {
			t.note(c.New.Get(column.Name), c.Model.Table.TableName)
		}
	}
}

func (t *Trial) note(id value.Value, table db.TableName) {
	if t.made == nil {
		t.made = madeIDs{}
	}
	if id != nil {
		t.made[value.String(id)] = withItem(t.made[value.String(id)], table)
	}
}

// Inserted records the rows that an INSERT has returned to its author, whose ids may go into later writes.
func (t *Trial) Inserted(tables []db.TableName, rows value.List) {
	if !t.MayAsk() {
		return
	}
	for _, item := range rows {
		returned, _ := item.(value.Object)
		for _, cell := range returned {
			if t.mayBeGenerated(tables, cell.Name) {
				t.note(cell.Value, db.TableName{})
			}
		}
	}
}

// mayBeGenerated is false for a returned column whose value can only have come from the statement, such as an amount.
func (t *Trial) mayBeGenerated(tables []db.TableName, name string) bool {
	return !slices.ContainsFunc(tables, func(written db.TableName) bool {
		table := t.desk.Schema.Table(written)
		if table == nil || slices.Contains(table.Key, name) {
			return false
		}
		column := table.Column(name)
		return column != nil && !column.Serial && !column.Generated && (!column.HasDefault || column.Default != "")
	})
}

// Queued records a call to another system. Its path and body are compared, but not shown.
func (t *Trial) Queued(id, integration, path, body string) {
	if t == nil {
		return
	}
	t.print.add(id, integration)
	for _, segment := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune("/?&=", r) }) {
		t.addUnshown(value.Text(segment))
	}
	parsed, _ := value.Parse([]byte(body)) // it was just encoded
	t.addUnshown(parsed)
	t.shown.Changes = append(t.shown.Changes, Change{Verb: "Call", Subject: fmt.Sprintf("%s (%s)", integration, id)})
}

func (t *Trial) addUnshown(v value.Value) {
	switch v := v.(type) {
	case value.Object:
		for _, member := range v {
			t.print.add(member.Name)
			t.addUnshown(member.Value)
		}
	case value.List:
		for _, item := range v {
			t.addUnshown(item)
		}
	default:
		t.print.addLoose(v, t.made)
	}
}

func capitalized(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func jsonOf(v value.Value) string { return string(value.AppendJSON(nil, v)) }
