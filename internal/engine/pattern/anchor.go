package pattern

import "strings"

// Anchor is the marker around a key of a pattern or a patch.
type Anchor uint8

// The anchors, each with its spelling.
const (
	// Plain is a key without an anchor.
	Plain Anchor = iota
	// Conditional is (key).
	Conditional
	// Global is <(key).
	Global
	// Equality is =(key).
	Equality
	// Negation is X(key).
	Negation
	// Existence is ^(key).
	Existence
	// AddIfAbsent is +(key). Only patches know it.
	AddIfAbsent
)

var anchorsByPrefix = map[string]Anchor{
	"": Conditional, "<": Global, "=": Equality, "X": Negation, "^": Existence, "+": AddIfAbsent,
}

// ParseKey splits a key into its anchor and the name of the field that it refers to.
func ParseKey(key string) (Anchor, string) {
	prefix, rest, _ := strings.Cut(strings.TrimSpace(key), "(")
	name, closed := strings.CutSuffix(rest, ")")
	anchor, known := anchorsByPrefix[prefix]
	if !closed || !known || name == "" {
		return Plain, key
	}
	return anchor, name
}

// around undoes ParseKey.
func (a Anchor) around(name string) string {
	for prefix, anchor := range anchorsByPrefix {
		if anchor == a {
			return prefix + "(" + name + ")"
		}
	}
	return name
}
