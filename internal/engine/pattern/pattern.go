// Package pattern matches documents against validate patterns.
//
// A compiled Pattern is immutable and safe for concurrent use. Matching never modifies the document, and a pattern
// without variables allocates nothing for a document that passes, unless it has to parse a quantity or a duration.
package pattern

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/template"
	"github.com/pedalion/pedalion/internal/engine/violation"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// Status is the result of comparing a value with a pattern.
type Status uint8

// The results of a comparison.
const (
	// Pass means that the value satisfies the pattern.
	Pass Status = iota
	// Fail means that the value violates the pattern.
	Fail
	// Skip means that a conditional or global anchor did not hold, so the pattern does not apply.
	Skip
	// Error means that the comparison could not be made.
	Error
)

// Outcome is a Status and its cause.
type Outcome struct {
	Status Status
	// Mismatch says where and why the value did not pass. It is nil for Pass, and when Err is set.
	Mismatch *Mismatch
	// Err is set, with the status Error, when a variable of the pattern could not be substituted.
	Err error
}

// Pattern is a compiled `pattern`, or one entry of an `anyPattern`.
type Pattern struct {
	root      node
	variables []variable
	plain     bool // it has neither variables nor conditions
}

// Compile compiles the pattern that stands at path in a policy.
func Compile(raw any, path *field.Path) (*Pattern, field.ErrorList) {
	raw, errs := ResolveReferences(raw, path)
	c := compiler{}
	root := c.compile(raw, place{source: path})
	if errs = append(errs, c.errs...); len(errs) > 0 {
		return nil, errs
	}
	return &Pattern{root: root, variables: c.variables, plain: len(c.variables) == 0 && !c.conditional}, nil
}

// Match compares value with the pattern. Every variable is substituted first, whether or not the comparison reaches it.
func (p *Pattern) Match(value any, scope jmespath.Scope) Outcome {
	substituted, err := p.substitute(scope)
	if err != nil {
		return Outcome{Status: Error, Err: err}
	}
	// Most values pass, so the first walk builds no paths. Only a value that did not pass is walked again.
	if p.plain {
		if p.root.passes(value) {
			return Outcome{Status: Pass}
		}
	} else if v, _ := p.root.match(walk{substituted: substituted}, value, ""); v == passed {
		return Outcome{Status: Pass}
	}
	v, mismatch := p.root.match(walk{substituted: substituted, explaining: true}, value, "/")
	return Outcome{Status: v.status(), Mismatch: mismatch}
}

// Violations records every way in which value fails the pattern, where Match stops at the first.
func (p *Pattern) Violations(value any, scope jmespath.Scope, at *violation.Place) error {
	substituted, err := p.substitute(scope)
	if err == nil {
		p.root.match(walk{substituted: substituted, listing: &listing{at, new(int)}}, value, "")
	}
	return err
}

// CheckVariables returns the error that Match would give for a variable.
func (p *Pattern) CheckVariables(scope jmespath.Scope) error {
	for _, v := range p.variables {
		if _, err := v.template.Eval(scope); err != nil {
			return err
		}
	}
	return nil
}

// substitute evaluates and compiles the parts of the pattern that hold variables.
func (p *Pattern) substitute(scope jmespath.Scope) (*[]node, error) {
	if len(p.variables) == 0 {
		return nil, nil
	}
	nodes := make([]node, len(p.variables))
	for i, v := range p.variables {
		value, err := v.template.Eval(scope)
		if err != nil {
			return nil, err
		}
		c := compiler{literal: true, exact: template.HasWildcards(value) && !v.template.Writers(scope).Trusted()}
		nodes[i] = c.compile(value, v.place)
	}
	return &nodes, nil
}

// Test is the value of a conditional or global anchor in a patch: a pattern that either holds or does not.
type Test struct{ root node }

// NewTest compiles a value whose variables are already substituted. A scalar is taken as text, so that true and "true"
// are the same test.
func NewTest(value any) Test {
	if text, ok := scalarText(value); ok {
		value = text
	}
	c := compiler{literal: true}
	return Test{root: c.compile(value, place{})}
}

// Word returns the only string that passes the test, if it is that simple.
func (t Test) Word() (word any, isWord bool) {
	n, isScalar := t.root.(*scalarNode)
	if !isScalar || len(n.alternatives) != 1 || len(n.alternatives[0]) != 1 {
		return nil, false
	}
	// With an operator, a range or spaces, the operand is only a part of what was written.
	o := &n.alternatives[0][0].operand
	return n.wanted, n.wanted == o.text && !o.isDuration && !o.isQuantity && !wildcard.Has(o.text)
}

// Holds reports whether value passes the test. A skip does not count.
func (t Test) Holds(value any) bool {
	v, _ := t.root.match(walk{}, value, "")
	return v == passed
}
