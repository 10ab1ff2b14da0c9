package manifest

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/imageref"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// maxDifferences keeps the message short.
const maxDifferences = 20

// difference is a field, by its dotted path, that is not as it was signed.
type difference struct {
	Key    string `json:"key"`
	Values struct {
		After  any `json:"after"`
		Before any `json:"before"`
	} `json:"values"`
}

// nearest returns the document of the object's kind and name, or else the most similar of its kind.
func nearest(documents []map[string]any, object map[string]any, ignored []string) (
	signed map[string]any, differences []difference,
) {
	candidates := slices.DeleteFunc(slices.Clone(documents), func(d map[string]any) bool {
		return document.Kind(d).GroupKind() != document.Kind(object).GroupKind()
	})
	otherName := func(d map[string]any) bool { return document.Name(d) != document.Name(object) }
	if named := slices.DeleteFunc(slices.Clone(candidates), otherName); len(named) > 0 {
		candidates = named
	}
	for _, candidate := range candidates {
		if found := diff(candidate, object, ignored); signed == nil || len(found) < len(differences) {
			signed, differences = candidate, found
		}
	}
	return signed, differences
}

// diff compares two objects. A pattern in ignored must match a field's whole path, and covers what is below it.
func diff(signed, actual map[string]any, ignored []string) []difference {
	c := comparison{ignored: ignored, secret: document.String(actual, "kind") == "Secret"}
	c.members("", signed, actual)
	return c.differences
}

type comparison struct {
	ignored     []string
	secret      bool
	differences []difference
}

func (c *comparison) members(prefix string, signed, actual map[string]any) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(signed)), maps.Keys(actual))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		c.compare(prefix+key, signed[key], actual[key])
	}
}

func (c *comparison) compare(path string, signed, actual any) {
	if len(c.differences) >= maxDifferences || document.Equal(signed, actual) || wildcard.MatchAny(c.ignored, path) {
		return
	}
	if before, after, ok := both[map[string]any](signed, actual); ok {
		c.members(path+".", before, after)
	} else if before, after, ok := both[[]any](signed, actual); ok {
		for i := range max(len(before), len(after)) {
			c.compare(path+"."+strconv.Itoa(i), item(before, i), item(after, i))
		}
	} else if before, after, ok := both[string](signed, actual); !ok || !sameText(path, before, after) {
		c.note(path, signed, actual)
	}
}

func (c *comparison) note(path string, signed, actual any) {
	d := difference{Key: path}
	if !c.secret || strings.HasPrefix(path, "metadata.") { // messages reach events and reports
		d.Values.Before, d.Values.After = signed, actual
	}
	c.differences = append(c.differences, d)
}

// both returns two values as T, if each is one or is missing.
func both[T any](a, b any) (first, second T, ok bool) {
	first, isFirst := a.(T)
	second, isSecond := b.(T)
	return first, second, (isFirst || a == nil) && (isSecond || b == nil)
}

func item(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// sameText allows for the defaults that the cluster writes into a text.
func sameText(path, signed, actual string) bool {
	switch {
	case signed == actual:
		return true
	case path == "spec.serviceAccountName":
		return signed == "" && actual == "default"
	case !strings.HasSuffix(path, ".image"):
		return false
	}
	before, err := imageref.Parse(signed, imageref.Defaults{})
	after, _ := imageref.Parse(actual, imageref.Defaults{})
	return err == nil && before == after
}
