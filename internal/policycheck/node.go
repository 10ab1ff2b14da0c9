package policycheck

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/document"
)

// node is a part of a policy as it was written, with its path. Its value is nil if the part is absent.
type node struct {
	value any
	path  *field.Path
}

// at returns the node below a chain of keys.
func (n node) at(keys ...string) node {
	for _, key := range keys {
		n = node{document.Get(n.value, key), n.path.Child(key)}
	}
	return n
}

func (n node) text() string {
	return document.String(n.value)
}

func (n node) keys() []string {
	return slices.Sorted(maps.Keys(document.Map(n.value)))
}

func (n node) items() []node {
	list := document.List(n.value)
	items := make([]node, len(list))
	for i, item := range list {
		items[i] = node{item, n.path.Index(i)}
	}
	return items
}

// has reports whether a field is set to anything but an empty string or list.
func (n node) has(key string) bool {
	value := document.Get(n.value, key)
	list, isList := value.([]any)
	return value != nil && value != "" && (!isList || len(list) > 0)
}

func (n node) choice(keys ...string) (c choice) {
	for _, key := range keys {
		c = c.of(key, n.has(key))
	}
	return c
}

// loops returns the foreach entries of a block, and those nested in them.
func (n node) loops() []node {
	var entries []node
	for _, entry := range n.at("foreach").items() {
		entries = append(append(entries, entry), entry.loops()...)
	}
	return entries
}

// conditions returns the conditions of a block written as {any, all} or as a list.
func (n node) conditions() []node {
	return slices.Concat(n.items(), n.at("any").items(), n.at("all").items())
}

// strings returns every string in the node, keys included, except below the given keys of the node itself.
func (n node) strings(except ...string) []node {
	if _, isString := n.value.(string); isString {
		return []node{n}
	}
	var found []node
	for _, item := range n.items() {
		found = append(found, item.strings()...)
	}
	for _, key := range n.keys() {
		if child := n.at(key); !slices.Contains(except, key) {
			found = append(append(found, node{key, child.path}), child.strings()...)
		}
	}
	return found
}

// allKeys returns every key in the node, at any depth.
func (n node) allKeys() []node {
	var found []node
	for _, item := range n.items() {
		found = append(found, item.allKeys()...)
	}
	for _, key := range n.keys() {
		child := n.at(key)
		found = append(append(found, node{key, child.path}), child.allKeys()...)
	}
	return found
}
