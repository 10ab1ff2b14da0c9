package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// Selector keeps some of a test's expectations. Its parts are wildcards.
type Selector struct{ policy, rule, resource string }

// ParseSelector reads "policy=a,rule=b,resource=c". A part that is left out selects everything.
func ParseSelector(text string) (Selector, error) {
	selector := Selector{"*", "*", "*"}
	parts := map[string]*string{"policy": &selector.policy, "rule": &selector.rule, "resource": &selector.resource}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		key, value, found := strings.Cut(part, "=")
		target := parts[strings.TrimSpace(key)]
		if !found || target == nil {
			return selector, fmt.Errorf("test case selector %q: expected policy=, rule= or resource=", part)
		}
		*target = strings.TrimSpace(value)
	}
	return selector, nil
}

// Narrow returns the tests that have a selected expectation, each with those alone.
func (s Selector) Narrow(tests []*Test) []*Test {
	if s == (Selector{"*", "*", "*"}) {
		return tests
	}
	var kept []*Test
	for _, test := range tests {
		narrowed := *test
		narrowed.Results, narrowed.partial = nil, true
		for _, expected := range test.Results {
			if expected, ok := s.narrow(expected); ok {
				narrowed.Results = append(narrowed.Results, expected)
			}
		}
		if len(narrowed.Results) > 0 {
			kept = append(kept, &narrowed)
		}
	}
	return kept
}

func (s Selector) narrow(expected Expectation) (Expectation, bool) {
	if !fitsName(s.policy, expected.Policy) || expected.Rule != "" && !wildcard.Match(s.rule, expected.Rule) {
		return expected, false
	}
	if s.resource == "*" {
		return expected, true
	}
	expected.ResourceSpecs = slices.DeleteFunc(slices.Clone(expected.ResourceSpecs), func(spec ResourceSpec) bool {
		return !fitsName(s.resource, spec.Namespace+"/"+spec.Name)
	})
	expected.Resources = slices.DeleteFunc(slices.Clone(expected.Resources), func(name string) bool {
		return !fitsName(s.resource, name)
	})
	return expected, len(expected.Resources)+len(expected.ResourceSpecs) > 0
}

// fitsName matches a name with or without its namespace.
func fitsName(pattern, name string) bool {
	return wildcard.Match(pattern, name) || wildcard.Match(pattern, bareName(name))
}

func bareName(name string) string { return name[strings.LastIndex(name, "/")+1:] }
