package template

import (
	"fmt"
	"slices"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
)

// ItemScope makes {{@}} read a list's element, wherever in its list that stands.
type ItemScope struct {
	jmespath.Scope
	Element any
	// Depth is how many steps of Options.Current lead to the element.
	Depth int
}

func (s *ItemScope) read(steps []any) (any, error) {
	value := s.Element
	for _, step := range steps[s.Depth:] {
		switch step := step.(type) {
		case string:
			object, isMap := value.(map[string]any)
			member, present := object[step]
			if isMap && !present {
				return nil, fmt.Errorf("the list's element has no key %q", step)
			}
			value = member
		case int:
			list := document.List(value)
			if step >= len(list) {
				return nil, nil
			}
			value = list[step]
		}
	}
	return value, nil
}

// ReadsCurrent reports whether the text holds {{@}}, at any depth.
func (s *String) ReadsCurrent() bool { return slices.ContainsFunc(s.tokens, (*token).readsCurrent) }

func (t *token) readsCurrent() bool {
	return t.inTarget != nil || slices.ContainsFunc(t.query.tokens, (*token).readsCurrent)
}
