package document

import (
	"maps"
	"slices"
	"sync"
)

// Loan is memory for the maps and lists of one document and its changed copies, which is used again once it is
// returned. Without it, collecting decoded requests costs more than judging them. It is not safe for concurrent use.
// A nil Loan allocates as usual.
type Loan struct {
	// Maps are kept by size, so that one never has to grow and none takes long to clear.
	stocks [len(mapSizes)]stock
	items  []any
}

// mapSizes are the most members that Go keeps in one group of a map, in two and in four.
var mapSizes = [...]int{8, 14, 28}

// A Loan keeps no more than this, so that a huge document does not stay in memory.
const maxStock, maxItems = 512, 256

var loans = sync.Pool{New: func() any { return &Loan{items: make([]any, 0, maxItems)} }}

// Borrow returns an empty Loan. One that is never returned is simply collected.
func Borrow() *Loan { return loans.Get().(*Loan) }

// Decode is like the function Decode, but the document lasts only until Return. Its strings last.
func (l *Loan) Decode(text []byte) (any, error) { return decode(string(text), l) }

// Return gives the memory back. Nothing may refer to the document's maps and lists any more.
func (l *Loan) Return() {
	for i := range l.stocks {
		l.stocks[i].clear()
	}
	clear(l.items)
	l.items = l.items[:0]
	loans.Put(l)
}

// Copy returns a shallow copy of a map, which may be nil, to which at most room members may be added.
func (l *Loan) Copy(object map[string]any, room int) map[string]any {
	if l == nil && object != nil {
		return maps.Clone(object)
	}
	copied := l.object(len(object) + room)
	maps.Copy(copied, object)
	return copied
}

// With is like the function With, but the copies last only until Return.
func (l *Loan) With(object map[string]any, value any, keys ...string) map[string]any {
	if len(keys) > 1 {
		value = l.With(Map(object, keys[0]), value, keys[1:]...)
	}
	changed := l.Copy(object, 1)
	changed[keys[0]] = value
	return changed
}

func (l *Loan) object(size int) map[string]any {
	for i, most := range mapSizes {
		if l != nil && size <= most {
			return l.stocks[i].take(most)
		}
	}
	return make(map[string]any, size)
}

func (l *Loan) list(size int) []any {
	if l == nil || len(l.items)+size > maxItems {
		return make([]any, size)
	}
	l.items = l.items[:len(l.items)+size]
	return slices.Clip(l.items[len(l.items)-size:])
}

// stock is maps of one size, of which the first few are in use.
type stock struct {
	maps []map[string]any
	used int
}

func (s *stock) take(size int) map[string]any {
	if s.used == maxStock {
		return make(map[string]any, size)
	}
	if s.used == len(s.maps) {
		s.maps = append(s.maps, make(map[string]any, size))
	}
	s.used++
	return s.maps[s.used-1]
}

func (s *stock) clear() {
	for _, object := range s.maps[:s.used] {
		clear(object)
	}
	s.used = 0
}
