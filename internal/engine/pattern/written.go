package pattern

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// part is a piece of a pattern that a value can offend.
type part interface {
	// place is where the part stands in the policy.
	place() *field.Path
	// written builds the part's document anew. Keeping it would take more memory than the compiled pattern does.
	written() any
}

// origin is what every part remembers of the policy.
type origin struct{ source *field.Path }

func (o *origin) place() *field.Path { return o.source }

func (n *scalarNode) written() any { return n.wanted }

func (s *slot) written() any { return s.tokens }

func (e *entry) written() any { return e.value.written() }

func (n *listNode) written() any {
	list := make([]any, len(n.entries))
	for i, entry := range n.entries {
		list[i] = entry.written()
	}
	return list
}

func (n *mapNode) written() any {
	object := map[string]any{}
	for _, e := range slices.Concat(n.anchors, n.fields) {
		object[e.anchor.around(e.name)] = e.written()
	}
	return object
}
