package wording

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
)

// failure is a rule's message in a denial.
type failure struct{ policy, rule, message string }

// appendListing writes messages by policy and rule, as the YAML library writes such a map. The library takes an eighth
// of a denied request's time, so it gets only the listings with an unusual name or message.
func appendListing(text []byte, failures []failure) []byte {
	order := func(a, b failure) int {
		return cmp.Or(strings.Compare(a.policy, b.policy), strings.Compare(a.rule, b.rule))
	}
	slices.SortStableFunc(failures, order)
	start := len(text)
	for i, f := range failures {
		repeated := i > 0 && order(failures[i-1], f) == 0
		if repeated || !isSimpleName(f.policy) || !isSimpleName(f.rule) || !isProse(f.message) {
			return append(text[:start], marshal(failures)...)
		}
		if i == 0 || failures[i-1].policy != f.policy {
			text = append(append(text, f.policy...), ":\n"...)
		}
		text = appendEntry(text, f.rule, f.message)
	}
	return text
}

func marshal(failures []failure) []byte {
	listing := map[string]map[string]string{}
	for _, f := range failures {
		if listing[f.policy] == nil {
			listing[f.policy] = map[string]string{}
		}
		listing[f.policy][f.rule] = f.message
	}
	text, _ := yaml.Marshal(listing) // Maps of strings always marshal.
	return text
}

// isSimpleName reports whether a key needs no quotes, as "false" would, and sorts by its bytes, as "a10" would not.
func isSimpleName(name string) bool {
	const longestKey = 128
	return len(name) > len("false") && len(name) <= longestKey && isLetter(name[0]) &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz-") == ""
}

// isProse reports whether a message is several words of printable ASCII, which YAML can only take for a string.
func isProse(message string) bool {
	return strings.Contains(message, " ") && isLetter(message[0]) &&
		!strings.HasSuffix(message, " ") && !strings.HasSuffix(message, ":") &&
		!strings.ContainsFunc(message, func(r rune) bool { return r < ' ' || r > '~' })
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

// appendEntry writes a rule's message, and breaks each line at its first lone space beyond the width.
func appendEntry(text []byte, rule, message string) []byte {
	const width = 80
	if strings.Contains(message, ": ") || strings.Contains(message, " #") {
		message = "'" + strings.ReplaceAll(message, "'", "''") + "'"
	}
	lineStart := len(text)
	text = append(append(append(text, "  "...), rule...), ": "...)
	written := 0
	for i := max(1, width+1-(len(text)-lineStart)); i < len(message); i++ {
		if message[i] == ' ' && message[i-1] != ' ' && message[i+1] != ' ' {
			text = append(append(text, message[written:i]...), "\n   "...)
			written, i = i, i+width-len("   ")
		}
	}
	return append(append(text, message[written:]...), '\n')
}
