package jmespath

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// maxRegexpLength bounds the cost of compiling a regular expression that comes from data.
const maxRegexpLength = 16 << 10

var errLongRegexp = refusal(fmt.Sprintf("the regular expression is longer than %d bytes", maxRegexpLength))

func compileRegexp(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxRegexpLength {
		return nil, errLongRegexp
	}
	return regexp.Compile(pattern)
}

func regexMatch(pattern string) (body, error) {
	re, err := compileRegexp(pattern)
	return func(a arguments, _ *evaluation) (any, error) { return re.MatchString(Text(a[1])), nil }, err
}

func regexReplace(expand bool) func(pattern string) (body, error) {
	return func(pattern string) (body, error) {
		re, err := compileRegexp(pattern)
		return func(a arguments, e *evaluation) (any, error) {
			text, replacement := Text(a[1]), Text(a[2])
			if err := affordReplacing(re, text, replacement, e); err != nil {
				return nil, err
			}
			if expand {
				return re.ReplaceAllString(text, replacement), nil
			}
			return re.ReplaceAllLiteralString(text, replacement), nil
		}, err
	}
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
