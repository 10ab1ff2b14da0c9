package suite

import (
	"maps"
	"strings"

	"github.com/pedalion/pedalion/internal/cli/term"
	"github.com/pedalion/pedalion/internal/engine/document"
)

// comparison is how an actual object relates to the expected one.
type comparison struct {
	// diff is empty if the two agree, apart from empty values and the labels that generation adds.
	diff []string
	// emptyDiff shows the empty values in which they differ all the same.
	emptyDiff []string
}

func compare(expected, actual map[string]any) comparison {
	expected, actual = withoutOwnLabels(expected), withoutOwnLabels(actual)
	if want, got := withoutEmpty(expected), withoutEmpty(actual); !document.Equal(want, got) {
		return comparison{diff: term.Diff(want, got)}
	}
	if !document.Equal(expected, actual) {
		return comparison{emptyDiff: term.Diff(expected, actual)}
	}
	return comparison{}
}

// withoutOwnLabels drops the labels that tie a generated object to its rule, which expected files need not repeat.
func withoutOwnLabels(object map[string]any) map[string]any {
	metadata, _ := object["metadata"].(map[string]any)
	labels, found := metadata["labels"].(map[string]any)
	if !found {
		return object
	}
	object, metadata, labels = maps.Clone(object), maps.Clone(metadata), maps.Clone(labels)
	maps.DeleteFunc(labels, func(key string, value any) bool {
		return strings.HasPrefix(key, "generate.kyverno.io/") || key == "app.kubernetes.io/managed-by" && value == "kyverno"
	})
	object["metadata"], metadata["labels"] = metadata, labels
	if len(labels) == 0 {
		delete(metadata, "labels")
	}
	return object
}

// withoutEmpty removes nulls, empty maps and empty lists, bottom up. It returns nil if nothing is left.
func withoutEmpty(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, item := range value {
			if item = withoutEmpty(item); item != nil {
				kept[key] = item
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		var kept []any
		for _, item := range value {
			if item = withoutEmpty(item); item != nil {
				kept = append(kept, item)
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	default:
		return value
	}
}
