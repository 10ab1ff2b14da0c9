package jmespath

// key selects a member of an object. It holds its own error, so that a miss allocates nothing.
type key struct{ missingKeyError }

func newKeys(names []string) []key {
	keys := make([]key, len(names))
	for i, name := range names {
		keys[i].key = name
	}
	return keys
}

func (k *key) inScope(s Scope) (any, error) {
	value, found, err := s.Variable(k.key)
	if err != nil {
		return nil, &LoadError{Cause: err}
	}
	if !found {
		return nil, &k.missingKeyError
	}
	return value, nil
}

// follow descends through objects. Any key of something else is null.
func follow(value any, keys []key) (any, error) {
	for i := range keys {
		object, isObject := value.(map[string]any)
		if !isObject {
			return nil, nil
		}
		var found bool
		if value, found = object[keys[i].key]; !found {
			return nil, &keys[i].missingKeyError
		}
	}
	return value, nil
}

// compileChain compiles a.b.c, or with no keys, @.
func compileChain(keys []key) node {
	return func(current any, e *evaluation) (any, error) { return e.follow(current, keys) }
}

func (e *evaluation) follow(current any, keys []key) (any, error) {
	if _, atRoot := current.(root); !atRoot {
		return follow(current, keys)
	}
	if len(keys) == 0 {
		variables, err := e.scope.Variables()
		if err != nil {
			return nil, e.halt(&LoadError{Cause: err})
		}
		return variables, nil
	}
	value, err := keys[0].inScope(e.scope)
	if IsMissingKey(err) {
		return nil, err
	}
	if err != nil {
		return nil, e.halt(err)
	}
	return follow(value, keys[1:])
}
