package lint

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/template"
)

// Places in a rule, as the ends of paths.
var (
	takesExpression = regexp.MustCompile(`\.(jmesPath|foreach\[\d+]\.list)$`)
	conditionKey    = regexp.MustCompile(`(conditions|\.any|\.all)\[\d+]\.key$`)
	takesAnchors    = regexp.MustCompile(`\.(pattern|anyPattern|patchStrategicMerge)\b`)
)

var (
	// bareVariable is a text that is nothing but the name of a variable's field.
	bareVariable = regexp.MustCompile(`^(request\.(object|oldObject|namespace|name|operation|userInfo)|element\d*\.\w+)` +
		`(\.[\w"./-]+|\[\S*)?$`)
	// mentionsVariable also fits one in a longer expression.
	mentionsVariable = regexp.MustCompile(`(^|[( ])(request|element\d*)\.\w`)
	unclosedToken    = regexp.MustCompile(`(^|[^\\])\{\{[^}]*(}[^}]*)?$`)
	wholeToken       = regexp.MustCompile(`^\{\{[^{}]*}}$`)
	brokenAnchor     = regexp.MustCompile(`^[+=<^X]?\([^)]*$|^[^(]*\)$`)
)

// textBelow warns of strings and keys in a part of a rule that will not be read as their author meant.
func (l *linter) textBelow(rule *engine.Rule, value any, path *field.Path) {
	switch value := value.(type) {
	case string:
		l.text(rule, value, path)
	case []any:
		for i, item := range value {
			l.textBelow(rule, item, path.Index(i))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if brokenAnchor.MatchString(key) && takesAnchors.MatchString(path.String()) {
				l.warn(path.Child(key), "this is a plain key, not an anchor: a parenthesis is missing")
			}
			// CEL has variables of the same names, and needs no braces.
			if key != "cel" && key != "celPreconditions" && key != "expression" {
				l.textBelow(rule, value[key], path.Child(key))
			}
		}
	}
}

func (l *linter) text(rule *engine.Rule, text string, path *field.Path) {
	place, expressions := path.String(), template.Tokens(text)
	isList := takesExpression.MatchString(place) && strings.HasSuffix(place, ".list")
	switch {
	case unclosedToken.MatchString(text):
		l.warn(path, "{{ has no }}, so it is plain text")
	case isList && wholeToken.MatchString(text):
		l.warn(path, "list is an expression already; leave out {{ and }}")
	case isList && len(expressions) == 0:
		l.list(rule, text, path)
		expressions = []string{text}
	case len(expressions) > 0 || takesExpression.MatchString(place):
	case bareVariable.MatchString(text) || conditionKey.MatchString(place) && mentionsVariable.MatchString(text):
		l.warn(path, `this is plain text; to evaluate it, write "{{ %s }}"`, text)
	}
	for _, expression := range expressions {
		for _, chain := range reads(expression) {
			l.requestField(rule, chain, path)
		}
	}
}

// list warns of a foreach list that starts in the resource instead of at the request.
func (l *linter) list(rule *engine.Rule, expression string, path *field.Path) {
	for _, chain := range reads(expression) {
		if (chain[0] == "spec" || chain[0] == "metadata") && !declares(rule, chain[0]) {
			l.warn(path, "%s is no variable; the resource's is request.object.%[1]s", chain[0])
			return
		}
	}
}

func declares(rule *engine.Rule, name string) bool {
	return slices.ContainsFunc(rule.Spec.Context, func(entry kyvernov1.ContextEntry) bool { return entry.Name == name })
}

// reads returns the chains of keys that an expression reads. The checks of a cluster report one that does not parse.
func reads(expression string) [][]string {
	compiled, err := jmespath.Compile(expression)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(compiled.Reads()), func(chain []string) bool { return len(chain) == 0 })
}
