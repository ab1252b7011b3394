package guard

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/fault"
)

// ruleSet is the method rules that apply to one kind of caller.
type ruleSet struct {
	rules Rules
	// as is the caller as the rules see it. A session that is held to the rules for anonymous callers looks anonymous.
	as *caller.Caller
	// source is the YAML key that holds the rules or, if there are none, the key that would allow the caller.
	source string
}

func (m *Model) rulesFor(who *caller.Caller) ruleSet {
	switch {
	case who.Session != nil:
		return m.rulesForSession(who)
	case who.Service != "":
		return ruleSet{m.Granted, who, "resource"}
	case who.IsAnonymous() && !m.AllowAnonymous:
		return ruleSet{nil, who, "allowAnonymous"}
	default:
		return ruleSet{m.Rules, who, "permissions"}
	}
}

func (m *Model) rulesForSession(who *caller.Caller) ruleSet {
	switch {
	case m.Directory:
		return ruleSet{nil, who, "directory"}
	case m.Sessions != nil:
		return ruleSet{m.Sessions, who, "sessions"}
	case m.Granted != nil:
		return ruleSet{m.Granted, who, "resource"}
	case m.AllowAnonymous:
		anonymous := *who
		anonymous.Session, anonymous.Grants = nil, nil
		return ruleSet{m.Rules, &anonymous, "permissions"}
	default:
		return ruleSet{nil, who, "sessions"}
	}
}

// clause is one of the rules that a row must pass.
type clause struct {
	source string
	// method is empty for a clause that applies to all.
	method Method
	rule   *rule.Rule
	as     *caller.Caller
}

func (s ruleSet) clause(method Method) clause {
	if method == Aggregate {
		method = List
	}
	return clause{source: s.source, method: method.Single(), rule: s.rules.Of(method), as: s.as}
}

func (c clause) on(row rule.Row) predicate.Predicate { return c.rule.On(c.as, row) }

func (c clause) name() string {
	if c.method == "" || c.source == "allowAnonymous" || c.source == "directory" {
		return c.source
	}
	return c.source + "." + string(c.method)
}

func (m *Model) denied(c clause) *fault.Error {
	return fault.Denied(m.Name + " " + c.name() + ": " + c.rule.String())
}

// clausesToFind lists the rules that an existing row must pass for a method to find it.
func (m *Model) clausesToFind(who *caller.Caller, method Method) []clause {
	return m.withClausesToFind(make([]clause, 0, 5), who, method) // inlined, so the list stays on the stack
}

func (m *Model) withClausesToFind(clauses []clause, who *caller.Caller, method Method) []clause {
	s := m.rulesFor(who)
	read, own := s.clause(Read), s.clause(method)
	if clauses = append(clauses, read); own.rule != read.rule {
		clauses = append(clauses, own)
	}
	return m.withFilters(clauses, who)
}

// clausesAfterWrite lists the rules that a row must pass once a method has written it.
func (m *Model) clausesAfterWrite(who *caller.Caller, method Method) []clause {
	return m.withFilters([]clause{m.rulesFor(who).clause(method)}, who)
}

// withFilters appends the clauses that apply to every method: the queryFilter, tenancy and soft deletion.
func (m *Model) withFilters(clauses []clause, who *caller.Caller) []clause {
	for _, c := range [...]clause{
		{source: "queryFilter", rule: m.Filter}, {source: "tenancy", rule: m.tenancy}, {source: "softDelete", rule: m.notDeleted},
	} {
		if c.rule != nil {
			c.as = who
			clauses = append(clauses, c)
		}
	}
	return clauses
}

func allOf(clauses []clause, row rule.Row) predicate.Predicate {
	all := predicate.Allow()
	for _, c := range clauses {
		if all = all.And(c.on(row)); all.IsDeny() {
			break
		}
	}
	return all
}

// Visible holds where a caller may read a row. It is a rule.Check.
func (m *Model) Visible(who *caller.Caller, row rule.Row) predicate.Predicate {
	return allOf(m.clausesToFind(who, Read), row)
}

// HidesRows reports whether the read rules can let a caller see some rows but not others. Soft-deleted rows do not count, since
// they are gone for everyone.
func (m *Model) HidesRows() bool {
	rules := []*rule.Rule{m.Rules[Read], m.Sessions[Read], m.Granted[Read], m.Filter, m.tenancy}
	return slices.ContainsFunc(rules, func(r *rule.Rule) bool { return r.Facts().AsksDatabase })
}

// Offers reports whether a method has any rules, and so whether it may have a tool or a route.
func (m *Model) Offers(method Method) bool {
	return m.Rules.Of(method) != nil && (len(m.Key) > 0 || !method.NeedsKey())
}

// Gate refuses a caller who could never use a method, whatever the rows and grants. It also refuses one who may not read the
// key, since trying ids would reveal it.
func (m *Model) Gate(who *caller.Caller, method Method) error {
	if err := m.Permits(who, method); err != nil || !method.NeedsKey() {
		return err
	}
	for _, column := range m.Key {
		if m.Withholds(column) && m.seesStored(who, column, rule.AnyRow()).IsDeny() {
			return fault.Denied(m.Name + ": reading the key " + column.Name).OrSignIn(who.IsAnonymous())
		}
	}
	return nil
}

// Permits is Gate without the check on the key. It is for steps, in which the author chooses the id.
func (m *Model) Permits(who *caller.Caller, method Method) error {
	if own := m.rulesFor(who).clause(method); !own.rule.Possible(own.as) {
		return m.denied(own).OrSignIn(who.IsAnonymous())
	}
	return nil
}
