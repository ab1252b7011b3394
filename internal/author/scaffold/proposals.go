package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
)

// These match folded names.
var (
	userTable    = regexp.MustCompile(`^((auth|accounts?|app|users?|aspnet|custom)*users?|profiles?)$`)
	tenantTable  = regexp.MustCompile(`^(tenant|organi[sz]ation|org|workspace|account|team)s?$|^compan(y|ies)$`)
	tenantColumn = regexp.MustCompile(`^(tenant|organi[sz]ation|org|workspace)id$`)
)

var ownerColumns = []string{"owner_id", "owner", "user_id", "author_id", "created_by", "created_by_id", "creator_id"}

// identifier matches a name that a rule can write after "row.".
var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// simpleReferences are the foreign keys of one column that a rule can name.
func simpleReferences(table *db.Table) []db.Reference {
	return slices.DeleteFunc(slices.Clone(table.References), func(r db.Reference) bool {
		return len(r.Columns) > 1 || !identifier.MatchString(r.Columns[0]) || r.Target == table.TableName
	})
}

// ownerOf names the reference to a user that likeliest says whose a row is. It is empty if there is none.
func ownerOf(table *db.Table) string {
	var toUsers []string
	for _, reference := range simpleReferences(table) {
		if userTable.MatchString(folded(reference.Target.Name)) {
			toUsers = append(toUsers, reference.Columns[0])
		}
	}
	usual := columnNamed(table, ownerColumns...)
	switch {
	case usual != nil && slices.Contains(toUsers, usual.Name):
		return usual.Name
	case len(toUsers) > 0:
		return toUsers[0]
	}
	return ""
}

// parentOf names a required reference that leads, in any number of steps, to a row with an owner. It is empty if there is none.
// Each step is nearer to that row, so the rules that follow these references form no cycle.
func (m *modelDraft) parentOf(table *db.Table) string {
	type route struct {
		first string
		at    *db.Table
	}
	seen := map[*db.Table]bool{table: true}
	for queue := []route{{at: table}}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		if ownerOf(from.at) != "" {
			return from.first
		}
		for _, reference := range simpleReferences(from.at) {
			column, target := from.at.Column(reference.Columns[0]), m.modelled[reference.Target]
			if target != nil && !seen[target] && column != nil && column.NotNull {
				seen[target] = true
				queue = append(queue, route{first: cmp.Or(from.first, column.Name), at: target})
			}
		}
	}
	return ""
}

// proposal is a comment with rules that the references suggest. Only the author can tell whether they are right.
func (m *modelDraft) proposal() string {
	var lines, read string
	owner, parent, key := ownerOf(m.table), m.parentOf(m.table), m.table.Key
	switch {
	case userTable.MatchString(folded(m.table.Name)) && len(key) == 1 && identifier.MatchString(key[0]):
		read = "IsAdmin || row." + key[0] + " == principal.subject"
	case owner != "":
		lines, read = "# owner: "+scalar(owner)+"\n", "IsOwner"
	case parent != "":
		read = "visible(row." + parent + ")"
	default:
		return ""
	}
	return fmt.Sprintf("# To let each user read their own rows, put this in place of the permissions above:\n"+
		"%s# permissions: {list: IsAuthenticated, read: %s}\n", lines, read)
}

// tenancyProposal is a comment with the column by which the most tables refer to a tenant. It is empty if none does.
func tenancyProposal(tables []*db.Table) string {
	best, counts := "", map[string]int{}
	for _, table := range tables {
		for _, name := range tenantColumnsOf(table) {
			if counts[name]++; counts[name] > counts[best] {
				best = name
			}
		}
	}
	if best == "" {
		return ""
	}
	return "# To keep each caller to the rows of their own tenant:\n# tenancy: {column: " + scalar(best) + "}\n"
}

// timeUnitsProposal is a comment, since only the author knows the units.
func timeUnitsProposal(columns []db.UnclearTime) string {
	if len(columns) == 0 {
		return ""
	}
	text := "# Some numbers in these columns may be times in either of two units. Say which.\n" +
		"# Where programs have written a column in several units, write mixed.\n# timeUnits:\n"
	for _, unclear := range columns {
		text += "#   " + scalar(unclear.Column) + ": " + string(unclear.Likely) + "\n"
	}
	return text
}

func tenantColumnsOf(table *db.Table) []string {
	references := simpleReferences(table)
	return slices.DeleteFunc(table.ColumnNames(), func(name string) bool {
		toTenant := func(r db.Reference) bool {
			return r.Columns[0] == name && tenantTable.MatchString(folded(r.Target.Name))
		}
		return !tenantColumn.MatchString(folded(name)) && !slices.ContainsFunc(references, toTenant)
	})
}

// OwnerOrTenant names a column that by convention says whose a row is. It is empty if there is none.
func OwnerOrTenant(table *db.Table) string {
	names := append(tenantColumnsOf(table), ownerOf(table))
	if usual := columnNamed(table, ownerColumns...); usual != nil {
		names = append(names, usual.Name)
	}
	return cmp.Or(names...)
}
