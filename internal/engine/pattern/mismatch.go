package pattern

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Mismatch tells why a value did not pass. For a skip with several causes, the fields describe the first.
type Mismatch struct {
	// Source is where the offended part of the pattern stands in the policy.
	Source *field.Path
	// Found is the value in the document, nil if it is missing.
	Found any

	offended part
	cause    cause
	path     string
	key      string
	inner    []*Mismatch
}

type cause uint8

const (
	differentScalar cause = iota
	missingKey
	notAMap
	notAList
	emptyPatternList
	shortList
	noElementExists
	forbiddenKey
	conditionKeyMissing
	conditionUnmet
	globalUnmet
	severalSkips
)

// Path is the place of the mismatch in the document, such as /spec/containers/0/image/.
func (m *Mismatch) Path() string { return m.path }

// Wanted is the offended part of the pattern. A scalar has its variables substituted.
func (m *Mismatch) Wanted() any { return m.offended.written() }

// Why describes the mismatch in Kyverno's words.
func (m *Mismatch) Why() string {
	switch m.cause {
	case differentScalar:
		return fmt.Sprintf("resource value '%v' does not match '%v' at path %s", m.Found, m.Wanted(), m.path)
	case missingKey:
		return m.path + "/" + m.key + " not found"
	case notAMap:
		return fmt.Sprintf("pattern and resource have different structures. Path: %s. Expected %T, found %T",
			m.path, map[string]any(nil), m.Found)
	case notAList:
		return "validation rule failed at path " + m.path + ", resource does not satisfy the expected overlay pattern"
	case emptyPatternList:
		return "the pattern at path " + m.path + " is an empty list, which nothing matches"
	case shortList:
		return "the list at path " + m.path + " is shorter than its pattern"
	case noElementExists:
		return "existence anchor validation failed at path " + m.path
	case forbiddenKey:
		return "negation anchor matched in resource: " + m.path + " is not allowed"
	case conditionKeyMissing:
		return "conditional anchor mismatch: conditional anchor key doesn't exist in the resource"
	case conditionUnmet:
		return "conditional anchor mismatch: " + m.innerWhy()
	case globalUnmet:
		return "global anchor mismatch: " + m.innerWhy()
	default:
		return m.innerWhy()
	}
}

func (m *Mismatch) innerWhy() string {
	reasons := make([]string, len(m.inner))
	for i, inner := range m.inner {
		reasons[i] = inner.Why()
	}
	return strings.Join(reasons, "; ")
}

// wrap returns a mismatch at the same place that has the inner ones as its causes.
func (m *Mismatch) wrap(c cause, inner ...*Mismatch) *Mismatch {
	wrapped := *m
	wrapped.cause, wrapped.inner = c, inner
	return &wrapped
}

// causing returns the skip that m causes under an anchor. It is nil if m is.
func (m *Mismatch) causing(c cause) *Mismatch {
	if m == nil {
		return nil
	}
	return m.wrap(c, m)
}
