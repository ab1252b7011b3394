package rule

import (
	"errors"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lang/twoway"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// rowSign replaces $, which an engine would take for a parameter. It has the same length, so offsets in errors stay right.
const rowSign = "\x01"

// Inspector reads the condition of an sql rule, with the views and functions that it uses.
type Inspector interface {
	SecuredReads(condition string) []SecuredRead
	Failures(condition string) []Failure
}

// Failure is a part of an sql rule that can raise an error.
type Failure struct {
	Cause string
	// OnOtherRows says that it may do so for other rows than the rule's own.
	OnOtherRows bool
}

// sqlRule is a rule in two-way SQL.
type sqlRule struct {
	template *twoway.Template
	reader   conditionReader
	// prepared caches the conditions that were checked at load, by their rendered text.
	prepared map[string]condition
}

func (c *compiler) sql(source lint.Text) node {
	syntax, errorsBefore := c.Engine.Dialect().Syntax(), c.findings.Errors()
	scope := twoway.Scope{Names: caller.Scope, Absence: twoway.AbsentIsUnknown}
	template := twoway.Parse(c.withRowSigns(source, syntax), syntax, scope, c.findings)
	if template == nil || c.findings.Errors() > errorsBefore {
		return unknown{}
	}
	r := &sqlRule{template: template, reader: newConditionReader(c.Schema, c.Table, c.Engine.Dialect()), prepared: map[string]condition{}}
	variants, _ := template.Variants()
	var columns []string
	for _, variant := range variants {
		read := r.reader.read(variant.SQL.Text)
		if !c.prepare(read, variant, source.Pos) {
			return unknown{}
		}
		r.prepared[variant.SQL.Text], columns = read, append(columns, read.columns...)
		c.reaches = append(c.reaches, r.reader.reaches(variant.SQL.Text, read.tables)...)
	}
	c.rule.facts.Follows = append(c.rule.facts.Follows, columns...)
	return c.readsColumns(columns, r)
}

func (c *compiler) withRowSigns(source lint.Text, syntax lex.Syntax) lint.Text {
	var text strings.Builder
	for _, token := range lex.Tokens(source.Value, syntax) {
		if token.Text == "$" {
			token.Text = rowSign
			if c.Table == nil {
				c.findings.Errorf(source.At(token.Offset), codeOutOfPlace, "only a model's rules have a row")
			}
		}
		text.WriteString(token.Text)
	}
	source.Value = text.String()
	return source
}

// prepare has the database check one variant of the rule, and reports why it is refused.
func (c *compiler) prepare(read condition, variant twoway.Variant, at lint.Pos) bool {
	if read.mistake != "" {
		c.findings.Errorf(variant.PosOf(read.mistakeAt), codeSQL, "%s", read.mistake)
		return false
	}
	holds := read.sql(c.Engine.Dialect(), Row{}, variant.SQL.Args)
	query := db.Format("SELECT 1 WHERE ?", holds)
	if c.Table != nil {
		query = db.Format("SELECT 1 FROM ? WHERE ?", Row{}.From(c.Table.TableName), holds)
	}
	described, err := db.DescribeAuthored(c.ctx, c.Engine, query)
	switch refused, isRefusal := errors.AsType[*db.StatementError](err); {
	case isRefusal:
		c.findings.Errorf(at, codeSQL, "the database refuses this condition: %s", strings.ReplaceAll(refused.Message, outerAlias, "$")).
			Hintf("%s", refused.Hint)
	case err != nil:
		c.findings.Errorf(at, codeSQL, "this condition could not be checked: %v", err)
	case !described.ReadOnly:
		c.findings.Errorf(at, codeSQL, "a rule must only read")
	case described.Misjudgment != nil:
		c.findings.Errorf(at, codeSQL, "in this rule, %s", described.Misjudgment.Message).Hintf("%s", described.Misjudgment.Hint)
	case c.Inspector == nil:
		return true
	default:
		written := strings.ReplaceAll(variant.SQL.Text, rowSign, outerAlias)
		c.rule.facts.Failures = append(c.rule.facts.Failures, c.Inspector.Failures(written)...)
		c.rule.facts.Queries = append(c.rule.facts.Queries, written)
		return c.checkSecuredReads(holds.Text, at)
	}
	return false
}

func (r *sqlRule) eval(who *caller.Caller, row Row, wanted bool) predicate.Predicate {
	rendered, err := r.template.Render(who)
	if err != nil {
		return predicate.Deny()
	}
	read, known := r.prepared[rendered.Text]
	if !known { // a bound list of another length renders as different text
		read = r.reader.read(rendered.Text)
	}
	if read.mistake != "" {
		return predicate.Deny()
	}
	holds := predicate.Opaque(read.sql(r.reader.dialect, row, rendered.Args), read.hasSubquery)
	if wanted {
		return holds
	}
	return predicate.False(holds)
}

func (c condition) sql(dialect db.Dialect, row Row, values []db.Arg) db.SQL {
	args := make([]db.Arg, len(c.binds))
	for i, b := range c.binds {
		switch args[i] = values[b.source]; {
		case b.column == nil || b.column.Type.Kind == value.KindUnknown:
			if value.KindOf(args[i].Value) == value.KindText {
				args[i].Value = fitOrNull(args[i].Value, textType)
			}
		case b.isIdentity:
			v, _ := Identity(dialect, args[i].Value, b.column) // null if it does not fit
			args[i] = db.Arg{Value: v, Type: b.column.Type}
		default:
			args[i] = db.Arg{Value: fitOrNull(args[i].Value, b.column.Type), Type: b.column.Type}
		}
	}
	return db.SQL{Text: "(" + strings.Join(c.parts, row.Alias().Text) + ")", Args: args}
}

func fitOrNull(v value.Value, to value.Type) value.Value {
	if v, ok := fit(v, to); ok {
		return v
	}
	return nil
}
