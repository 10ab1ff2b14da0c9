package patch

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/template"
)

var operations = []string{opAdd, opCopy, opMove, opRemove, opReplace, opTest}

// jsonCompiler parses a JSON patch with a placeholder in the place of each variable.
type jsonCompiler struct {
	path      *field.Path
	marker    string // surrounds a placeholder's number, and occurs nowhere in the source
	variables []variable
	errs      field.ErrorList
}

func (c *jsonCompiler) placeholder(i int) string { return c.marker + strconv.Itoa(i) + c.marker }

// mask compiles each outermost token of source, and puts a word in its place that YAML reads as text anywhere.
func (c *jsonCompiler) mask(source string) string {
	for c.marker = "Qvar"; strings.Contains(source, c.marker); {
		c.marker += "x"
	}
	var masked strings.Builder
	for source != "" {
		switch n := tokenLength(source); {
		case strings.HasPrefix(source, `\{{`), strings.HasPrefix(source, `\$(`):
			masked.WriteString(source[1:3])
			source = source[3:]
		case n > 0:
			t, errs := template.CompileString(source[:n], c.path, template.Options{})
			c.errs = append(c.errs, errs...)
			masked.WriteString(c.placeholder(len(c.variables)))
			c.variables = append(c.variables, t.Value)
			source = source[n:]
		default:
			masked.WriteByte(source[0])
			source = source[1:]
		}
	}
	return masked.String()
}

// tokenLength returns the length of the {{ }} token that text starts with, nested tokens included, or 0.
func tokenLength(text string) int {
	if !strings.HasPrefix(text, "{{") {
		return 0
	}
	depth := 0
	for i := 1; i < len(text)-1; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
		}
		if depth == 0 {
			if text[i+1] != '}' {
				return 0
			}
			return i + 2
		}
	}
	return 0
}

func (c *jsonCompiler) compileSteps(masked string) []step {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(masked), &root); err != nil {
		c.errs = append(c.errs, field.Invalid(c.path, field.OmitValueType{}, "not valid YAML or JSON: "+err.Error()))
		return nil
	}
	if len(root.Content) == 0 {
		return nil
	}
	if root.Content[0].Kind != yaml.SequenceNode {
		c.errs = append(c.errs, field.Invalid(c.path, field.OmitValueType{}, "must be a list of operations"))
		return nil
	}
	steps := make([]step, len(root.Content[0].Content))
	for i, node := range root.Content[0].Content {
		steps[i] = c.compileStep(node, c.path.Index(i))
	}
	return steps
}

func (c *jsonCompiler) compileStep(node *yaml.Node, path *field.Path) step {
	var fields struct{ Op, Path, From, Value yaml.Node }
	if node.Kind != yaml.MappingNode || node.Decode(&fields) != nil {
		c.errs = append(c.errs, field.Invalid(path, field.OmitValueType{}, "must be a map with one op and one path"))
		return step{}
	}
	s := step{op: fields.Op.Value, path: c.compilePointer(&fields.Path, path.Child("path"))}
	switch {
	case c.split(s.op).hasVariables():
		c.errs = append(c.errs, field.Forbidden(path.Child("op"), "cannot hold a variable"))
	case !slices.Contains(operations, s.op):
		c.errs = append(c.errs, field.NotSupported(path.Child("op"), s.op, operations))
	case s.op == opCopy || s.op == opMove:
		s.from = c.compilePointer(&fields.From, path.Child("from"))
	case s.op == opRemove:
	case fields.Value.IsZero():
		c.errs = append(c.errs, field.Required(path.Child("value"), s.op+" needs a value"))
	default:
		s.value = c.compileValue(&fields.Value, path.Child("value"))
	}
	return s
}

func (c *jsonCompiler) compilePointer(node *yaml.Node, path *field.Path) text {
	t := c.split(node.Value)
	switch {
	case node.Kind != yaml.ScalarNode || node.Value == "":
		c.errs = append(c.errs, field.Required(path, "a JSON pointer such as /metadata/labels/team"))
	case t.literals[0] != "" && t.literals[0][0] != '/':
		c.errs = append(c.errs, field.Invalid(path, t.literals[0], "must start with /"))
	}
	return t
}

// compileValue compiles a value. One without variables is built here, once.
func (c *jsonCompiler) compileValue(node *yaml.Node, path *field.Path) expression {
	e := c.compileNode(node, path)
	if c.holdsVariables(node) {
		return e
	}
	constant := e(values{})
	return func(values) any { return constant }
}

func (c *jsonCompiler) holdsVariables(node *yaml.Node) bool {
	return c.split(node.Value).hasVariables() || slices.ContainsFunc(node.Content, c.holdsVariables)
}

func (c *jsonCompiler) compileNode(node *yaml.Node, path *field.Path) expression {
	switch node.Kind {
	case yaml.MappingNode:
		var keys []text
		var entries []expression
		for pair := range slices.Chunk(node.Content, 2) {
			keys = append(keys, c.split(pair[0].Value))
			entries = append(entries, c.compileValue(pair[1], path))
		}
		return mapExpression(keys, entries)
	case yaml.SequenceNode:
		var items []expression
		for _, item := range node.Content {
			items = append(items, c.compileValue(item, path))
		}
		return listExpression(items)
	case yaml.AliasNode:
		c.errs = append(c.errs, field.Forbidden(path, "YAML aliases are not supported in a JSON patch"))
	default:
	}
	t := c.split(node.Value)
	if node.Style == 0 || (node.Style == yaml.TaggedStyle && node.Tag != "!!str") {
		return t.asUnquoted
	}
	return func(v values) any { return t.asString(v) }
}

// split finds the placeholders in a scalar of the masked patch.
func (c *jsonCompiler) split(masked string) text {
	t := text{literals: []string{masked}}
	if c.marker == "" {
		return t
	}
	parts := strings.Split(masked, c.marker)
	t.literals[0] = parts[0]
	for i := 1; i+1 < len(parts); i += 2 {
		n, err := strconv.Atoi(parts[i])
		if err != nil || n < 0 || n >= len(c.variables) {
			return text{literals: []string{masked}} // an escape in a quoted string spelt the marker
		}
		t.slots, t.literals = append(t.slots, slot(n)), append(t.literals, parts[i+1])
	}
	return t
}
