package document

import (
	"github.com/tranquil/tranquil/internal/action"
)

func (c *compiler) finishTool() {
	c.checkCallableID()
	action.CheckDescription(c.decl.Description, c.findings)
	switch ui := c.decl.UI.Value; {
	case ui.A != nil:
		c.Action.ViewURI, c.Action.ViewPos = ui.A.Value, ui.A.Pos
	case ui.B != nil:
		c.findings.Errorf(c.decl.UI.Pos, codeMisplacedKey, "a tool's ui names a view").Hintf("write table, bar, line, or a view's ui:// uri")
	}
}

func (c *compiler) checkCallableID() {
	if c.decl.ID.IsSet() && !action.IsToolName(c.decl.ID.Value) {
		c.findings.Errorf(c.decl.ID.Pos, codeBadID, "clients refuse the name %q", c.decl.ID.Value).Hintf("use 1 to 64 letters, digits, _ and -")
	}
}
