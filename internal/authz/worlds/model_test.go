package worlds

import (
	"maps"
	"slices"

	"github.com/tranquil/tranquil/internal/app/apptest"
)

// model is what the app declares of a table.
type model struct {
	read, list, filter    condition
	anonymous, softDelete bool
	history               bool
	// writes holds the rules of create, update and delete. A method with none is not offered.
	writes map[string]condition
	// readable and writable hold the rules of fields.
	readable, writable map[string]condition
	masks              map[string]mask
	excluded           []string
	// stepColumns are those that the table's commands write.
	stepColumns []string
	// vacancy, if set, is checked by the command that creates.
	vacancy *vacancy
}

type mask struct {
	kind   string
	unmask condition
}

var writeMethods = []string{"create", "update", "delete"}

func (d dice) model(t *table) model {
	m := model{
		anonymous: d.oneIn(2), softDelete: d.oneIn(3),
		writes: map[string]condition{}, readable: map[string]condition{}, writable: map[string]condition{}, masks: map[string]mask{},
	}
	hideable, excludable := []string{"cost", "code", "region", "card", "due"}, []string{"note", "meta.pin", "meta.parts.pin", "code"}
	if t.parent != nil {
		hideable, excludable = append(hideable, "parent_id"), append(excludable, "parent_id.region")
	}
	m.read, m.list = d.condition(t, 2), pick(d, isAny, isAuthenticated, d.condition(t, 1))
	if d.oneIn(5) {
		m.filter = d.condition(t, 1)
	} else if t.has("per") && d.oneIn(4) {
		m.filter = compare(term{"row.per", func(_ viewer, r row) any { return r["per"] }}, ">", constant(2))
	}
	for _, method := range writeMethods {
		m.writes[method] = pick(d, isAny, isAuthenticated, isOwner, d.condition(t, 1), d.condition(t, 1))
	}
	for _, column := range some(d, 3, hideable...) {
		m.readable[column] = d.condition(t, 1)
	}
	for _, column := range some(d, 4, "level", "cost", "region") {
		m.writable[column] = d.condition(t, 1)
	}
	if !d.oneIn(4) {
		m.masks["card"] = d.mask(t, "fixed", "email", "email", "last4")
	}
	if t.key == maskedKey {
		m.masks["id"] = d.mask(t, "fixed", "last4")
	}
	m.excluded = some(d, 4, excludable...)
	m.stepColumns = append(some(d, 3, t.dataColumns()...), "price")
	m.stepColumns = slices.Compact(slices.Sorted(slices.Values(m.stepColumns)))
	if t.parent != nil && (t.onDelete != "" || t.parent.sweeps != "") && d.oneIn(2) { // rules that may well allow what the database does
		m.read, m.filter, m.softDelete = pick(d, isAny, parentIsVisible(t)), condition{}, false
		m.writes["update"], m.writes["delete"] = m.read, pick(d, m.read, isAuthenticated, isOwner)
	}
	if d.oneIn(3) {
		m.vacancy = d.vacancy()
	}
	return m
}

func (d dice) mask(t *table, kinds ...string) mask {
	if d.oneIn(3) {
		return mask{kind: pick(d, kinds...)}
	}
	return mask{pick(d, kinds...), d.condition(t, 1)}
}

// dataColumns are those that a create or an update may send, besides a new row's key and seq.
func (t *table) dataColumns() []string {
	columns := []string{"level", "cost", "region", "card", "code", "note", "shared", "due", "price"}
	if t.parent != nil {
		columns = append(columns, "parent_id")
	}
	if t.lead != nil && !t.lead.indirect {
		columns = append(columns, "lead_id")
	}
	return columns
}

// comparableColumns are those by which a caller may filter, sort and group.
func (t *table) comparableColumns() []string {
	return where([]string{"level", "cost", "region", "card", "code", "shared", "due", "price", "loud", "per"}, t.has)
}

// hasOrderlyKey reports whether the key alone decides the order of rows for every caller.
func (t *table) hasOrderlyKey() bool { return !t.twins && t.key != maskedKey }

// files is the app: the models, a command for each write, and a tool and a route for each statement.
func (w *world) files() apptest.Files {
	files := apptest.Files{"tranquil.yml": apptest.Settings + "policies: {anyone: IsAuthenticated}\n" + w.trustedFunctions()}
	if w.hasPolicies() {
		files["tranquil.yml"] += rowSecurity
	}
	if w.declaresUnit {
		files["tranquil.yml"] += "timeUnits: {teams.due: milliseconds, projects.due: milliseconds, tasks.due: milliseconds}\n"
	}
	if w.tenancy {
		files["tranquil.yml"] += "tenancy: {column: tenant_id}\n"
	}
	for _, t := range w.tables() {
		files["models/"+t.name+".yml"] = encode(t.declaration())
		for method := range t.writes {
			files["mcp/"+t.commandName(method)+".yml"] = encode(t.command(method))
		}
	}
	if w.reviews {
		w.reviewedOnly(files)
	}
	if w.confirms {
		askFirst(files)
	}
	if w.mirror.isServed() {
		files["models/mirror.yml"] = encode(w.mirror.declaration())
	}
	if w.hasDigests {
		files["models/digests.yml"] = digestModel
	}
	for _, s := range w.statements {
		document := s.declaration()
		files["mcp/"+s.name+".yml"] = encode(document)
		document["id"], document["kind"] = "get_"+s.name, "route"
		files["web/"+s.name+"/get.yml"] = encode(document)
	}
	return files
}

func (t *table) declaration() row {
	permissions, paths := row{"list": t.list.text, "read": t.read.text}, []row{}
	for method, rule := range t.writes {
		permissions[method] = rule.text
	}
	if t.parent != nil {
		paths = append(paths, row{"path": "parent_id"})
	}
	if t.child != nil {
		paths = append(paths, row{"path": "children", "from": t.child.name + ".parent_id", "limit": mostChildren})
	}
	methods := append(slices.Sorted(maps.Keys(permissions)), "aggregate")
	declared := row{
		"name": t.name, "table": t.name, "owner": "owner_id", "allowAnonymous": t.anonymous, "permissions": permissions,
		"fields": t.fieldDeclarations(), "queryFields": append(t.comparableColumns(), "meta"), "populatePaths": paths,
		"search":      searchedColumns,
		"writeFields": slices.Concat(t.keyColumns(), []string{"seq"}, t.dataColumns()),
		"rest":        "/" + t.name, "mcp": row{"toolPrefix": t.name, "methods": methods, "excludeFields": t.excluded},
	}
	if t.filter.isSet() {
		declared["queryFilter"] = t.filter.text
	}
	if t.history {
		declared["history"] = true
	}
	if t.softDelete {
		declared["softDelete"] = "gone"
	}
	if !t.hasOrderlyKey() {
		declared["sort"] = "seq"
	}
	return declared
}

func (t *table) fieldDeclarations() map[string]row {
	fields := map[string]row{}
	declare := func(column, key, text string) {
		if fields[column] == nil {
			fields[column] = row{}
		}
		fields[column][key] = text
	}
	for column, rule := range t.readable {
		declare(column, "read", rule.text)
	}
	for column, rule := range t.writable {
		declare(column, "write", rule.text)
	}
	for column, m := range t.masks {
		if declare(column, "mask", m.kind); m.unmask.isSet() {
			declare(column, "unmask", m.unmask.text)
		}
	}
	return fields
}

func (t *table) commandName(method string) string { return "do_" + method + "_" + t.name }

// command is a tool with one step, which writes its inputs to the table.
func (t *table) command(method string) row {
	inputs, values, key := row{}, row{}, row{}
	for _, column := range t.keyColumns() {
		inputs[column], key[column] = row{"type": t.inputType(column), "required": true}, "params."+column
	}
	step := row{"model": t.name, "id": idArgument(key)}
	if method == "create" {
		step, values = row{"model": t.name}, key
		inputs["seq"], values["seq"] = row{"type": "integer"}, "params.seq"
	}
	if method != "delete" {
		for _, column := range t.stepColumns {
			inputs[column], values[column] = row{"type": t.inputType(column)}, "params."+column
		}
		step["values"] = values
	}
	command := row{
		"id": t.commandName(method), "description": "Write.", "security": row{"auth": "bearer", "policy": "anyone"},
		"input": inputs, "steps": []row{{"id": "step", method: step}},
	}
	if method == "create" && t.vacancy != nil {
		maps.Copy(command, t.vacancy.declaration(t))
	}
	return command
}

func (t *table) inputType(column string) string {
	isID := column == "id" || column == "lead_id"
	switch {
	case column == "parent_id":
		return t.parent.inputType("id")
	case column == "level", column == "cost", isID && (t.key == integerKey || t.key == compositeKey):
		return "integer"
	case column == "due", isID && t.key == timeKey:
		return "datetime"
	case column == "shared":
		return "boolean"
	case column == "price":
		return "decimal"
	default:
		return "string"
	}
}
