package view

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"golang.org/x/net/html"

	"github.com/tranquil/tranquil/internal/lint"
)

// hole stands on each side of an action's offset in an outline. It is a noncharacter, which no text holds.
const hole = "\uFDD0"

var (
	firstHole = regexp.MustCompile(hole + `(\d+)`)
	// codeURL is a URL whose scheme ends in the template's own colon but has a value in it, or whose content is code.
	codeURL = regexp.MustCompile(`(?i)^\s*(?:[a-z\d+.-]*` + hole + `[a-z\d+.` + hole + `-]*:|javascript:|data:[^,]*(?:html|xml|script|` + hole + `))`)
	// ownOrigin is a URL whose origin the template's own text settles before any value.
	ownOrigin = regexp.MustCompile(`^(?:https?://[\w.:-]+/|/?[\w.-]+/|/[\w.-])`)

	urlAttributes = []string{"href", "xlink:href", "src", "data", "action", "formaction"}
	// mediaElements run no code, whatever they load.
	mediaElements = []string{"img", "image", "audio", "video", "source", "track"}
)

// checkRereadPlaces refuses a value in an attribute that a browser, once it has undone the escaping,
// reads again as markup or as code. html/template lets those pass.
func checkRereadPlaces(root *parse.ListNode, locate func(offset int) lint.Pos, findings *lint.Findings) {
	tokens := html.NewTokenizer(strings.NewReader(outline(root)))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		element := tokens.Token()
		if !slices.Contains(rawTextElements, element.Data) {
			tokens.NextIsNotRawText()
		}
		for _, a := range element.Attr {
			if found, why := firstHole.FindStringSubmatch(a.Val), rereadAs(element, a); found != nil && why != "" {
				offset, _ := strconv.Atoi(found[1]) // the pattern admits only digits
				findings.Errorf(locate(offset), codeUnsafePlace, "a value in %s %s", a.Key, why)
			}
		}
	}
}

// outline is a template's own text, each branch once, with a hole wherever it prints.
func outline(root *parse.ListNode) string {
	var text strings.Builder
	walk(root, func(node parse.Node) {
		if action, ok := node.(*parse.ActionNode); ok && len(action.Pipe.Decl) > 0 {
			return
		}
		switch node := node.(type) {
		case *parse.TextNode:
			text.Write(node.Text)
		case *parse.ActionNode, *parse.TemplateNode:
			fmt.Fprintf(&text, "%s%d%[1]s", hole, node.Position())
		}
	})
	return text.String()
}

// rereadAs says what would become of a value in an attribute, or nothing if it would stay text.
func rereadAs(element html.Token, a html.Attribute) string {
	switch {
	case a.Key == "srcdoc":
		return "would be read as HTML"
	case slices.Contains([]string{"to", "from", "by", "values"}, a.Key) && animatesLink(element):
		return "would become a link that nothing has checked"
	case slices.Contains(urlAttributes, a.Key) && !slices.Contains(mediaElements, element.Data) && codeURL.MatchString(a.Val):
		return "could be run as a script: give the whole URL as one value, or start it with https://"
	case slices.Contains(urlAttributes, a.Key) && (element.Data == "script" || element.Data == "base") && !ownOrigin.MatchString(a.Val):
		return "could choose the site whose script is run: write the host, or the start of a path, before it"
	default:
		return ""
	}
}

func animatesLink(element html.Token) bool {
	return slices.ContainsFunc(element.Attr, func(a html.Attribute) bool {
		return a.Key == "attributename" && (strings.Contains(a.Val, "href") || strings.Contains(a.Val, hole))
	})
}
