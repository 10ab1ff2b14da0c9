package pattern

import (
	"strconv"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/document"
)

// scalarNode matches a null, boolean, number or string pattern.
type scalarNode struct {
	origin
	wanted       any
	alternatives [][]term // of a string: all terms of one alternative must hold
	isStar       bool
}

func newScalar(o origin, wanted any) *scalarNode {
	n := &scalarNode{origin: o, wanted: wanted}
	if text, ok := wanted.(string); ok {
		n.alternatives, n.isStar = parseAlternatives(text), text == "*"
	}
	return n
}

func parseAlternatives(text string) [][]term {
	var alternatives [][]term
	for alternative := range strings.SplitSeq(text, "|") {
		var terms []term
		for part := range strings.SplitSeq(alternative, "&") {
			terms = append(terms, parseTerm(strings.TrimSpace(part)))
		}
		alternatives = append(alternatives, terms)
	}
	return alternatives
}

func (n *scalarNode) match(w walk, value any, path string) (verdict, *Mismatch) {
	if list, ok := value.([]any); ok {
		return n.matchEach(w, list, path)
	}
	if !n.accepts(value) {
		return failed, w.mismatch(differentScalar, n, value, path)
	}
	return passed, nil
}

func (n *scalarNode) matchEach(w walk, list []any, path string) (verdict, *Mismatch) {
	for _, element := range list {
		if v, mismatch := n.match(w, element, path); v != passed {
			return v, mismatch
		}
	}
	return passed, nil
}

func (n *scalarNode) accepts(value any) bool {
	switch wanted := n.wanted.(type) {
	case string:
		return value == n.wanted || n.acceptsByTerms(value)
	case bool:
		return value == wanted
	case nil:
		return value == nil || value == "" || value == false || document.Equal(value, int64(0))
	default:
		if text, ok := value.(string); ok {
			value = parseNumber(text)
		}
		return document.Equal(value, wanted)
	}
}

func (n *scalarNode) acceptsByTerms(value any) bool {
	for _, terms := range n.alternatives {
		if allHold(terms, value) {
			return true
		}
	}
	return false
}

func allHold(terms []term, value any) bool {
	for i := range terms {
		if !terms[i].holds(value) {
			return false
		}
	}
	return true
}

// parseNumber returns the number that text spells, or nil.
func parseNumber(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return f
	}
	return nil
}

// scalarText returns the text of a string, boolean or number.
func scalarText(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case bool:
		return strconv.FormatBool(v), true
	case int64:
		return strconv.FormatInt(v, 10), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	default:
		return "", false
	}
}
