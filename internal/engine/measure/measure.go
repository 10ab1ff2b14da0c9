// Package measure reads Kubernetes quantities and Go durations from text that is usually neither.
// It turns most such text away without allocating, and refuses numbers too large to compare quickly.
package measure

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Comparing quantities takes time and memory in proportion to their magnitude, so 1e999999999 must not count as one.
const (
	maxLength         = 100
	maxExponentDigits = 2
)

// Quantity reads text such as "512Mi" or "0.5". A suffix without a number is not a quantity.
func Quantity(text string) (resource.Quantity, bool) {
	if !startsWithNumber(text) || hasLongExponent(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}

// Duration reads text such as "1h30m". Without a unit, only zero is a duration.
func Duration(text string) (time.Duration, bool) {
	if !startsWithNumber(text) {
		return 0, false
	}
	if last := text[len(text)-1]; last != 's' && last != 'm' && last != 'h' {
		return 0, strings.TrimLeft(text, "+-") == "0"
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil
}

func startsWithNumber(text string) bool {
	if text == "" || len(text) > maxLength {
		return false
	}
	if text[0] == '+' || text[0] == '-' {
		text = text[1:]
	}
	text = strings.TrimPrefix(text, ".")
	return text != "" && '0' <= text[0] && text[0] <= '9'
}

func hasLongExponent(text string) bool {
	at := strings.IndexAny(text, "eE")
	return at >= 0 && len(strings.TrimLeft(text[at+1:], "+-0")) > maxExponentDigits
}
