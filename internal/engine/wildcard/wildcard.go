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

// MatchAny reports whether one of the patterns matches text.
func MatchAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, text) })
}

// Match reports whether pattern matches text. Only the latest * is ever retried, so the time is never exponential.
func Match(pattern, text string) bool {
	p, t := 0, 0
	afterStar, retryAt := -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			if p++; p == len(pattern) {
				return true
			}
			afterStar, retryAt = p, t
		case p < len(pattern) && pattern[p] == '?':
			p, t = p+1, t+width(text[t:])
		case p < len(pattern) && pattern[p] == text[t]:
			p, t = p+1, t+1
		case afterStar >= 0:
			retryAt += width(text[retryAt:])
			p, t = afterStar, retryAt
		default:
			return false
		}
	}
	return strings.TrimLeft(pattern[p:], "*") == ""
}

func width(text string) int {
	_, size := utf8.DecodeRuneInString(text)
	return size
}
