package imageref

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

// Replace returns a copy of the object that f was found in, with text in place of the image.
func (f Found) Replace(object map[string]any, text string) map[string]any {
	replaced, _ := replace(object, strings.Split(f.Pointer, "/")[1:], text).(map[string]any)
	return replaced
}

func replace(node any, steps []string, text string) any {
	switch node := node.(type) {
	case map[string]any:
		key, changed := pointerUnescaper.Replace(steps[0]), maps.Clone(node)
		changed[key] = replace(node[key], steps[1:], text)
		return changed
	case []any:
		i, _ := strconv.Atoi(steps[0])
		changed := slices.Clone(node)
		changed[i] = replace(node[i], steps[1:], text)
		return changed
	}
	return text
}
