// Package wildcard matches text against patterns in which * is any run of characters and ? is exactly one.
// There are no escapes or classes, and the whole text must match.
package wildcard

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Has reports whether text holds a wildcard.
func Has(text string) bool {
	return strings.IndexByte(text, '*') >= 0 || strings.IndexByte(text, '?') >= 0
}

// Literal returns a pattern if it fits only itself, and otherwise "".
func Literal(pattern string) string {
	if Has(pattern) {
		return ""
	}
	return pattern
}

// MatchAny reports whether one of the patterns matches text.
func MatchAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, text) })
}

// A run with ? between two stars is tried at each position of the text. A request can supply both, so the search may
// compare only this many bytes for each position that it tries, after a head start. Then ? stands for itself.
// It takes a long run that nearly matches in many places to get there.
const (
	bytesPerPosition = 128
	headStart        = 64 << 10
)

// Match reports whether pattern matches text, in time that is linear in their lengths.
func Match(pattern, text string) bool {
	return pattern == "*" || pattern == text || search(pattern, text)
}

func search(pattern, text string) bool {
	pattern, text, ok := cutPrefix(pattern, text)
	if !ok || pattern == "" {
		return ok && text == ""
	}
	allowance := headStart
	for pattern = pattern[1:]; ok; {
		run, rest, starred := strings.Cut(pattern, "*")
		if !starred {
			return hasSuffix(run, text)
		}
		pattern = rest
		text, ok = cutThrough(run, text, &allowance)
	}
	return false
}

// cutPrefix matches a pattern up to its first star with the start of text, and returns what is left of both
// where the match ended or failed.
func cutPrefix(pattern, text string) (restOfPattern, restOfText string, ok bool) {
	p, t := 0, 0
	for ; p < len(pattern) && pattern[p] != '*'; p++ {
		switch {
		case t == len(text):
			return pattern[p:], "", false
		case pattern[p] == '?':
			t += width(text[t:])
		case pattern[p] == text[t]:
			t++
		default:
			return pattern[p:], text[t:], false
		}
	}
	return pattern[p:], text[t:], true
}

// cutThrough returns what follows the first match of a run without stars.
func cutThrough(run, text string, allowance *int) (rest string, found bool) {
	if strings.IndexByte(run, '?') >= 0 {
		for ; text != "" && *allowance >= 0; text = text[width(text):] {
			unmatched, rest, found := cutPrefix(run, text)
			if found {
				return rest, true
			}
			*allowance += bytesPerPosition - (len(run) - len(unmatched))
		}
	}
	_, rest, found = strings.Cut(text, run)
	return rest, found
}

// hasSuffix reports whether a run without stars matches the end of text.
func hasSuffix(run, text string) bool {
	for p := len(run) - 1; p >= 0; p-- {
		size := 1
		if run[p] == '?' {
			_, size = utf8.DecodeLastRuneInString(text)
		}
		if text == "" || run[p] != '?' && run[p] != text[len(text)-1] {
			return false
		}
		text = text[:len(text)-size]
	}
	return true
}

func width(text string) int {
	_, size := utf8.DecodeRuneInString(text)
	return size
}
