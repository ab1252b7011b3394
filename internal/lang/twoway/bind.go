package twoway

import (
	"regexp"
	"slices"

	"github.com/tranquil/tranquil/internal/lang/sqltext"
	"github.com/tranquil/tranquil/internal/value"
)

func (p *parser) appendBind(nodes []node, comment sqltext.Token) []node {
	before := p.before
	source, _ := p.inside(comment, len("/*"))
	isList, found := p.skipDummy()
	if !found {
		p.errorf(comment.Offset, codeDummy, "the bind %s has no dummy value after it", comment.Text).
			Hintf("follow it with one, as in /* id */ 1; write a remark as /** … */ or after --")
		return nodes
	}
	b := bind{value: p.expression(source), offset: comment.Offset}
	switch {
	case isList != before[0].Is("in"):
		p.errorf(comment.Offset, codeDummy, "a list is bound right after IN, with a dummy in parentheses").Hintf("write IN /* ids */ (1, 2)")
	case !isList:
		// The spaces keep the engine's placeholder from joining a word beside it.
		if endsInWord(before[0], comment.Offset) {
			nodes = appendText(nodes, " ", comment.Offset)
		}
		if nodes = append(nodes, &b); len(p.tokens) > 0 && p.tokens[0].Kind >= sqltext.Word && p.tokens[0].Kind <= sqltext.Number {
			nodes = appendText(nodes, " ", comment.Offset)
		}
	case b.value != nil && !mayBeList(b.value.Type()):
		p.errorf(comment.Offset, codeDummy, "%s is of type %s, and IN takes an array", source.Value, b.value.Type().Kind)
	default:
		nodes = append(nodes, &list{bind: b, negated: before[1].Is("not")})
	}
	return nodes
}

func endsInWord(token sqltext.Token, at int) bool {
	return token.Offset+len(token.Text) == at && (token.Kind == sqltext.Word || token.Kind == sqltext.Number)
}

func mayBeList(t value.Type) bool {
	return t.Kind == value.KindList || t.Kind == value.KindJSON || t.Kind == value.KindUnknown
}

var (
	wordDummies  = []string{"null", "true", "false", "current_date", "current_time", "current_timestamp"}
	literalTypes = []string{"date", "time", "timestamp", "timestamptz", "interval", "uuid", "json", "jsonb"}
)

// skipDummy passes over the value that follows a bind.
func (p *parser) skipDummy() (isList, found bool) {
	p.skipSpace()
	if len(p.tokens) == 0 {
		return false, false
	}
	first := p.take()
	switch {
	case first.Is("("):
		return true, p.skipTo("(", ")")
	case first.Kind == sqltext.String, first.Kind == sqltext.Number, slices.ContainsFunc(wordDummies, first.Is):
		return false, true
	case first.Is("-"), first.Is("+"):
		return false, p.skip(sqltext.Number)
	case slices.ContainsFunc(literalTypes, first.Is):
		return false, p.skip(sqltext.String)
	case first.Is("array") && len(p.tokens) > 0 && p.take().Is("["):
		return false, p.skipTo("[", "]")
	default:
		return false, false
	}
}

func (p *parser) skipSpace() {
	for len(p.tokens) > 0 && p.tokens[0].Kind == sqltext.Space {
		p.take()
	}
}

func (p *parser) skip(kind sqltext.Kind) bool {
	p.skipSpace()
	return len(p.tokens) > 0 && p.take().Kind == kind
}

// skipTo passes over literals up to the bracket that closes one just opened. It stops at a comment or
// a subquery, which is SQL that the author did not mean to lose.
func (p *parser) skipTo(opener, closer string) bool {
	for depth := 1; len(p.tokens) > 0; {
		switch token := p.take(); {
		case token.Kind == sqltext.BlockComment, token.Is("select"):
			return false
		case token.Is(opener):
			depth++
		case token.Is(closer):
			if depth--; depth == 0 {
				return true
			}
		}
	}
	return false
}

var holePattern = regexp.MustCompile(`\{([^{}]*)\}`)

func (p *parser) paste(comment sqltext.Token) node {
	source, _ := p.inside(comment, len("/*#"))
	n, from := &paste{offset: comment.Offset}, 0
	for _, match := range holePattern.FindAllStringSubmatchIndex(source.Value, -1) {
		name := source.Slice(match[2], match[3])
		h := hole{value: p.expression(name), key: keyOf(name.Value)}
		if h.value != nil && h.value.Type().Labels == nil {
			p.findings.Errorf(name.Pos, codePaste, "%s is not an enum input, and nothing else may be pasted into SQL", name.Value).
				Hintf("give the input an enum, or bind it as /* %s */", name.Value)
		}
		if h.value == nil {
			return n
		}
		h.optional = slices.Contains(p.scope.Optional, keyOf(h.value.Source().Value)) ||
			p.scope.Params[h.key] != nil && slices.Contains(p.scope.Optional, keyOf(p.scope.Params[h.key].Source().Value))
		n.texts, n.holes, from = append(n.texts, source.Value[from:match[0]]), append(n.holes, h), match[1]
	}
	n.texts = append(n.texts, source.Value[from:])
	p.checkPaste(n)
	return n
}

// checkPaste sees to it that no label opens a string or a comment, or ends the statement.
func (p *parser) checkPaste(n *paste) {
	for _, variant := range sampleAll(p.source, []node{n}) {
		for _, token := range sqltext.Tokens(variant.SQL.Text, p.syntax) {
			if token.Kind != sqltext.Space && (token.IsBlank() || token.Kind >= sqltext.Bind || token.Is(";")) {
				p.errorf(n.offset, codePaste, "%q is not a whole piece of SQL", variant.SQL.Text)
				return
			}
		}
	}
}
