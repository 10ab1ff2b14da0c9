package pattern

import (
	"slices"

	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// mapNode matches a map. Both lists are in the order of evaluation, which decides the path that a failure names.
type mapNode struct {
	origin
	anchors []entry // conditional, equality, negation and existence anchors
	fields  []entry // plain keys and global anchors
}

// entry is one key of a map pattern.
type entry struct {
	origin
	name     string
	anchor   Anchor
	wildcard bool // name selects labels or annotations by wildcard
	value    node
}

func (n *mapNode) match(w walk, value any, path string) (verdict, *Mismatch) {
	object, ok := value.(map[string]any)
	if !ok {
		return n.matchMissing(w, value, path)
	}
	v, mismatch := n.matchAnchors(w, object, path)
	switch v {
	case passed:
		return n.matchFields(w, object, path)
	case skippedElements:
		// Exempting every element of =(initContainers) must not exempt the containers beside it.
		if fields, violation := n.matchFields(w, object, path); fields == failed {
			return failed, violation
		}
	}
	return v, mismatch
}

// matchMissing fails a value that is no map. Its violations are those of an empty one, if that has any,
// so that an update may add the map with some of the fields that it needs.
func (n *mapNode) matchMissing(w walk, value any, path string) (verdict, *Mismatch) {
	if w.listing != nil {
		before := *w.listing.recorded
		if n.match(w, map[string]any{}, path); *w.listing.recorded > before {
			return passed, nil
		}
	}
	return w.fail(notAMap, n, value, path)
}

func (n *mapNode) matchAnchors(w walk, object map[string]any, path string) (verdict, *Mismatch) {
	var skips skips
	unmet, onlyElements := false, true
	for i := range n.anchors {
		e := &n.anchors[i]
		if unmet {
			w = w.testing()
		}
		switch v, mismatch := e.match(w, object, path); {
		case v.isSkip():
			skips.add(mismatch)
			unmet = unmet || e.anchor == Conditional || v == skippedGlobally
			onlyElements = onlyElements && v == skippedElements
		case v != passed && !unmet:
			return v, mismatch
		}
	}
	switch {
	case !unmet && (skips.count == 0 || skips.count < len(n.anchors)):
		return passed, nil
	case onlyElements:
		return skippedElements, skips.mismatch()
	default:
		return skipped, skips.mismatch()
	}
}

func (n *mapNode) matchFields(w walk, object map[string]any, path string) (verdict, *Mismatch) {
	for i := range n.fields {
		if v, mismatch := n.fields[i].match(w, object, path); v != passed {
			return v, mismatch
		}
	}
	return passed, nil
}

func (e *entry) match(w walk, object map[string]any, path string) (verdict, *Mismatch) {
	if e.wildcard {
		return e.matchWildcard(w, object, path)
	}
	return e.matchKey(w, object, e.name, path)
}

// matchWildcard checks every key that the name selects. If there is none, the name stands for a missing key.
func (e *entry) matchWildcard(w walk, object map[string]any, path string) (verdict, *Mismatch) {
	keys := make([]string, 0, 16)
	for key := range object {
		if wildcard.Match(e.name, key) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return e.matchKey(w, object, e.name, path)
	}
	slices.Sort(keys)
	for _, key := range keys {
		if v, mismatch := e.matchKey(w, object, key, path); v != passed {
			return v, mismatch
		}
	}
	return passed, nil
}

func (e *entry) matchKey(w walk, object map[string]any, key, path string) (verdict, *Mismatch) {
	value, present := object[key]
	w = w.into(key)
	switch {
	case e.anchor == Plain:
		return e.matchPlain(w, key, value, path)
	case present:
		return e.matchAnchored(w, value, w.key(path, key))
	case e.anchor == Conditional:
		return skipped, w.mismatch(conditionKeyMissing, e, nil, w.key(path, key))
	default:
		return passed, nil
	}
}

func (e *entry) matchPlain(w walk, key string, value any, path string) (verdict, *Mismatch) {
	n := w.resolve(e.value)
	if !isStar(n) {
		return n.match(w, value, w.key(path, key))
	}
	if value != nil {
		return passed, nil
	}
	v, mismatch := w.fail(missingKey, e, nil, path)
	if mismatch != nil {
		mismatch.key = key
	}
	return v, mismatch
}

// matchAnchored judges the value of an anchor's key, which is present.
func (e *entry) matchAnchored(w walk, value any, path string) (verdict, *Mismatch) {
	switch e.anchor {
	case Negation:
		return w.fail(forbiddenKey, e, value, path)
	case Existence:
		if wanted, ok := w.resolve(e.value).(*listNode); ok {
			return wanted.existsIn(w, e, value, path)
		}
		return w.fail(noElementExists, e, value, path)
	case Conditional, Global:
		w = w.testing()
	}
	v, mismatch := e.value.match(w, value, path)
	switch {
	case v == passed || e.anchor == Equality:
		return v, mismatch
	case e.anchor == Global:
		return skippedGlobally, mismatch.causing(globalUnmet)
	default:
		return skipped, mismatch.causing(conditionUnmet)
	}
}
