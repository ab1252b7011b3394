package mcp

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/value"
)

// resourceIndex finds the resource that a URI addresses.
type resourceIndex struct {
	// fixed and templated keep the catalog's order.
	fixed, templated []*action.Action
	byURI            map[string]*action.Action
	// templates has those with the most literal text first, so that the closest fit wins.
	templates []uriTemplate
}

func newResourceIndex(resources []*action.Action) resourceIndex {
	index := resourceIndex{byURI: map[string]*action.Action{}}
	for _, resource := range resources {
		if !uriVariable.MatchString(resource.URI) {
			index.fixed = append(index.fixed, resource)
			index.byURI[resource.URI] = resource
			continue
		}
		index.templated = append(index.templated, resource)
		index.templates = append(index.templates, newURITemplate(resource))
	}
	slices.SortStableFunc(index.templates, func(a, b uriTemplate) int { return b.literalBytes - a.literalBytes })
	return index
}

// FindResource gives the resource or view at a URI, with the arguments that the URI holds. It is nil if there is none.
func FindResource(server *action.Server, uri string) (*action.Action, value.Object) {
	index := newResourceIndex(server.Resources)
	return index.find(uri)
}

// find gives nil where there is no such resource.
func (index *resourceIndex) find(uri string) (resource *action.Action, variables value.Object) {
	if resource, found := index.byURI[uri]; found {
		return resource, nil
	}
	for _, template := range index.templates {
		if variables, fits := template.match(uri); fits {
			return template.resource, variables
		}
	}
	return nil, nil
}

var uriVariable = regexp.MustCompile(`\{([^{}]+)\}`)

// uriTemplate is a template of RFC 6570's first level: each {variable} is percent-encoded text.
type uriTemplate struct {
	resource     *action.Action
	pattern      *regexp.Regexp
	variables    []string
	literalBytes int
}

func newURITemplate(resource *action.Action) uriTemplate {
	template := uriTemplate{resource: resource}
	for _, found := range uriVariable.FindAllStringSubmatch(resource.URI, -1) {
		template.variables = append(template.variables, found[1])
	}
	literals := uriVariable.Split(resource.URI, -1)
	for i, literal := range literals {
		template.literalBytes += len(literal)
		literals[i] = regexp.QuoteMeta(literal)
	}
	template.pattern = regexp.MustCompile("^" + strings.Join(literals, "([^/?#]+)") + "$")
	return template
}

func (t uriTemplate) match(uri string) (variables value.Object, fits bool) {
	found := t.pattern.FindStringSubmatch(uri)
	if found == nil {
		return nil, false
	}
	for i, name := range t.variables {
		decoded, err := url.PathUnescape(found[i+1])
		if err != nil || !utf8.ValidString(decoded) {
			return nil, false
		}
		if earlier, repeated := variables.Lookup(name); repeated && earlier != value.Text(decoded) {
			return nil, false
		}
		variables.Set(name, value.Text(decoded))
	}
	return variables, true
}
