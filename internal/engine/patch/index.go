package patch

import "github.com/pedalion/pedalion/internal/engine/document"

// index tells where the elements of a list stand, by the text of one of their fields. It lasts from one merge of a
// Series to the next, for as long as no element comes, goes or changes that field. A nil index narrows nothing.
type index struct {
	list []any
	// lasting is set once a second merge meets the list. Indexing one that is searched only once would not pay.
	lasting bool
	// owned is set if the list is a copy that the Series made, which it may go on editing.
	owned bool
	field string
	spans map[string]span
}

// span is the positions from start up to end.
type span struct{ start, end int }

// indexOf returns the index of the list that an overlay is about to merge into.
func (v values) indexOf(o *listOverlay, list []any) *index {
	if v.indexes == nil || o.isData {
		return nil
	}
	if x := v.indexes[o]; x != nil && isShared(x.list, list) {
		x.lasting = true
		return x
	}
	v.indexes[o] = &index{list: list}
	return v.indexes[o]
}

// find returns a span of the list outside which no element has that value in that field.
func (x *index) find(list []any, field string, value any) span {
	text, isText := value.(string)
	if x == nil || !x.lasting || !isText {
		return span{0, len(list)}
	}
	if x.field == "" {
		x.field, x.spans = field, spansOf(list, field)
	}
	if x.field != field || x.spans == nil {
		return span{0, len(list)}
	}
	return x.spans[text]
}

// spansOf returns nil if some element has a value other than text, which a pattern could still take for text.
func spansOf(list []any, field string) map[string]span {
	spans := make(map[string]span, len(list))
	for i, element := range list {
		switch value := document.Get(element, field).(type) {
		case nil:
		case string:
			if earlier, repeated := spans[value]; repeated {
				spans[value] = span{earlier.start, i + 1}
			} else {
				spans[value] = span{i, i + 1}
			}
		default:
			return nil
		}
	}
	return spans
}

// replacing notes that an element changes, or with nil goes.
func (x *index) replacing(element, merged any) {
	if x != nil && (merged == nil || !document.Equal(document.Get(element, x.field), document.Get(merged, x.field))) {
		*x = index{}
	}
}

// follow moves the index to the edited copy of its list.
func (x *index) follow(edited []any) {
	if x != nil && len(x.list) == len(edited) {
		x.list, x.owned = edited, true
	}
}
