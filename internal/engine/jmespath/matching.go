package jmespath

import (
	"errors"
	"fmt"
	"regexp"
	resyntax "regexp/syntax"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// Matching cannot be interrupted, so its worst case is bounded beforehand.
const (
	maxRegexpLength = 16 << 10
	// maxRegexpSize counts a regular expression's terms with its repeats written out.
	maxRegexpSize = 100_000
	// maxMatchCost is that size times the length of the text.
	maxMatchCost = 1 << 28
)

// ErrTooCostly is the failure of a regular expression that is too large, or too large for the text.
var ErrTooCostly = errors.New("the regular expression is over the limit")

func parseRegexp(pattern string) (*resyntax.Regexp, error) {
	if len(pattern) > maxRegexpLength {
		return nil, fmt.Errorf("%w of %d bytes", ErrTooCostly, maxRegexpLength)
	}
	return resyntax.Parse(pattern, resyntax.Perl)
}

func regexpSize(re *resyntax.Regexp) int {
	size := 1
	if re.Op == resyntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += regexpSize(sub) * max(1, re.Min, re.Max)
	}
	return size
}

// withRegexp prepares a function whose first argument is a regular expression, and whose second is the text.
func withRegexp(f func(re *regexp.Regexp, text string, a arguments, e *evaluation) (any, error)) preparer {
	return func(pattern string) (body, error) {
		tree, err := parseRegexp(pattern)
		if err != nil {
			return nil, err
		}
		size := regexpSize(tree)
		if size > maxRegexpSize {
			return nil, fmt.Errorf("%w of %d terms", ErrTooCostly, maxRegexpSize)
		}
		re, err := regexp.Compile(pattern)
		return func(a arguments, e *evaluation) (any, error) {
			text := Text(a[1])
			if len(text) > maxMatchCost/size {
				return nil, e.halt(fmt.Errorf("%w for a text of %d bytes", ErrTooCostly, len(text)))
			}
			return f(re, text, a, e)
		}, err
	}
}

func regexMatch(re *regexp.Regexp, text string, _ arguments, _ *evaluation) (any, error) {
	return re.MatchString(text), nil
}

func regexReplace(replace func(re *regexp.Regexp, text, replacement string) string) preparer {
	return withRegexp(func(re *regexp.Regexp, text string, a arguments, e *evaluation) (any, error) {
		replacement := Text(a[2])
		if err := affordReplacing(re, text, replacement, e); err != nil {
			return nil, err
		}
		return replace(re, text, replacement), nil
	})
}

// affordReplacing bounds the result before it is built. Matches do not overlap, so each $ adds the text at most once.
func affordReplacing(re *regexp.Regexp, text, replacement string, e *evaluation) error {
	expanded := len(text) * (1 + strings.Count(replacement, "$"))
	if e.built+expanded+(len(text)+1)*len(replacement) <= maxBuilt {
		return nil
	}
	matches := 0
	re.ReplaceAllStringFunc(text, func(string) string { matches++; return "" })
	return e.afford(expanded + matches*len(replacement))
}

func patternMatch(a arguments, _ *evaluation) (any, error) {
	return wildcard.Match(a.string(0), Text(a[1])), nil
}

func labelMatch(a arguments, _ *evaluation) (any, error) {
	for name, wanted := range a.object(0) {
		if value, found := a.object(1)[name]; !found || !document.Equal(value, wanted) {
			return false, nil
		}
	}
	return true, nil
}

// semverCompare reads v1.2 as 1.2.0. Text that is not a version is in no range.
func semverCompare(versions string) (body, error) {
	inRange, err := parseRange(versions)
	return func(a arguments, _ *evaluation) (any, error) {
		version, err := semver.ParseTolerant(a.string(0))
		return err == nil && inRange(version), nil
	}, err
}

func parseRange(versions string) (semver.Range, error) {
	// The library accepts an empty alternative, and then crashes on it.
	for alternative := range strings.SplitSeq(versions, "||") {
		if !strings.ContainsAny(alternative, "0123456789") {
			return nil, refusal(fmt.Sprintf("%q is not a range of versions", versions))
		}
	}
	return semver.ParseRange(versions)
}
