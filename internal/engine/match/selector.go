package match

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// Selector is a Kubernetes label selector whose matchLabels may hold wildcards, in keys and in values.
// A nil Selector accepts everything.
type Selector struct {
	plain     labels.Selector
	wildcards []entry
}

// entry asks for one label or annotation whose key and value both match.
type entry struct{ key, value string }

// CompileSelector compiles a label selector. An absent selector gives nil; an invalid one accepts nothing.
func CompileSelector(selector *metav1.LabelSelector, path *field.Path) (*Selector, field.ErrorList) {
	if selector == nil {
		return nil, nil
	}
	compiled := &Selector{}
	plain := *selector
	plain.MatchLabels = maps.Clone(selector.MatchLabels)
	for key, value := range selector.MatchLabels {
		if wildcard.Has(key) || wildcard.Has(value) {
			compiled.wildcards = append(compiled.wildcards, entry{key, value})
			delete(plain.MatchLabels, key)
		}
	}

	var err error
	if compiled.plain, err = metav1.LabelSelectorAsSelector(&plain); err != nil {
		compiled.plain = labels.Nothing()
		return compiled, field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	return compiled, nil
}

// Wildcards returns the selector that asks for each of the keys and values, or nil if there are none.
func Wildcards(entries map[string]string) *Selector {
	if len(entries) == 0 {
		return nil
	}
	s := &Selector{plain: labels.Everything()}
	for key, value := range entries {
		s.wildcards = append(s.wildcards, entry{key, value})
	}
	return s
}

// Matches reports whether the selector accepts the labels.
func (s *Selector) Matches(set map[string]string) bool {
	return s == nil || s.plain.Matches(labels.Set(set)) && hasEntries(set, s.wildcards)
}

// MatchesDocument is Matches for labels as they stand in a document, which saves a copy.
func (s *Selector) MatchesDocument(set map[string]any) bool {
	return s.plain.Matches(documentLabels(set)) && hasEntries(set, s.wildcards)
}

func hasEntries[V any](set map[string]V, entries []entry) bool {
	for _, wanted := range entries {
		if !hasEntry(set, wanted) {
			return false
		}
	}
	return true
}

func hasEntry[V any](set map[string]V, wanted entry) bool {
	for key, value := range set {
		if text, _ := any(value).(string); wildcard.Match(wanted.key, key) && wildcard.Match(wanted.value, text) {
			return true
		}
	}
	return false
}

// documentLabels adapts a document's labels to labels.Labels.
type documentLabels map[string]any

func (l documentLabels) Has(key string) bool {
	_, found := l[key]
	return found
}

func (l documentLabels) Get(key string) string {
	text, _ := l[key].(string)
	return text
}

func (l documentLabels) Lookup(key string) (string, bool) {
	return l.Get(key), l.Has(key)
}
