package jmespath_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	baseline "github.com/jmespath/go-jmespath"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
)

// Every object has the keys a, b and c, so the dialect's missing keys do not come into it.
const sample = `{
	"a": [{"a": 2, "b": "x", "c": [1, [2]]}, {"a": 1, "b": "", "c": null}, {"a": 1.5, "b": "é<", "c": []}],
	"b": {"a": [3, 1, 2], "b": ["y", "x"], "c": {"a": false, "b": "12", "c": 0}},
	"c": [null, [[1], 2], true]}`

var (
	leaves = []string{
		"a", "b", "c", "@", "b.a", "b.b", "b.c.b", "a[0]", "'x'", "`1`", "`-2.5`", "`[]`", "`null`", "`[1, \"a\"]`",
	}
	// Each ? is an operand. keys, values and .* are left out: the baseline's order is random.
	shapes = strings.Split("?.a;?.b;?.c;?[0];?[-1];?[];?[*].a;?[].c[];?[1:];?[::-1];?[-9:2];?[2:0:-2];"+
		"? || ?;? && ?;!(?);? | ?;(?);? == ?;? != ?;? < ?;? <= ?;? > ?;? >= ?;[?, ?];{a: ?, b: ?, c: ?};"+
		"a[¿?];?[¿a > `1`].b;abs(?);ceil(?);floor(?);length(?);type(?);to_string(?);to_number(?);to_array(?);"+
		"reverse(?);sort(?);max(?);min(?);not_null(?, ?);join('-', ?);contains(?, 'x');starts_with(?, ?);"+
		"ends_with(?, ?);map(&?, ?);max_by(a, &?);min_by(a, &?);sort_by(a[*], &?);avg(b.a)", ";")
)

func expressions(depth int) *rapid.Generator[string] {
	if depth == 0 {
		return rapid.SampledFrom(leaves)
	}
	operands := rapid.OneOf(expressions(depth-1), expressions(0))
	return rapid.Custom(func(t *rapid.T) string {
		pieces := strings.Split(rapid.SampledFrom(shapes).Draw(t, "shape"), "?")
		for i := range len(pieces) - 1 {
			pieces[i] += operands.Draw(t, "operand")
		}
		return strings.ReplaceAll(strings.Join(pieces, ""), "¿", "?")
	})
}

var _ = It("The evaluator agrees with go-jmespath", func() {
	var plain any
	Expect(json.Unmarshal([]byte(sample), &plain)).To(Succeed())
	variables := scopeOf(strings.ReplaceAll(sample, "\t", " "))
	generator, compared := expressions(3), 0
	for seed := range 6000 {
		text := generator.Example(seed)
		want, wantErr := baseline.Search(text, plain)
		var got any
		expression, err := jmespath.Compile(text)
		if err == nil {
			got, err = expression.Eval(variables)
		}
		Expect(err != nil).To(Equal(wantErr != nil), "%s: %v, but the baseline: %v", text, err, wantErr)
		if err == nil {
			Expect(json.Marshal(want)).To(MatchJSON(document.AppendJSON(nil, got)), text)
			compared++
		}
	}
	Expect(compared).To(BeNumerically(">", 3000))
})

func FuzzExpression(f *testing.F) {
	for seed := range 20 {
		f.Add(expressions(2).Example(seed))
	}
	for _, function := range jmespath.Functions() {
		arguments := []string{"'1.5Gi'", "b.c.b", "'a*'", "`2`"}[:1+strings.Count(function.Signature, ",")]
		f.Add(fmt.Sprintf("%s(%s)", function.Name, strings.Join(arguments, ", ")))
	}
	data, _ := document.DecodeObject([]byte(sample))
	noDNS := func(context.Context, string) ([]netip.Addr, error) { return nil, errors.ErrUnsupported }
	variables := &scope{MapScope: document.Clone(data), runtime: jmespath.Runtime{LookupHost: noDNS}}
	f.Fuzz(func(t *testing.T, text string) {
		expression, err := jmespath.Compile(text)
		if err != nil {
			return
		}
		if value, err := expression.Eval(variables); err == nil && !json.Valid(document.AppendJSON(nil, value)) {
			t.Errorf("the result is not JSON: %v", value)
		}
		if !document.Equal(map[string]any(variables.MapScope), data) {
			t.Error("the document was modified")
		}
	})
}
