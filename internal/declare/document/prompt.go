package document

import "github.com/tranquil/tranquil/internal/lint"

func (c *compiler) finishPrompt() {
	c.checkCallableID()
	c.Action.MediaType = "text/plain"
	for _, argument := range c.decl.Input.Value {
		decl := argument.Value
		for key, pos := range map[string]lint.Pos{"policy": decl.Policy.Pos, "writable": decl.Writable.Pos, "widget": decl.Widget.Pos} {
			if pos.Line > 0 {
				c.findings.Errorf(pos, codePromptArgument, "%s has no effect on a prompt's argument", key).Hintf("remove it")
			}
		}
	}
}
