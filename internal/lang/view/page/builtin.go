package page

// BuiltinNames lists the views that need no template.
var BuiltinNames = []string{"table", "bar", "line"}

var builtins = map[string][]byte{
	"table": builtin("Table", "table.css", "table.js"),
	"bar":   builtin("Bar chart", "chart.css", "chart.js", "bar.js"),
	"line":  builtin("Line chart", "chart.css", "chart.js", "line.js"),
}

// Builtin gives the complete page of a view that draws a tool's live result. Callers share it, and
// must not change it.
func Builtin(name string) (html []byte, found bool) {
	html, found = builtins[name]
	return html, found
}

func builtin(title, styles string, scripts ...string) []byte {
	body := inline("style", "result.css", styles) + "<main></main>" + inline("script", append([]string{"result.js"}, scripts...)...)
	return App(nil, []byte(body), title, "en")
}
