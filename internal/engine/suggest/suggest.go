// Package suggest finds the word that a misspelt one was meant to be.
package suggest

import (
	"fmt"
	"strings"
)

// Hint returns `; did you mean "x"?` to append to a message, or "" if no candidate is close.
func Hint(word string, candidates []string) string {
	closest := Closest(word, candidates)
	if closest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", closest)
}

// Closest returns the candidate nearest to word, or "" if each differs in more than about a third of its letters.
func Closest(word string, candidates []string) string {
	closest, least := "", max(1, len(word)/3)+1
	for _, candidate := range candidates {
		if candidate == word || len(word)-len(candidate) > least {
			continue
		}
		d := distance(strings.ToLower(word), strings.ToLower(candidate))
		if d < least || d == least && candidate < closest {
			closest, least = candidate, d
		}
	}
	return closest
}

// distance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			substitute := previous[j-1]
			if a[i-1] != b[j-1] {
				substitute++
			}
			row[j] = min(substitute, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
