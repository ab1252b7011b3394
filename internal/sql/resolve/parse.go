package resolve

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
	"github.com/sqlc-dev/oliphant/parser"
)

// maxTreeDepth also bounds what nests with no brackets, such as a long chain of + or UNION.
const maxTreeDepth = 150

type node = *ast.Node

// parse gives the one SELECT of the text, after checking that it holds nothing that the resolver would overlook.
func (r *resolver) parse() *ast.SelectStmt {
	if at, flaw := r.text.flaw(); flaw != "" {
		r.at = int32(at)
		r.failf("%s", flaw)
	}
	tree, err := parser.ParseToTree(r.text.source)
	if syntaxError, ok := errors.AsType[*parser.Error](err); ok {
		runes := []rune(r.text.source)
		r.at = int32(len(string(runes[:min(max(syntaxError.Cursorpos-1, 0), len(runes))])))
		r.failf("%.200s. The language is PostgreSQL's SELECT: quote text with ' and names with \".", syntaxError.Message)
	}
	r.check(err)
	if len(tree.Stmts) > 1 {
		r.at = tree.Stmts[1].StmtLocation
	}
	if len(tree.Stmts) != 1 || tree.Stmts[0].Stmt.GetSelectStmt() == nil {
		r.failf("Send exactly one SELECT. This tool only reads, and the schema tool lists the tables.")
	}
	r.screen(reflect.ValueOf(tree.Stmts[0].Stmt), 0)
	return tree.Stmts[0].Stmt.GetSelectStmt()
}

// understood lists each node of the parser's tree that the resolver handles, with the fields that it
// reads or that mean nothing. A node or a field that a later parser adds is refused until it is listed.
var understood = func() map[string][]string {
	nodes := map[string][]string{}
	for line := range strings.Lines(`SelectStmt distinct_clause target_list from_clause where_clause group_clause having_clause
		SelectStmt window_clause values_lists sort_clause limit_offset limit_count limit_option with_clause op all larg rarg
		WithClause ctes recursive
		CommonTableExpr ctename aliascolnames ctematerialized ctequery
		ResTarget name val
		SortBy node sortby_dir sortby_nulls
		GroupingSet kind content
		WindowDef name refname partition_clause order_clause frame_options start_offset end_offset
		RangeVar schemaname relname inh relpersistence alias
		RangeSubselect lateral subquery alias
		RangeFunction lateral ordinality functions alias
		JoinExpr jointype is_natural larg rarg using_clause quals
		Alias aliasname colnames
		ColumnRef fields
		A_Star
		A_Const ival fval boolval sval isnull
		A_Expr kind name lexpr rexpr rexpr_list_start rexpr_list_end
		A_ArrayExpr elements list_start list_end
		A_Indirection arg indirection
		A_Indices is_slice lidx uidx
		BoolExpr boolop args
		NullTest arg nulltesttype
		BooleanTest arg booltesttype
		CaseExpr arg args defresult
		CaseWhen expr result
		CoalesceExpr args
		MinMaxExpr op args
		RowExpr args row_format
		SubLink sub_link_type testexpr oper_name subselect
		FuncCall funcname args agg_order agg_filter over agg_within_group agg_star agg_distinct funcformat
		NamedArgExpr arg name argnumber
		GroupingFunc args
		SQLValueFunction op typmod
		TypeCast arg type_name
		TypeName names typmods typemod array_bounds
		CollateClause arg collname
		List items
		String sval
		Integer ival
		Float fval
		Boolean boolval`) {
		words := strings.Fields(line)
		name := words[0]
		nodes[name] = append(append(nodes[name], "location"), words[1:]...)
	}
	return nodes
}()

// advice says what to do instead of some nodes and fields that are refused.
var advice = map[string]string{
	"into_clause":      "SELECT INTO would write, and this tool only reads. Leave INTO out.",
	"locking_clause":   "Rows cannot be locked here. Leave FOR UPDATE or FOR SHARE out.",
	"InsertStmt":       "This tool only reads.",
	"UpdateStmt":       "This tool only reads.",
	"DeleteStmt":       "This tool only reads.",
	"MergeStmt":        "This tool only reads.",
	"ParamRef":         "There are no parameters. Write the value into the statement.",
	"RangeTableSample": "TABLESAMPLE is not supported. Use ORDER BY random() LIMIT n.",
	"search_clause":    "SEARCH is not supported. Carry a depth or a path in a column, and sort by it.",
	"cycle_clause":     "CYCLE is not supported. Carry the path in an array, and test it with <> ALL (path).",
	"use_op":           "ORDER BY USING is not supported. Use ASC or DESC.",
	"catalogname":      "Name a table without its database.",
	"alias":            "A join cannot have an alias. Put it in a subquery.",
}

// layout describes a struct of the parser's tree. Its own reflection, that of Protocol Buffers, takes twice as long as parsing.
type layout struct {
	// isChoice says that the struct only holds one of several kinds of value, as a Node does.
	isChoice, isUnderstood bool
	fields                 []layoutField
}

type layoutField struct {
	index        int
	name         string
	isUnderstood bool
}

// layouts holds a *layout for each reflect.Type that has been met.
var layouts sync.Map

func layoutOf(of reflect.Type) *layout {
	if l, known := layouts.Load(of); known {
		return l.(*layout)
	}
	l := &layout{isChoice: of.Name() == "Node", isUnderstood: understood[of.Name()] != nil}
	for field := range of.Fields() {
		if !field.IsExported() {
			continue
		}
		tag, owner := field.Tag.Get("protobuf"), of.Name()
		_, name, _ := strings.Cut(tag, "name=")
		name, _, _ = strings.Cut(name, ",")
		if strings.HasSuffix(tag, ",oneof") { // such a struct is named after the one whose choice it is, as A_Const_Ival
			l.isChoice, owner = true, owner[:strings.LastIndexByte(owner, '_')]
		}
		// A choice itself passes, and so does any kind of node, since what it holds is screened next.
		passes := field.Type.Kind() == reflect.Interface || strings.HasPrefix(of.Name(), "Node_") ||
			slices.Contains(understood[owner], name)
		l.fields = append(l.fields, layoutField{field.Index[0], name, passes})
	}
	layouts.Store(of, l)
	return l
}

// screen checks a pointer to a struct of the tree, and all that is in it.
func (r *resolver) screen(pointer reflect.Value, depth int) {
	if pointer.IsNil() {
		return
	}
	if located, ok := pointer.Interface().(interface{ GetLocation() int32 }); ok && located.GetLocation() > 0 {
		r.at = located.GetLocation()
	}
	message := pointer.Elem()
	l := layoutOf(message.Type())
	switch {
	case l.isChoice:
	case !l.isUnderstood:
		r.unsupported(message.Type().Name())
	case depth > maxTreeDepth:
		r.failf("The statement is nested more than %d deep. Split it up, or use IN or VALUES for a long list.", maxTreeDepth)
	default:
		depth++
	}
	for _, field := range l.fields {
		switch v := message.Field(field.index); {
		case v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0:
		case !field.isUnderstood:
			r.unsupported(field.name)
		case v.Kind() == reflect.Pointer:
			r.screen(v, depth)
		case v.Kind() == reflect.Interface:
			r.screen(v.Elem(), depth)
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				r.screen(v.Index(i), depth)
			}
		}
	}
}

func (r *resolver) unsupported(what string) {
	if instead, known := advice[what]; known {
		r.failf("%s", instead)
	}
	r.failf("This syntax (%s) is not supported. Write it with ordinary functions, joins and subqueries.", what)
}

// texts reads a list of names.
func texts(nodes []node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.GetString_().GetSval()
	}
	return names
}

// builtinName reads the name of a function, operator or type. The parser qualifies those of SQL's own syntax.
func (r *resolver) builtinName(nodes []node) string {
	names := texts(nodes)
	if len(names) > 2 || len(names) == 2 && names[0] != "pg_catalog" {
		r.failf("Only built-in functions, operators and types can be used, by their bare names.")
	}
	return names[len(names)-1]
}

// Quote writes a name as a query must. Letter case needs no quotes, since names match whatever their case.
func Quote(name string) string {
	if scanned, err := oliphant.Scan(name); err == nil && len(scanned.Tokens) == 1 && plainName.MatchString(name) {
		kind := scanned.Tokens[0].KeywordKind
		if kind != ast.KeywordKind_RESERVED_KEYWORD && kind != ast.KeywordKind_TYPE_FUNC_NAME_KEYWORD {
			return name
		}
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
