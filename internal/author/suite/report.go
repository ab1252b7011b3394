package suite

import (
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/lint"
)

// Report is how a run went.
type Report struct {
	// Passed says that every test passed, and that every threshold was met.
	Passed bool     `json:"passed"`
	Tests  []Result `json:"tests"`
	// Coverage is nil where a pattern chose the tests.
	Coverage []Coverage `json:"coverage,omitempty"`
}

// Result is how one test went.
type Result struct {
	Name    string   `json:"name"`
	Pos     lint.Pos `json:"at"`
	Passed  bool     `json:"passed"`
	Seconds float64  `json:"seconds"`
	Failure *Failure `json:"failure,omitempty"`
}

// Coverage is how much of one kind the tests reached.
type Coverage struct {
	Kind      string    `json:"kind"`
	Covered   int       `json:"covered"`
	Total     int       `json:"total"`
	Percent   float64   `json:"percent"`
	Threshold float64   `json:"threshold"`
	Missing   []Missing `json:"missing"`
}

// Missing is something that no test reached.
type Missing struct {
	Name string   `json:"name"`
	Pos  lint.Pos `json:"at"`
}

func (c Coverage) isShort() bool { return c.Percent < c.Threshold }

func (c Coverage) String() string {
	text := fmt.Sprintf("%-12s %3d/%-3d %3.0f%%", c.Kind, c.Covered, c.Total, math.Floor(c.Percent))
	if c.isShort() {
		text += fmt.Sprintf("  below the threshold of %g%%", c.Threshold)
	}
	for _, missing := range c.Missing {
		text += fmt.Sprintf("\n    %s: not covered: %s", missing.Pos, missing.Name)
	}
	return text
}

func (r Result) String() string {
	if r.Passed {
		return fmt.Sprintf("ok    %s: %s", r.Pos.File, r.Name)
	}
	return fmt.Sprintf("FAIL  %s: %s\n%s", r.Pos.File, r.Name, indent(r.Failure.Error(), "      "))
}

func indent(text, by string) string { return by + strings.ReplaceAll(text, "\n", "\n"+by) }

func (r *Report) failures() int {
	return len(slices.DeleteFunc(slices.Clone(r.Tests), func(result Result) bool { return result.Passed }))
}

// PrintSummary shows the coverage, and counts the tests.
func (r *Report) PrintSummary(w io.Writer) {
	if r.Coverage != nil {
		fmt.Fprintln(w, "\nCoverage:")
	}
	for _, coverage := range r.Coverage {
		if coverage.Total > 0 {
			fmt.Fprintln(w, indent(coverage.String(), "  "))
		}
	}
	fmt.Fprintf(w, "\n%d passed, %d failed.", len(r.Tests)-r.failures(), r.failures())
	if slices.ContainsFunc(r.Coverage, Coverage.isShort) {
		fmt.Fprint(w, " Coverage is below a threshold.")
	}
	fmt.Fprintln(w)
}

type junitSuite struct {
	XMLName  xml.Name
	Name     string        `xml:"name,attr,omitempty"`
	Tests    int           `xml:"tests,attr"`
	Failures int           `xml:"failures,attr"`
	Suites   []*junitSuite `xml:"testsuite"`
	Cases    []junitCase   `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Line    int           `xml:"line,attr,omitempty"`
	Time    string        `xml:"time,attr,omitempty"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (all *junitSuite) add(c junitCase) {
	if len(all.Suites) == 0 || all.Suites[len(all.Suites)-1].Name != c.Class {
		all.Suites = append(all.Suites, &junitSuite{Name: c.Class})
	}
	suite := all.Suites[len(all.Suites)-1]
	suite.Cases = append(suite.Cases, c)
	for _, counting := range []*junitSuite{all, suite} {
		counting.Tests, counting.Failures = counting.Tests+1, counting.Failures+count(c.Failure != nil)
	}
}

// JUnit is the report as JUnit's XML. Each threshold is a case too, so that CI shows why a run failed.
func (r *Report) JUnit() ([]byte, error) {
	all := &junitSuite{XMLName: xml.Name{Local: "testsuites"}}
	for _, result := range r.Tests {
		c := junitCase{Name: result.Name, Class: result.Pos.File, Line: result.Pos.Line, Time: fmt.Sprintf("%.3f", result.Seconds)}
		if failure := result.Failure; failure != nil {
			c.Failure = &junitFailure{failure.Message, failure.Error()}
		}
		all.add(c)
	}
	for _, coverage := range r.Coverage {
		c := junitCase{Name: coverage.Kind, Class: "coverage"}
		if coverage.isShort() {
			c.Failure = &junitFailure{"coverage is below the threshold", coverage.String()}
		}
		if coverage.Threshold > 0 {
			all.add(c)
		}
	}
	encoded, err := xml.MarshalIndent(all, "", "  ")
	return slices.Concat([]byte(xml.Header), encoded, []byte("\n")), err
}
