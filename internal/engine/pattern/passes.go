package pattern

// Most patterns use only plain keys, =() and X(), and most documents pass them. This file finds that out without
// keeping track of paths and skips, which is most of the work of a walk.

func (n *mapNode) passes(value any) bool {
	object, isMap := value.(map[string]any)
	return isMap && allPass(n.anchors, object) && allPass(n.fields, object)
}

func allPass(entries []entry, object map[string]any) bool {
	for i := range entries {
		var passes bool
		switch e := &entries[i]; {
		case e.anchor == Equality && !e.wildcard:
			value, present := object[e.name]
			passes = !present || e.value.passes(value)
		case e.anchor == Plain && !e.wildcard && !isStar(e.value):
			passes = e.value.passes(object[e.name])
		default:
			v, _ := e.match(walk{}, object, "")
			passes = v == passed
		}
		if !passes {
			return false
		}
	}
	return true
}

func isStar(n node) bool {
	scalar, isScalar := n.(*scalarNode)
	return isScalar && scalar.isStar
}

func (n *listNode) passes(value any) bool {
	list, isList := value.([]any)
	if !isList || len(n.entries) == 0 {
		return false
	}
	if _, byPosition := n.entries[0].(*listNode); byPosition {
		return false
	}
	for _, element := range list {
		if !n.entries[0].passes(element) {
			return false
		}
	}
	return true
}

func (n *scalarNode) passes(value any) bool {
	v, _ := n.match(walk{}, value, "")
	return v == passed
}

func (*slot) passes(any) bool { return false }
