package jmespath

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"path"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

func textual(f func(string) string) body {
	return func(a arguments, _ *evaluation) (any, error) { return f(a.string(0)), nil }
}

func trimming(f func(text, cut string) string) body {
	return func(a arguments, _ *evaluation) (any, error) { return f(a.string(0), a.string(1)), nil }
}

func predicate(f func(a, b string) bool) body {
	return func(a arguments, _ *evaluation) (any, error) { return f(a.string(0), a.string(1)), nil }
}

func digest(newHash func() hash.Hash) body {
	return textual(func(text string) string {
		h := newHash()
		h.Write([]byte(text))
		return hex.EncodeToString(h.Sum(nil))
	})
}

func base64Encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func base64Decode(a arguments, _ *evaluation) (any, error) {
	decoded, err := base64.StdEncoding.DecodeString(a.string(0))
	return string(decoded), err
}

func compare(a arguments, _ *evaluation) (any, error) {
	return int64(strings.Compare(a.string(0), a.string(1))), nil
}

func canonicalPath(text string) string {
	if text == "" {
		return ""
	}
	return path.Clean(text)
}

func replace(a arguments, e *evaluation) (any, error) {
	text, old, replacement := a.string(0), a.string(1), a.string(2)
	count := strings.Count(text, old)
	if len(a) > 3 && a.number(3) > -1 {
		count = int(min(a.number(3), float64(count)))
	}
	if err := e.afford(len(text) + count*(len(replacement)-len(old))); err != nil {
		return nil, err
	}
	return strings.Replace(text, old, replacement, count), nil
}

func split(a arguments, e *evaluation) (any, error) {
	if err := e.reserve(itemSize * strings.Count(a.string(0), a.string(1))); err != nil {
		return nil, err
	}
	return stringList(strings.Split(a.string(0), a.string(1))), nil
}

func toBoolean(a arguments, _ *evaluation) (any, error) {
	switch strings.ToLower(a.string(0)) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	default:
		return nil, refusal(fmt.Sprintf("lowercase argument must be 'true' or 'false' (provided: '%s')", a[0]))
	}
}

func truncate(a arguments, _ *evaluation) (any, error) {
	text, left := a.string(0), a.number(1)
	for offset := range text {
		if left < 1 {
			return text[:offset], nil
		}
		left--
	}
	return text, nil
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)

// dnsName keeps what it can of the text for people to read. The hash keeps different texts apart.
func dnsName(text string) string {
	if len(validation.IsDNS1123Label(text)) == 0 {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	suffix := hex.EncodeToString(sum[:8])
	readable := strings.TrimLeft(notAlphanumeric.ReplaceAllString(strings.ToLower(text), "-"), "-")
	readable = readable[:min(len(readable), validation.DNS1123LabelMaxLength-len(suffix)-1)]
	return strings.TrimLeft(strings.TrimRight(readable, "-")+"-"+suffix, "-")
}
