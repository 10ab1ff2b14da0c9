package patch

import (
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
)

// expression builds the value of a JSON patch operation.
type expression func(values) any

func mapExpression(keys []text, entries []expression) expression {
	return func(v values) any {
		built := make(map[string]any, len(keys))
		for i, key := range keys {
			built[key.asString(v)] = entries[i](v)
		}
		return built
	}
}

func listExpression(items []expression) expression {
	return func(v values) any {
		built := make([]any, len(items))
		for i, item := range items {
			built[i] = item(v)
		}
		return built
	}
}

// text is a scalar of a JSON patch: literals with a variable between each two.
type text struct {
	literals []string
	slots    []slot
}

func (t text) hasVariables() bool { return len(t.slots) > 0 }

func (t text) join(valueOf func(i int) string) string {
	if !t.hasVariables() {
		return t.literals[0]
	}
	var joined strings.Builder
	for i := range t.slots {
		joined.WriteString(t.literals[i])
		joined.WriteString(valueOf(i))
	}
	joined.WriteString(t.literals[len(t.slots)])
	return joined.String()
}

func (t text) asString(v values) string {
	return t.join(func(i int) string { return jmespath.Text(v.slots[t.slots[i]]) })
}

// asPointer keeps each variable within its segment. Only one that starts the path may be a pointer itself. A tilde
// stays as it is, since policies write ~1 into their values.
func (t text) asPointer(v values) string {
	return t.join(func(i int) string {
		value := jmespath.Text(v.slots[t.slots[i]])
		if i == 0 && t.literals[0] == "" {
			return value
		}
		return strings.ReplaceAll(value, "/", "~1")
	})
}

// asUnquoted gives the text the type that YAML would give it, had it been written there without quotes.
func (t text) asUnquoted(v values) any {
	if len(t.slots) != 1 || t.literals[0] != "" || t.literals[1] != "" {
		return readWord(t.asString(v))
	}
	written, isString := v.slots[t.slots[0]].(string)
	if !isString {
		return v.slots[t.slots[0]]
	}
	if written != "" && strings.ContainsRune(`{["'`, rune(written[0])) {
		return readYAML(written)
	}
	return readWord(written)
}

// typedWord matches all that YAML may read as null, a boolean or a number.
var typedWord = regexp.MustCompile(`^(?i:|~|null|true|false|y|n|yes|no|on|off|[-+]?\.?\d[\w.+-]*)$`)

func readWord(written string) any {
	if !typedWord.MatchString(written) {
		return written
	}
	return readYAML(written)
}

// readYAML reads written as one value. What is not a value stays text.
func readYAML(written string) any {
	encoded, err := yaml.YAMLToJSON([]byte(written))
	if err != nil {
		return written
	}
	value, err := document.Decode(encoded)
	if err != nil {
		return written
	}
	return value
}
