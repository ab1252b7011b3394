package confirm

import (
	"fmt"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
)

// Caused is what the database may write by itself. It follows from the schema, and so tells nothing of any row.
type Caused struct {
	Tables map[guard.Method][]string
	// Opaque says that code may run whose writes are not known.
	Opaque bool
}

// String is empty if the database writes nothing.
func (c Caused) String() string {
	var writes []string
	for _, method := range []guard.Method{guard.Create, guard.Update, guard.Delete} {
		if tables := c.Tables[method]; len(tables) > 0 {
			writes = append(writes, fmt.Sprintf("%s rows of %s", method, strings.Join(tables, ", ")))
		}
	}
	if c.Opaque {
		writes = append(writes, "write to tables that Tranquil cannot tell")
	}
	if writes == nil {
		return ""
	}
	return "The database's cascades, triggers or functions may also " + strings.Join(writes, "; ") + ". Those rows are not listed."
}

// follow records what a write sets off.
func (t *Trial) follow(write *shadow.Effect) {
	if t.followed == nil {
		t.followed = map[string]bool{}
	}
	if kind := fmt.Sprint(write.Table.TableName, write.Method, write.Columns); !t.followed[kind] {
		t.followed[kind] = true
		t.addCaused(t.desk.Reach.Effects(write))
	}
}

func (t *Trial) addCaused(effects []*shadow.Effect) {
	caused := &t.shown.Caused
	for _, effect := range effects {
		switch {
		case effect.Opaque != "":
			caused.Opaque = true
		case effect.Cause != "" && effect.Method.Writes(): // with no cause, it is the same row under another name
			if caused.Tables == nil {
				caused.Tables = map[guard.Method][]string{}
			}
			caused.Tables[effect.Method] = withItem(caused.Tables[effect.Method], oneLine(t.wholeOf(effect.Table).Name))
		}
	}
}

// wholeOf gives the table of which a table is a partition, or else the table itself.
func (t *Trial) wholeOf(table *db.Table) *db.Table {
	if table.Kind == db.Partition && len(table.DependsOn) > 0 {
		if parent := t.desk.Schema.Table(table.DependsOn[0]); parent != nil {
			return t.wholeOf(parent)
		}
	}
	return table
}
