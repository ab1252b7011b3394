package rule

import "github.com/tranquil/tranquil/internal/lint"

func (c *compiler) sql(source lint.Text) node {
	c.findings.Errorf(source.Pos, codeSQL, "sql rules are not supported")
	return unknown
}
