package pattern

import (
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/document"
)

// A wrong yes from the shortcut would admit a violation.
func TestShortcutPassesOnlyWhatTheWalkPasses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anchors := []string{"a", "b", "=(a)", "=(b)", "(a)", "X(b)", "^(a)", "<(b)"}
	shortcuts := 0
	for range 5000 {
		raw := randomDocument(random, anchors, []any{"*", "?*", "x", "!x", nil, int64(1)}, 3)
		p, errs := Compile(raw, field.NewPath("pattern"))
		if len(errs) > 0 {
			continue
		}
		for range 20 {
			value := randomDocument(random, []string{"a", "b"}, []any{"x", "y", "", nil, int64(1)}, 3)
			if !p.root.passes(value) {
				continue
			}
			shortcuts++
			if v, _ := p.root.match(walk{}, value, ""); v != passed {
				t.Fatalf("%s passes %s only by the shortcut", document.AppendJSON(nil, value), document.AppendJSON(nil, raw))
			}
		}
	}
	if shortcuts < 5000 {
		t.Fatalf("only %d documents took the shortcut", shortcuts)
	}
}

func randomDocument(random *rand.Rand, keys []string, scalars []any, depth int) any {
	switch shape := random.IntN(6); {
	case depth == 0 || shape == 0:
		return scalars[random.IntN(len(scalars))]
	case shape == 1:
		list := make([]any, random.IntN(3))
		for i := range list {
			list[i] = randomDocument(random, keys, scalars, depth-1)
		}
		return list
	default:
		object := map[string]any{}
		for range random.IntN(3) {
			object[keys[random.IntN(len(keys))]] = randomDocument(random, keys, scalars, depth-1)
		}
		return object
	}
}
