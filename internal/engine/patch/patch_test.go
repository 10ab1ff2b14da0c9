package patch_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/patch"
	"github.com/pedalion/pedalion/test/fixture"
)

func TestPatch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Patch")
}

// unchanged stands for the result of a patch that leaves its object alone.
const unchanged = ""

var (
	root      = field.NewPath("patch")
	variables = jmespath.MapScope{
		"name": "web", "count": int64(3), "digits": "007x", "number": "5", "nothing": nil, "on": true,
		"slashed": "example.com/team", "pointer": "/a/b", "flow": "[p, {q: 1}]", "anchor": "+(a)", "directive": "$patch",
		"yaml":    "x\n- op: remove\n  path: /a",
		"json":    `x"}, {"op": "remove", "path": "/a`,
		"braces":  "{{ name }}",
		"sidecar": map[string]any{"name": "proxy", "image": "proxy:1"},
		"request": map[string]any{"object": map[string]any{"metadata": map[string]any{"name": "web"}}},
	}
)

type applier interface {
	Apply(object map[string]any, scope jmespath.Scope) (map[string]any, bool, error)
}

var parse = fixture.Object

func expectResult(p applier, before, want string) {
	GinkgoHelper()
	object := parse(before)
	after, changed, err := p.Apply(object, variables)
	Expect(err).NotTo(HaveOccurred())
	Expect(object).To(Equal(parse(before)), "the original must not be modified")
	Expect(changed).To(Equal(want != unchanged))
	if want == unchanged {
		Expect(document.Same(after, object)).To(BeTrue())
	} else {
		Expect(after).To(Equal(parse(want)))
	}
}

func expectFailure(p applier, before, want string) {
	GinkgoHelper()
	after, changed, err := p.Apply(parse(before), variables)
	Expect(err).To(MatchError(ContainSubstring(want)))
	Expect(changed).To(BeFalse())
	Expect(after).To(Equal(parse(before)))
}

var _ = DescribeTable("Diff",
	func(before, after, want string) {
		Expect(string(patch.AppendJSON(nil, patch.Diff(parse(before), parse(after))))).To(Equal(want))
	},
	Entry("is empty for equal objects", `{a: [1, {b: 2}]}`, `{a: [1.0, {b: 2}]}`, `[]`),
	Entry("adds, removes and replaces keys", `{a: 1, b: 1}`, `{b: {}, c/~: null}`,
		`[{"op":"remove","path":"/a"},{"op":"replace","path":"/b","value":{}},{"op":"add","path":"/c~1~0","value":null}]`),
	Entry("inserts an element without rewriting the others",
		`{c: [{name: a}, {name: b}]}`, `{c: [{name: x}, {name: a, i: 1}, {name: b}]}`,
		`[{"op":"add","path":"/c/0","value":{"name":"x"}},{"op":"add","path":"/c/1/i","value":1}]`),
	Entry("removes elements from the middle", `{c: [a, b, c, d]}`, `{c: [a, d]}`,
		`[{"op":"remove","path":"/c/1"},{"op":"remove","path":"/c/1"}]`),
	Entry("tells large integers apart", `{a: 9007199254740992}`, `{a: 9007199254740993}`,
		`[{"op":"replace","path":"/a","value":9007199254740993}]`),
)
