package crud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/room"
	"github.com/tranquil/tranquil/internal/value"
)

// aggregation is one call of aggregate. It groups a subquery of the guarded rows, so that GROUP BY can name a field whose SQL has
// bound values. It then selects from the groups, so that having and sort can treat each result as a field.
type aggregation struct {
	dialect  db.Dialect
	relation guard.Relation
	names    *resolver
	// zone is nil unless the caller sent one.
	zone *time.Location
	// inner is the subquery's select list.
	inner, groups []db.SQL
	outputs       []outputColumn
	having        predicate.Predicate
	order         order
	// checked are the keys that end each row, if the engine may sort by only a part of one.
	checked keyset
	// limit is the most groups to give. Unless the caller chose it, more are an error.
	limit     int
	isLimited bool
	// followsOrder says that a result may depend on the order of the rows: by its rounding, or by which of two equal values it takes.
	followsOrder bool
}

// outputColumn is one member of each row of the result.
type outputColumn struct {
	name string
	sql  db.SQL
	// of is its type, which the engine may not report. column says how it compares and sorts.
	of     value.Type
	column *db.Column
	// isFromJSON says that it is a member of JSON, or a metric of one. isPeriod says that it starts a period, in a zone that may be nil.
	isFromJSON, isPeriod bool
	zone                 *time.Location
	// isAverage says that trailing zeros mean nothing, although an engine may have had to give it a scale.
	isAverage bool
}

func (t *table) aggregation(who *caller.Caller, params value.Object) (_ *aggregation, err error) {
	var problems faults
	relation := t.filtered(who, t.Guard.Relation(who, guard.Aggregate), params.Get("filter"), &problems)
	s := &aggregation{
		dialect: t.dialect, relation: relation, names: &resolver{table: t, who: who, relation: relation}, limit: t.env.Limits.Rows,
	}
	timeZone := t.ownName(who, timeZoneArgument)
	if s.zone, err = zoneOf(params.Text(timeZone)); err != nil {
		problems.add(timeZone, err.Error())
	}
	for _, group := range distinct(splitNames(params.Get("groupBy"))) {
		if err := s.addGroup(group); err != nil {
			problems.add("groupBy", err.Error())
		}
	}
	metrics := distinct(splitNames(params.Get("metrics")))
	if metrics == nil {
		metrics = []string{"count"}
	}
	for _, metric := range metrics {
		if err := s.addMetric(metric); err != nil {
			problems.add("metrics", err.Error())
		}
	}
	if problems == nil { // otherwise some results have no name
		s.choose(who, params, t.ownName(who, havingArgument), &problems)
	}
	return s, problems.err()
}

// choose reads the arguments that say which groups to give, and in what order.
func (s *aggregation) choose(who *caller.Caller, params value.Object, having string, problems *faults) {
	conditions, _ := params.Get(having).(value.Object)
	c := filterCompiler{dialect: s.dialect, find: s.findResult, faults: problems, mayHavePlaceholders: who.MaySendPlaceholders()}
	s.having, s.order = c.all(conditions, having, 0), order{dialect: s.dialect}
	terms := sortOf(s.dialect, params.Get("sort"), s.findResult, problems)
	for i, group := range s.outputs[:len(s.groups)] {
		result := s.result(i)
		terms = append(terms, result.sortTerms(s.dialect, group.name, false)...)
		if group.isFromJSON { // for the arrays and objects among its values
			terms = append(terms, sortTerm{Column: *result.Column})
		}
	}
	for _, term := range terms {
		s.order.add(term)
	}
	if keys := s.order.keyset(); len(s.groups) > 0 && keys.sortsInPart() {
		s.checked = keys
	}
	if limit, sent := params.Get("limit").(value.Int); sent && limit <= value.Int(s.limit) {
		s.limit, s.isLimited = int(limit), true
	}
}

// findResult also knows a result by what asked for it, as sum:total for sum_total.
func (s *aggregation) findResult(name string) (fieldPath, error) {
	names := make([]string, len(s.outputs))
	for i, made := range s.outputs {
		if names[i] = made.name; made.name == name || made.name == strings.Replace(name, ":", "_", 1) {
			return s.result(i), nil
		}
	}
	return fieldPath{}, errors.New("is not among the results: " + listed(names))
}

// result is an output as a field of the groups.
func (s *aggregation) result(i int) fieldPath {
	made := s.outputs[i]
	column := &guard.Column{Column: made.column, SQL: db.Join(".", groupsAlias, cell(i))}
	if made.column.Declared == "" && made.column.Type.Kind == value.KindDecimal { // an engine may hold a long one as text
		column.SQL = s.dialect.SortKey(column.SQL, made.column, false)
	}
	return fieldPath{field: field{Column: column, alias: made.name}, inJSON: made.isFromJSON && i < len(s.groups)}
}

func distinct(names []string) (kept []string) {
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name], kept = true, append(kept, name)
		}
	}
	return kept
}

var (
	rowsAlias   = db.Raw("guarded")
	groupsAlias = db.Raw("grouped")
)

// take adds an expression to the subquery's select list, and returns its name there.
func (s *aggregation) take(expression db.SQL) db.SQL {
	s.inner = append(s.inner, expression)
	return db.Join(".", rowsAlias, cell(len(s.inner)-1))
}

func (s *aggregation) find(name string) (fieldPath, error) {
	path, err := s.names.find(name)
	if err != nil {
		return path, fmt.Errorf("%s %w", quoted(name), err)
	}
	return path, nil
}

func (s *aggregation) add(asked string, made outputColumn) error {
	if slices.ContainsFunc(s.outputs, func(other outputColumn) bool { return other.name == made.name }) {
		return errors.New(quoted(asked) + " would have the same name as a field in groupBy")
	}
	s.outputs = append(s.outputs, made)
	return nil
}

func misfit(function string, f field) error {
	return fmt.Errorf("%s does not apply to %s, whose type is %s", function, f.alias, f.Type.Kind)
}

func (s *aggregation) addGroup(group string) error {
	period, name, isPeriod := strings.Cut(group, ":")
	if isPeriod = isPeriod && !strings.Contains(period, "."); !isPeriod {
		name = group
	} else if !slices.Contains(db.Periods, db.Period(period)) {
		return errors.New(quoted(period) + " is not a period; allowed: hour, day, week, month, quarter, year")
	}
	path, err := s.find(name)
	if err != nil {
		return err
	}
	f := path.value(s.dialect, value.KindJSON)
	key := s.dialect.GroupKey(f.SQL, f.Column.Column)
	made := outputColumn{name: name, of: f.Type, column: f.Column.Column, isFromJSON: path.inJSON, isPeriod: isPeriod}
	if isPeriod {
		if key, made.zone, err = s.periodOf(f, db.Period(period)); err != nil {
			return err
		}
		made.name, made.column = period+"_"+name, &db.Column{Type: value.KindTimestamp.Type()}
		s.relation = s.relation.SortingLate() // a date may be past the range of a timestamp
	}
	made.sql, s.followsOrder = s.take(key), s.followsOrder || hasEqualForms(f)
	s.groups = append(s.groups, s.dialect.Grouping(made.sql, made.column))
	return s.add(group, made)
}

// hasEqualForms reports whether two values of a field may rank alike and look different. Text is ranked by its code points.
func hasEqualForms(f field) bool { return f.Type.Kind != value.KindText && !f.IsExact() }

var countColumn = &db.Column{Type: value.KindInt.Type()}

func (s *aggregation) addMetric(metric string) error {
	if metric == "count" {
		return s.add(metric, outputColumn{name: metric, sql: db.Raw("count(*)"), column: countColumn})
	}
	function, name, _ := strings.Cut(metric, ":")
	if !slices.Contains([]string{"count", "distinct", "sum", "avg", "min", "max"}, function) || name == "" {
		return errors.New(quoted(metric) +
			" is unknown; allowed: count, sum:FIELD, avg:FIELD, min:FIELD, max:FIELD, count:FIELD, distinct:FIELD")
	}
	path, err := s.find(name)
	if err != nil {
		return err
	}
	memberKind := value.KindDecimal
	if function == "count" || function == "distinct" {
		memberKind = value.KindJSON
	}
	f := path.value(s.dialect, memberKind)
	made := s.measure(function, f)
	made.isFromJSON, made.isAverage = path.inJSON, function == "avg"
	if made.column == f.Column.Column || made.column != nil && made.column.Type.Kind == value.KindFloat { // a least, a greatest or a float
		s.followsOrder = s.followsOrder || hasEqualForms(f)
	}
	if made.name = function + "_" + name; made.sql.IsEmpty() {
		return misfit(function, f)
	}
	return s.add(metric, made)
}

// measure gives no SQL if the function does not apply to the field's type.
func (s *aggregation) measure(function string, f field) outputColumn {
	kind := f.Type.Kind
	isNumber, computed := kind.IsNumber() || kind == value.KindUnknown, &db.Column{Type: value.KindDecimal.Type()}
	if kind == value.KindFloat || kind == value.KindUnknown {
		computed.Type = value.KindFloat.Type()
	}
	switch {
	case function == "count":
		return outputColumn{sql: db.Format("count(?)", s.take(f.SQL)), column: countColumn}
	case function == "distinct":
		return outputColumn{sql: db.Format("count(DISTINCT ?)", s.take(s.dialect.GroupKey(f.SQL, f.Column.Column))), column: countColumn}
	case function == "sum" && kind == value.KindInt:
		return outputColumn{sql: s.dialect.Sum(s.take(f.SQL), f.Type), of: f.Type, column: computed}
	case function == "sum" && isNumber:
		return outputColumn{sql: s.dialect.Sum(s.take(f.SQL), f.Type), column: computed}
	case function == "avg" && isNumber:
		return outputColumn{sql: s.dialect.Average(s.take(f.SQL), f.Type), column: computed}
	case (function == "min" || function == "max") && (isNumber || kind.IsTime() || kind == value.KindText || f.Type.Labels != nil):
		return outputColumn{sql: s.dialect.Extreme(function, s.take(f.SQL), f.Column.Column), of: f.Type, column: f.Column.Column}
	default:
		return outputColumn{}
	}
}

// statement asks for one group more than the limit.
func (s *aggregation) statement() db.SQL {
	list := make([]db.SQL, len(s.outputs))
	for i, made := range s.outputs {
		list[i] = made.sql
	}
	from := s.relation.From()
	if s.followsOrder && (s.relation.HidesKey() || s.relation.HidesIndexed()) {
		from = db.Format("???", from, s.relation.OrderBy(), s.dialect.Fence())
	}
	if len(s.inner) > 0 {
		from = db.Format("FROM (SELECT ? ?) AS ?", numbered(s.inner), from, rowsAlias)
	}
	if len(s.groups) > 0 {
		from = db.Format("? GROUP BY ?", from, db.Join(", ", s.groups...))
	} else if s.having.IsAllow() {
		return db.Format("SELECT ? ?", db.Join(", ", list...), from)
	}
	if !s.having.IsAllow() { // or a planner could test a group's field on hidden rows, where computing it may fail
		from = db.Format("??", from, s.dialect.Fence())
	}
	groups := db.Format("(SELECT ? ?) AS ?", numbered(list), from, groupsAlias)
	selected := []db.SQL{db.Raw("*")}
	for _, key := range s.checked {
		selected = append(selected, key.sql)
	}
	return db.Format("SELECT ? ? ? LIMIT ?", db.Join(", ", selected...), s.having.Clause(groups), s.order.clause(), literal(s.limit+1))
}

func (t *table) aggregate(ctx context.Context, call *action.Call, dst []byte) ([]byte, error) {
	s, err := t.aggregation(call.Caller, call.Params)
	if err != nil {
		return nil, err
	}
	limits, start, groups := t.env.Limits, len(dst), 0
	dst = append(dst, `{"data":[`...)
	err = t.env.Engine.Query(ctx, s.statement(), s.checked.checkingOrder(func(row db.Row) error {
		switch groups++; {
		case groups > s.limit && s.isLimited:
			return nil
		case groups > s.limit:
			return fault.New(fault.TooLarge,
				"There are more than %d groups. Send limit, narrow the filter, or group by fewer fields.", s.limit)
		case groups > 1:
			dst = append(dst, ',')
		}
		group := make(value.Object, len(s.outputs))
		for i, made := range s.outputs {
			group[i] = value.Member{Name: made.name, Value: made.read(row, i)}
		}
		dst = value.AppendJSON(dst, group)
		if err := limits.CheckResult(call, len(dst)-start); err != nil {
			return err
		}
		return room.Grow(ctx, len(dst))
	}))
	if groups > s.limit {
		return append(dst, `],"more":true}`...), err
	}
	return append(dst, "]}"...), err
}

// read converts a cell to its field's type. A value that does not fit is returned as it is stored.
func (f outputColumn) read(row db.Row, column int) value.Value {
	v := row.Value(column)
	if f.isPeriod {
		return asStart(v, f.of.Kind, f.zone)
	}
	if text, isText := v.(value.Text); isText && f.of.Kind == value.KindJSON {
		if document, wellFormed := value.CompactJSON([]byte(text)); wellFormed {
			v = document
		}
	}
	if document, isJSON := v.(value.JSON); isJSON {
		if number, err := value.ParseDecimal(string(document)); err == nil && f.isFromJSON {
			return value.JSON(shortest(number))
		}
		return document
	}
	if number, isDecimal := v.(value.Decimal); isDecimal && (f.isFromJSON || f.isAverage && row.Columns()[column].Type.HasScale) {
		return value.Text(shortest(number))
	}
	if exact, isNumber := value.AsDecimal(v); isNumber && f.of.HasScale {
		return exact.Round(f.of.Scale)
	} else if isNumber && f.of.Kind == value.KindInt { // a sum may be past the range of an integer
		if whole, err := value.Convert(exact, f.of); err == nil {
			return whole
		} else if exact.Round(0).Cmp(exact) == 0 {
			return exact
		}
	}
	if row.Columns()[column].Type.Kind != value.KindUnknown && f.of.Kind != value.KindBool { // a boolean may come as an integer
		return v
	}
	if converted, err := value.Convert(v, f.of); err == nil {
		return converted
	}
	return v
}

// shortest spells a number from JSON in one way, whatever scale the engine gave it.
func shortest(number value.Decimal) string {
	text := number.String()
	if strings.Contains(text, ".") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}
