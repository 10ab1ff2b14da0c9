package pattern_test

import (
	"testing"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/pattern"
)

// FuzzMatch checks that any pattern gives any value one explained verdict, and leaves the value alone.
func FuzzMatch(f *testing.F) {
	f.Add(`{"(a)":"x*|>=1Gi&!2-3","^(b)":[{"X(c)":null}],"d":[[1],["*"]]}`, `{"a":"1Gi","b":[{}],"d":[[1]]}`)
	f.Add(`{"metadata":{"labels":{"<(a*)":"{{ limit }}","{{key}}":"$(./../a*)"}}}`, `{"metadata":{"labels":{"ab":"1"}}}`)
	f.Add(`[{"=(a)":[{"(b)":"1h!-2h"}],"c":["x","y"]}]`, `[{"a":[{"b":"90m"}],"c":["y",1e300]}]`)
	f.Fuzz(func(t *testing.T, patternText, valueText string) {
		raw, patternErr := document.DecodeString(patternText)
		value, valueErr := document.DecodeString(valueText)
		if patternErr != nil || valueErr != nil {
			return
		}
		p, errs := pattern.Compile(raw, root)
		if len(errs) > 0 {
			return
		}
		original := document.Clone(value)
		outcome := p.Match(value, variables)
		if outcome.Status != pattern.Pass && outcome.Err == nil && outcome.Mismatch.Why() == "" {
			t.Fatalf("status %d has no reason", outcome.Status)
		}
		if again := p.Match(original, variables); again.Status != outcome.Status {
			t.Fatalf("status %d, then %d", outcome.Status, again.Status)
		}
		if !document.Equal(value, original) {
			t.Fatalf("the value became %v", value)
		}
	})
}
