package pattern

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/template"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// variable is a part of a pattern that is compiled for each request, once its tokens are substituted.
type variable struct {
	template *template.Value
	place    place
}

// place is a position in a pattern.
type place struct {
	source   *field.Path
	location string // as variable errors name it, with keys as written
	steps    []any  // field names and list indexes from the root
}

func (p place) key(written, name string) place {
	return place{p.source.Child(written), p.location + "/" + written, append(slices.Clip(p.steps), name)}
}

func (p place) index(i int) place {
	return place{p.source.Index(i), p.location + "/" + strconv.Itoa(i), append(slices.Clip(p.steps), i)}
}

// takesWildcardKeys reports whether this is the labels or the annotations of some metadata.
func (p place) takesWildcardKeys() bool {
	n := len(p.steps)
	return n >= 2 && p.steps[n-2] == "metadata" && (p.steps[n-1] == "labels" || p.steps[n-1] == "annotations")
}

type compiler struct {
	literal   bool // the text is already substituted, so braces in it are data
	exact     bool // its wildcards and operators are the requester's, so they are data too
	variables []variable
	// conditional is set by the first conditional or global anchor.
	conditional bool
	errs        field.ErrorList
}

func (c *compiler) compile(raw any, at place) node {
	if !c.literal && hasOwnTokens(raw) {
		return c.compileVariable(raw, at)
	}
	switch raw := raw.(type) {
	case map[string]any:
		return c.compileMap(raw, at)
	case []any:
		n := &listNode{origin: origin{at.source}, entries: make([]node, len(raw))}
		for i, entry := range raw {
			n.entries[i] = c.compile(entry, at.index(i))
		}
		return n
	default:
		if c.exact {
			return &scalarNode{origin: origin{at.source}, wanted: raw}
		}
		return newScalar(origin{at.source}, raw)
	}
}

func (c *compiler) compileVariable(raw any, at place) node {
	t, errs := template.Compile(raw, at.source, template.Options{Location: at.location, Current: at.steps})
	if len(errs) > 0 {
		c.errs = append(c.errs, errs...)
		return nil
	}
	if unescaped, ok := t.Constant(); ok {
		constant := compiler{literal: true}
		return constant.compile(unescaped, at)
	}
	c.variables = append(c.variables, variable{t, at})
	return &slot{origin{at.source}, len(c.variables) - 1, raw}
}

func (c *compiler) compileMap(raw map[string]any, at place) node {
	n := &mapNode{origin: origin{at.source}}
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		switch e := c.compileEntry(key, raw[key], at); {
		case e.anchor != Plain && e.anchor != Global:
			n.anchors = append(n.anchors, e)
		case e.anchor == Global || hasAnchors(raw[key]):
			n.fields = slices.Insert(n.fields, 0, e)
		default:
			n.fields = append(n.fields, e)
		}
	}
	// Conditions come first even where spaces around a key would sort it elsewhere.
	slices.SortStableFunc(n.anchors, func(a, b entry) int { return int(a.anchor) - int(b.anchor) })
	return n
}

func (c *compiler) compileEntry(key string, raw any, parent place) entry {
	anchor, name := ParseKey(key)
	at := parent.key(key, name)
	c.conditional = c.conditional || anchor == Conditional || anchor == Global
	switch list, _ := raw.([]any); {
	case anchor == AddIfAbsent:
		c.errs = append(c.errs, field.Forbidden(at.source, "the +() anchor belongs in a patch, not in a pattern"))
		anchor, name = Plain, key
	case anchor == Existence && len(list) == 0:
		c.errs = append(c.errs, field.Invalid(at.source, raw, "the ^() anchor needs a list that is not empty"))
	}
	return entry{
		origin:   origin{at.source},
		anchor:   anchor,
		name:     name,
		wildcard: !c.exact && parent.takesWildcardKeys() && wildcard.Has(name),
		value:    c.compile(raw, at),
	}
}

// hasOwnTokens reports whether raw cannot be compiled before substitution: it is a string with a token, a map with one
// in a key, or a list with one in a string of its own.
func hasOwnTokens(raw any) bool {
	switch raw := raw.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Keys(raw)), hasBraces)
	case []any:
		return slices.ContainsFunc(raw, func(entry any) bool {
			text, _ := entry.(string)
			return hasBraces(text)
		})
	case string:
		return hasBraces(raw)
	default:
		return false
	}
}

func hasBraces(text string) bool { return strings.Contains(text, "{{") }

func hasAnchors(raw any) bool {
	switch raw := raw.(type) {
	case map[string]any:
		for key, value := range raw {
			if anchor, _ := ParseKey(key); anchor != Plain || hasAnchors(value) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(raw, hasAnchors)
	}
	return false
}
