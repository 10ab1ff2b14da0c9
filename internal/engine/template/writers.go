package template

import (
	"slices"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// A wildcard means something only if a policy's author wrote it. This file finds out who did, from what a template
// reads: a part of the request counts only if it holds a wildcard, so "{{ request.name }}-*" is the author's.

// HasWildcards reports whether a string or key of a document has a wildcard, or an operator of a pattern.
func HasWildcards(value any) bool {
	switch v := value.(type) {
	case string:
		v = strings.TrimSpace(v)
		return wildcard.Has(v) || strings.Contains(v, "|") || v != "" && (v[0] == '!' || v[0] == '<' || v[0] == '>')
	case []any:
		return slices.ContainsFunc(v, HasWildcards)
	case map[string]any:
		for key, member := range v {
			if HasWildcards(key) || HasWildcards(member) {
				return true
			}
		}
	}
	return false
}

// Writers tells who may have written the wildcards of the value. A nil Value has none.
func (v *Value) Writers(scope jmespath.Scope) (w jmespath.Writers) {
	if v == nil {
		return 0
	}
	if v.text != nil {
		return v.text.writers(scope)
	}
	for _, item := range v.items {
		w |= item.Writers(scope)
	}
	for _, m := range v.members {
		w |= m.key.writers(scope) | m.value.Writers(scope)
	}
	return w | authored(v.constant)
}

func (s *String) writers(scope jmespath.Scope) jmespath.Writers {
	return authored(strings.Join(s.pieces, "")) | tokenWriters(s.tokens, scope)
}

// Writers tells who may have written the wildcards of what Eval gives.
func (q *Query) Writers(scope jmespath.Scope) jmespath.Writers {
	if q == nil || q.fault != nil {
		return 0
	}
	w := q.SearchWriters(scope)
	for _, chain := range q.parsed().Reads() {
		w |= chainWriters(chain, scope)
	}
	return w
}

// SearchWriters tells who may have written the wildcards that Search adds to those of its data.
func (q *Query) SearchWriters(scope jmespath.Scope) jmespath.Writers {
	if q == nil || q.fault != nil {
		return 0
	}
	return authored(q.parsed().Literals()) | tokenWriters(q.tokens, scope)
}

func tokenWriters(tokens []*token, scope jmespath.Scope) (w jmespath.Writers) {
	for _, t := range tokens {
		if scope.Runtime().Deleting && t.onDelete != nil {
			w |= t.onDelete.Writers(scope)
		} else {
			w |= t.query.Writers(scope)
		}
	}
	return w
}

func chainWriters(chain []string, scope jmespath.Scope) jmespath.Writers {
	if len(chain) == 0 {
		return jmespath.ByRequester
	}
	w := scope.Writers(chain[0])
	if w&jmespath.ByRequester != 0 {
		// A variable that does not load has given nothing.
		if value, _, _ := scope.Variable(chain[0]); !HasWildcards(document.Get(value, chain[1:]...)) {
			w &^= jmespath.ByRequester
		}
	}
	return w
}

func authored(value any) jmespath.Writers {
	if HasWildcards(value) {
		return jmespath.ByAuthor
	}
	return 0
}
