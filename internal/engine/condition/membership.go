package condition

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// form is how the value of a membership operator was written.
type form int

const (
	unusable  form = iota // null or a map
	list                  // [a, b]
	jsonList              // '["a", "b"]'
	interval              // 1-10
	word                  // any other string, except:
	otherJSON             // "5", "true", "[1]"
	scalar                // a number or a boolean
)

// indexFrom is the size from which a set keeps an index, so that two long lists compare in linear time.
const indexFrom = 16

// set is the value of a membership operator.
type set struct {
	form    form
	members []string
	globs   []string // the members that hold wildcards
	index   map[string]bool
	// onlyStrings is true of a list whose items are all strings.
	onlyStrings bool
	low, high   *operand
}

var intervalPattern = regexp.MustCompile(`^([-+]?\d+(?:\.\d+)?[A-Za-z]*)-([-+]?\d+(?:\.\d+)?[A-Za-z]*)$`)

func newSet(value any) *operand {
	o := &operand{raw: value}
	switch v := value.(type) {
	case nil, map[string]any:
	case []any:
		o.set = set{form: list, members: make([]string, len(v)), onlyStrings: true}
		for i, item := range v {
			_, isString := item.(string)
			o.set.members[i], o.set.onlyStrings = textOf(item), o.set.onlyStrings && isString
		}
	case string:
		o.text, o.isString, o.set = v, true, readSet(v)
	default:
		o.set = set{form: scalar, members: []string{textOf(v)}}
	}
	o.set.arrange()
	return o
}

func readSet(text string) set {
	if bounds := intervalPattern.FindStringSubmatch(text); bounds != nil {
		return set{form: interval, low: newOperand(bounds[1]), high: newOperand(bounds[2])}
	}
	if !json.Valid([]byte(text)) {
		return set{form: word, members: []string{text}}
	}
	var members []string
	if err := json.Unmarshal([]byte(text), &members); err != nil {
		return set{form: otherJSON}
	}
	return set{form: jsonList, members: members, onlyStrings: true}
}

func (s *set) arrange() {
	if len(s.members) >= indexFrom {
		s.index = make(map[string]bool, len(s.members))
	}
	for _, member := range s.members {
		if wildcard.Has(member) {
			s.globs = append(s.globs, member)
		}
		if s.index != nil {
			s.index[member] = true
		}
	}
}

// textOf is the form in which items compare, so that 80 is in ["80"].
func textOf(item any) string {
	switch v := item.(type) {
	case string:
		return v
	case int64, float64:
		return jmespath.Text(v)
	default:
		return fmt.Sprint(v)
	}
}

func (s *set) hasExactly(item string) bool {
	if s.index != nil {
		return s.index[item]
	}
	return slices.Contains(s.members, item)
}

// has reports whether an item matches a member. Either may be the wildcard pattern.
func (s *set) has(item string) bool {
	if s.form == interval {
		return s.spans(item)
	}
	return s.hasExactly(item) ||
		slices.ContainsFunc(s.globs, func(glob string) bool { return wildcard.Match(glob, item) }) ||
		wildcard.Has(item) && slices.ContainsFunc(s.members, func(m string) bool { return wildcard.Match(item, m) })
}

func (s *set) spans(item string) bool {
	o := readOperand(item)
	above, ok := compareToBound(&o, s.low)
	below, isAlso := compareToBound(&o, s.high)
	return ok && isAlso && above >= 0 && below <= 0
}

func compareToBound(item, bound *operand) (sign int, ok bool) {
	if item.isDuration && bound.isDuration {
		return cmp.Compare(item.duration, bound.duration), true
	}
	return compareQuantities(item, bound)
}

// membership asks whether any or all of a key's items are inside, or outside, the value.
type membership struct{ all, inside bool }

func (m membership) test(key any, value *operand) bool {
	switch k := key.(type) {
	case map[string]any:
		return false
	case []any:
		return m.testList(k, value)
	default:
		found, valid := value.holds(textOf(key))
		return valid && found == m.inside
	}
}

// holds looks for a scalar key. The question is not valid for every form of value.
func (o *operand) holds(key string) (found, valid bool) {
	if o.isString && wildcard.Match(o.text, key) {
		return true, true
	}
	switch o.set.form {
	case list, interval:
		return o.set.has(key), true
	case jsonList:
		return o.set.hasExactly(key), true
	default:
		return false, o.set.form == word
	}
}

func (m membership) testList(items []any, value *operand) bool {
	if value.isString && len(items) == 1 && textOf(items[0]) == value.text {
		return m.inside
	}
	if form := value.set.form; form == unusable || form == otherJSON || form == scalar && m.all {
		return false
	}
	for _, item := range items {
		if agrees := value.set.has(textOf(item)) == m.inside; agrees != m.all {
			return agrees
		}
	}
	return m.all
}

// legacyMembership makes In or NotIn. They know no ranges, and compare the items of a list key exactly.
func legacyMembership(inside bool) func(key any, value *operand) bool {
	return func(key any, value *operand) bool {
		switch k := key.(type) {
		case map[string]any:
			return false
		case []any:
			if value.isString && len(k) == 1 && textOf(k[0]) == value.text {
				return inside
			}
			absent := slices.ContainsFunc(k, func(item any) bool { return !value.set.hasExactly(textOf(item)) })
			return value.set.onlyStrings && absent != inside
		}
		if value.isString && value.set.form != jsonList {
			return inside && wildcard.Match(value.text, textOf(key))
		}
		return membership{inside: inside}.test(key, value)
	}
}
