package pattern

import (
	"strconv"

	"github.com/pedalion/pedalion/internal/engine/violation"
)

// node is a compiled part of a pattern.
type node interface {
	part
	// match compares the value found at path. Paths and mismatches are built only while the walk is explaining.
	match(w walk, value any, path string) (verdict, *Mismatch)
	// passes is a shortcut for patterns without variables. If it is true, match would pass; if not, only match can tell.
	passes(value any) bool
}

// verdict is a Status that also tells the origins of a skip apart, since the enclosing map treats them differently.
type verdict uint8

const (
	passed verdict = iota
	failed
	erred
	skipped         // an anchor did not hold
	skippedGlobally // a global anchor did not hold, with only plain keys above it so far
	skippedElements // every element of a list was exempt
)

func (v verdict) isSkip() bool { return v >= skipped }

func (v verdict) status() Status {
	switch v {
	case passed:
		return Pass
	case failed:
		return Fail
	case erred:
		return Error
	default:
		return Skip
	}
}

// walk is the state of one comparison. It is passed by value, which keeps it off the heap. At three words, it
// also stays in registers.
type walk struct {
	substituted *[]node // nil if the pattern has no variables
	explaining  bool
	listing     *listing // nil unless every violation is wanted
}

// listing is where a walk that records violations stands.
type listing struct {
	at       *violation.Place
	recorded *int
}

func (w walk) into(key string) walk {
	if w.listing != nil {
		w.listing = &listing{w.listing.at.Below(key), w.listing.recorded}
	}
	return w
}

func (w walk) intoItem(item any) walk {
	if w.listing != nil {
		w.listing = &listing{w.listing.at.Item(item), w.listing.recorded}
	}
	return w
}

// testing returns the walk for a condition, whose failure is no violation.
func (w walk) testing() walk {
	w.listing = nil
	return w
}

// fail ends the comparison. A walk that lists violations records this one, and goes on as if it had passed.
func (w walk) fail(c cause, offended part, found any, path string) (verdict, *Mismatch) {
	if w.listing == nil {
		return failed, w.mismatch(c, offended, found, path)
	}
	w.listing.at.Add(found)
	*w.listing.recorded++
	return passed, nil
}

func (w walk) key(path, key string) string {
	if !w.explaining {
		return ""
	}
	return path + key + "/"
}

func (w walk) index(path string, i int) string {
	if !w.explaining {
		return ""
	}
	return path + strconv.Itoa(i) + "/"
}

func (w walk) mismatch(c cause, offended part, found any, path string) *Mismatch {
	if !w.explaining {
		return nil
	}
	return &Mismatch{Source: offended.place(), Found: found, offended: offended, cause: c, path: path}
}

// resolve returns the node that n stands for in this request.
func (w walk) resolve(n node) node {
	if s, ok := n.(*slot); ok {
		return (*w.substituted)[s.index]
	}
	return n
}

// slot stands for a part of the pattern that holds variables. Its index is into walk.substituted.
type slot struct {
	origin
	index  int
	tokens any
}

func (s *slot) match(w walk, value any, path string) (verdict, *Mismatch) {
	return (*w.substituted)[s.index].match(w, value, path)
}

// skips gathers the skips among the elements of a list or the anchors of a map.
type skips struct {
	count   int
	reasons []*Mismatch
}

func (s *skips) add(reason *Mismatch) {
	s.count++
	if reason != nil {
		s.reasons = append(s.reasons, reason)
	}
}

func (s *skips) mismatch() *Mismatch {
	if len(s.reasons) == 0 {
		return nil
	}
	return s.reasons[0].wrap(severalSkips, s.reasons...)
}
