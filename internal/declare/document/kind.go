package document

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/lint"
)

// kind is what sets one kind of document apart from the others.
type kind struct {
	name action.Kind
	// recipes are those allowed. The first is the default.
	recipes []string
	// The codes under which this kind's mistakes are reported. Where undescribed is empty, no
	// description is needed.
	wrongRecipe, writes, undescribed lint.Code
	// finish checks and sets what only this kind has.
	finish func(*compiler)
}

var (
	mcpKinds = []kind{
		{action.Tool, []string{queryJSON, commandJSON}, codeToolRecipe, "", codeToolUndescribed, (*compiler).finishTool},
		{action.Resource, []string{queryJSON}, codeResourceWrites, codeResourceWrites, codeResourceUndescribed, (*compiler).finishResource},
		{action.View, []string{queryHTML, wholePage}, codeViewRecipe, codeViewRecipe, codeViewUndescribed, (*compiler).finishView},
		{action.Prompt, []string{promptText}, codePromptRecipe, codePromptWrites, codePromptUndescribed, (*compiler).finishPrompt},
	}
	routeKind = kind{action.Endpoint, []string{queryJSON, commandJSON, queryHTML, wholePage}, codeRouteRecipe, "", "", (*compiler).finishRoute}
)

// kindOf finds a document's kind among those that its folder allows. The first is the default.
func kindOf(decl *Decl, allowed []kind, code lint.Code, findings *lint.Findings) (k kind, found bool) {
	var names []string
	for _, k := range allowed {
		if !decl.Kind.IsSet() || decl.Kind.Value == string(k.name) {
			return k, true
		}
		names = append(names, string(k.name))
	}
	findings.Errorf(decl.Kind.Pos, code, "a document here cannot be of kind %q", decl.Kind.Value).Suggest(decl.Kind.Value, names)
	return k, false
}

// recipeOf is the document's recipe. Where it names none, or a wrong one, what it holds decides.
func (k kind) recipeOf(decl *Decl, findings *lint.Findings) string {
	if slices.Contains(k.recipes, decl.Recipe.Value) {
		return decl.Recipe.Value
	}
	if decl.Recipe.IsSet() {
		findings.Errorf(decl.Recipe.Pos, k.wrongRecipe, "a %s cannot have the recipe %q", k.name, decl.Recipe.Value).
			Hintf("use %s", strings.Join(k.recipes, " or "))
	}
	switch {
	case decl.Steps.IsSet() && slices.Contains(k.recipes, commandJSON):
		return commandJSON
	case decl.Response.HTML != nil && slices.Contains(k.recipes, queryHTML):
		return queryHTML
	default:
		return k.recipes[0]
	}
}
