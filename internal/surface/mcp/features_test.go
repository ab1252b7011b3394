package mcp_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/surface/mcp"
	"github.com/tranquil/tranquil/internal/value"
)

func quote(text string) string { return string(value.AppendString(nil, text)) }

func TestToolListing(t *testing.T) {
	w := newWire(t, mcp.Options{}).as("staff")
	w.rpc("tools/list", `"cursor":null`).ok(
		"result.tools.0.description", `"Says it back."`,
		"result.tools.0.outputSchema.type", `"object"`,
		"result.tools.0._meta", `{"ui":{"resourceUri":"ui://board"}}`,
		"result.tools.0.annotations", `{"readOnlyHint":true,"destructiveHint":false,"idempotentHint":true,"openWorldHint":false}`,
		"result.tools.3.annotations", `{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":false,"openWorldHint":true}`,
		"result.tools.1.inputSchema.properties", `{}`, "result.tools.1.outputSchema", absent, "result.tools.1._meta", absent,
		"result.nextCursor", absent, "result.ttlMs", "60000", "result.cacheScope", `"private"`)
	w.rpc("tools/list", `"cursor":"2"`).ok("error.code", "-32602")
}

func TestASuccessCarriesTheSameJSONTwice(t *testing.T) {
	w := newWire(t, mcp.Options{})
	// Some of the lengths make the reply outgrow its buffer while the result is being quoted from it.
	for _, repeats := range []int{0, 1, 100, 200, 3000} {
		said := quote(strings.Repeat("\"a\\\n<名>\u2028", repeats))
		want := `{"say":` + said + `,"n":"9007199254740993"}`
		w.rpc("tools/call", `"name":"echo","arguments":{"say":`+said+`,"n":9007199254740993}`).ok(
			"result.structuredContent", want, "result.content", `[{"type":"text","text":`+quote(want)+`}]`,
			"result.isError", absent, "result.resultType", `"complete"`)
	}
}

func TestResultsOfOtherForms(t *testing.T) {
	w := newWire(t, mcp.Options{})
	tool := w.Main.Tools[0]
	tool.Run = fixed("{\n\t\"a\": 1\r\n}")
	w.call("echo").ok("result.structuredContent", `{"a":1}`, "result.content.0.text", quote(`{  "a": 1  }`)).hides("\n")
	tool.Run, tool.MediaType = fixed("a,b\n\"1\",2"), "text/csv"
	w.call("echo").ok("result.structuredContent", absent, "result.content.0.text", quote("a,b\n\"1\",2"))
}

func TestArgumentsAsClientsSendThem(t *testing.T) {
	w := newWire(t, mcp.Options{})
	for sent, want := range map[string]string{`null`: `{}`, `{}`: `{}`, `""`: `{}`, `"null"`: `{}`, `"{\"say\":\"a\"}"`: `{"say":"a"}`} {
		w.rpc("tools/call", `"name":"echo","arguments":`+sent).ok("result.structuredContent", want)
	}
	w.log.take()
	for _, sent := range []string{`[]`, `5`, `"[1]"`, `"{oops"`, `"\"{}\""`, `{"typo":1}`} {
		w.rpc("tools/call", `"name":"write","arguments":`+sent).toolError("invalid_arguments")
		w.logged("mcpTool", `"write"`, "outcome", `"invalid_arguments"`)
	}
	w.as("guest").rpc("tools/call", `"name":"refund","arguments":5`).toolError("forbidden")
	w.call("write").ok("result.structuredContent.writes", "1")
}

func TestAPanicIsOneCallsError(t *testing.T) {
	newWire(t, mcp.Options{}).call("panic").toolError("internal").hides("secret cause")
}

func TestRequestKeys(t *testing.T) {
	w := newWire(t, mcp.Options{}).as("staff")
	keyed := w.with("Idempotency-Key", "from-header")
	w.call("refund").ok("result.structuredContent", `{"key":"","recover":false}`)
	keyed.call("refund").ok("result.structuredContent", `{"key":"from-header","recover":false}`)
	keyed.call("refund", `"tranquil/requestKey":"from-meta"`, `"tranquil/recover":true`).
		ok("result.structuredContent", `{"key":"from-meta","recover":true}`)
	w.call("refund", `"tranquil/requestKey":5`).toolError("invalid_arguments")
	w.call("refund", `"tranquil/recover":"true"`).toolError("invalid_arguments")
	w.call("refund", `"tranquil/request_key":"k"`).toolError("invalid_arguments")
	w.call("write", `"tranquil/recover":true`).toolError("invalid_arguments")
	w.call("write").ok("result.structuredContent.writes", "1")
}

func TestIDsReachTheAuditLine(t *testing.T) {
	parent := func(digit string) string { return "00-" + strings.Repeat(digit, 32) + "-00f067aa0ba902b7-01" }
	w := newWire(t, mcp.Options{}).with("X-Request-Id", "req-1", "traceparent", parent("a"))
	w.call("echo")
	w.logged("requestId", `"req-1"`, "traceId", quote(strings.Repeat("a", 32)), "via", `"mcp"`)
	w.call("echo", `"traceparent":"`+parent("b")+`"`)
	w.logged("traceId", quote(strings.Repeat("b", 32)))
	for _, unfit := range []string{strings.Repeat("unfit", 30), "unfit\x1b[0m"} {
		w.with("X-Request-Id", unfit).call("echo")
		reply{t: t, body: w.log.take()[0]}.mentions("requestId").hides("unfit")
	}
}

func TestResources(t *testing.T) {
	w := newWire(t, mcp.Options{}).as("guest")
	w.rpc("resources/list", "").ok(
		"result.resources.*.uri", `"shop://broken" "shop://orders/latest" "ui://board"`, "result.resources.0.mimeType", `"application/json"`,
		"result.resources.2", `{"uri":"ui://board","name":"board","mimeType":"text/html;profile=mcp-app","_meta":{"ui":{"prefersBorder":true}}}`)
	w.rpc("resources/templates/list", "").ok("result.resourceTemplates.*.uriTemplate", `"shop://orders/{id}" "shop://orders/{id}.text.{format}"`)
	w.rpc("resources/read", `"uri":"ui://board"`).ok("result.ttlMs", "0", "result.cacheScope", `"private"`, "result.contents",
		`[{"uri":"ui://board","mimeType":"text/html;profile=mcp-app","text":"<p>\"A\"\n</p>","_meta":{"ui":{"prefersBorder":true}}}]`)

	w.rpc("resources/read", `"uri":"shop://wages"`).ok("error.code", "403", "error.data.error.code", `"forbidden"`)
	w.rpc("resources/read", `"uri":"shop://broken"`).ok("error.code", "-32603").hides("SELECT")
	w.rpc("resources/read", `"uri":"shop://orders/1.text.wide"`).ok("error.code", "-32602", "error.data.error.fields.0.field", `"format"`)
	w.post(legacyRequest(1, "resources/read", `"uri":"shop://nothing"`)).ok("error.code", "-32002")
}

func TestURITemplates(t *testing.T) {
	w := newWire(t, mcp.Options{}).as("guest")
	read := func(uri string) reply {
		return w.with("Mcp-Name", "=?base64?"+base64.StdEncoding.EncodeToString([]byte(uri))+"?=").rpc("resources/read", `"uri":`+quote(uri))
	}
	for rest, want := range map[string]string{
		"A-2": `{"id":"A-2"}`, "latest": `{"latest":true}`, "a%2Fb%20c+d": `{"id":"a/b c+d"}`, "%E5%90%8D前": `{"id":"名前"}`,
		"%2541": `{"id":"%41"}`, "7.text.long": `{"id":"7","format":"long"}`, "7-text-long": `{"id":"7-text-long"}`,
	} {
		read("shop://orders/"+rest).ok("result.contents.0.text", quote(want), "result.contents.0.uri", quote("shop://orders/"+rest))
	}
	for _, uri := range []string{"shop://orders/", "shop://orders/a/b", "shop://orders/a?b", "shop://orders/%zz", "shop://orders/%FF", "xshop://orders/1"} {
		read(uri).ok("error.code", "-32602", "error.data.uri", quote(uri))
	}
}

func TestPrompts(t *testing.T) {
	w := newWire(t, mcp.Options{}).as("guest")
	w.rpc("prompts/list", "").ok("result.prompts.0", `{"name":"greet","description":"A greeting.","arguments":`+
		`[{"name":"id","description":"Whom.","required":true},{"name":"tone","required":false}]}`)
	w.rpc("prompts/get", `"name":"greet","arguments":{"id":"7"}`).
		ok("result.messages", `[{"role":"user","content":{"type":"text","text":"Be warm to 7.\n"}}]`)
	w.rpc("prompts/get", `"name":"greet","arguments":{"id":"abc"}`).ok("error.code", "-32602", "error.data.error.fields.0.field", `"id"`)
	w.rpc("prompts/get", `"name":"review"`).ok("error.data.error.code", `"forbidden"`)
}

func TestCompletion(t *testing.T) {
	w := newWire(t, mcp.Options{})
	complete := func(w wire, ref, name, typed string) reply {
		return w.rpc("completion/complete", `"ref":{`+ref+`},"argument":{"name":"`+name+`","value":"`+typed+`"}`)
	}
	const greet, review = `"type":"ref/prompt","name":"greet"`, `"type":"ref/prompt","name":"review"`
	complete(w, greet, "tone", "F").ok("result.completion", `{"values":["formal","Frank"],"total":2,"hasMore":false}`)
	complete(w, greet, "id", "").ok("result.completion.values", `[]`)
	complete(w, greet, "nothing", "").ok("result.completion.values", `[]`)
	complete(w, greet, "", "").ok("error.code", "-32602")
	complete(w, `"type":"ref/resource","uri":"shop://orders/{id}.text.{format}"`, "format", "s").ok("result.completion.values", `["short"]`)
	complete(w.as("guest"), review, "of", "").ok("error.data.error.code", `"forbidden"`).hides("v1")
	complete(w.as("staff"), review, "of", "").ok(
		"result.completion.values.99", `"v99"`, "result.completion.values.100", absent, "result.completion.total", "120", "result.completion.hasMore", "true")
}
