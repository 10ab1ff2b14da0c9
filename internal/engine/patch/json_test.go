package patch_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/engine/patch"
)

func jsonPatch(text string) *patch.JSON {
	GinkgoHelper()
	p, errs := patch.CompileJSON(text, root)
	Expect(errs).To(BeEmpty())
	return p
}

func expectPatched(text, before, want string) { expectResult(jsonPatch(text), before, want) }

var _ = DescribeTable("a JSON patch", expectPatched,
	Entry("may be JSON", `[{"op":"add","path":"/a~1b~0","value":"yes"}]`, `{}`, `{a/b~: "yes"}`),
	Entry("reads YAML as Kubernetes does", `- {op: add, path: /a, value: [yes, 0x10, 2026-01-01, 1.5, ~]}`, `{}`,
		`{a: [true, 16, "2026-01-01", 1.5, null]}`),
	Entry("creates parents", `- {op: add, path: /a/b/-, value: 1}`, `{a: null}`, `{a: {b: [1]}}`),
	Entry("pads a new list", `- {op: add, path: /a/1/b, value: 1}`, `{}`, `{a: [null, {b: 1}]}`),
	Entry("inserts", `- {op: add, path: /a/1, value: x}`, `{a: [p, q]}`, `{a: [p, x, q]}`),
	Entry("appends at -1", `- {op: add, path: /a/-1, value: x}`, `{a: [p]}`, `{a: [p, x]}`),
	Entry("inserts before the last at -2", `- {op: add, path: /a/-2, value: x}`, `{a: [p, q]}`, `{a: [p, x, q]}`),
	Entry("reads -1 as the last parent", `- {op: add, path: /a/-1/b, value: 1}`, `{a: [{}, {}]}`, `{a: [{}, {b: 1}]}`),
	Entry("removes", `[{op: remove, path: /a/0}, {op: remove, path: /b}]`, `{a: [p, q], b: null}`, `{a: [q]}`),
	Entry("ignores removing what is missing", `[{op: remove, path: /a/3}, {op: remove, path: /b/c}]`, `{a: []}`, unchanged),
	Entry("replaces", `- {op: replace, path: /a/0/b, value: null}`, `{a: [{b: 1}]}`, `{a: [{b: null}]}`),
	Entry("moves", `- {op: move, from: /a/0, path: /a/1}`, `{a: [p, q]}`, `{a: [q, p]}`),
	Entry("copies", `[{op: copy, from: /a, path: /b}, {op: add, path: /b/x, value: 1}]`, `{a: {}}`, `{a: {}, b: {x: 1}}`),
	Entry("tests a missing key as null", `- {op: test, path: /a, value: null}`, `{}`, unchanged),
	Entry("is no change if it undoes itself", `[{op: add, path: /a, value: 1}, {op: remove, path: /a}]`, `{}`, unchanged),
	Entry("may be computed whole", "{{ to_string([{op: 'add', path: pointer, value: braces}]) }}\n", `{}`,
		`{a: {b: "{{ name }}"}}`),
)

var _ = DescribeTable("a variable in a value",
	func(value, want string) {
		expectPatched("- op: add\n  path: /b\n  value: "+value, `{a: 1}`, `{a: 1, b: `+want+`}`)
	},
	EntryDescription("%s gives %s"),
	Entry(nil, `{{ count }}`, `3`),
	Entry(nil, `"{{ count }}"`, `"3"`),
	Entry(nil, `{{ number }}`, `5`),
	Entry(nil, `{{ number }}0`, `50`),
	Entry(nil, `{{ digits }}`, `007x`),
	Entry(nil, `{{ flow }}`, `[p, {q: 1}]`),
	Entry(nil, `{{ sidecar }}`, `{name: proxy, image: "proxy:1"}`),
	Entry(nil, `{ {{ name }}: [{{ on }}, {{ to_upper('{{ name }}') }}-Qvar]}`, `{web: [true, WEB-Qvar]}`),
	Entry(nil, `{{ yaml }}`, `"x\n- op: remove\n  path: /a"`),
	Entry(nil, `"{{ json }}"`, `'x"}, {"op": "remove", "path": "/a'`),
	Entry(nil, `'\{{ name }} \$(HOME) {{ braces }}'`, `"{{ name }} $(HOME) {{ name }}"`),
)

var _ = DescribeTable("a variable in a path",
	func(path, want string) { expectPatched("- op: add\n  value: 1\n  path: "+path, `{}`, want) },
	Entry("stays one segment", `/a/{{ slashed }}`, `{a: {example.com/team: 1}}`),
	Entry("may be escaped already", `/a/{{ replace_all(slashed, '/', '~1') }}`, `{a: {example.com/team: 1}}`),
	Entry("is a pointer at the start", `{{ pointer }}/c`, `{a: {b: {c: 1}}}`),
)

var _ = DescribeTable("a JSON patch that cannot apply",
	func(text, want string) {
		expectFailure(jsonPatch("- {op: add, path: /first, value: 1}\n"+text), `{a: [1], s: text, m: {}}`, want)
	},
	Entry(nil, `- {op: replace, path: /b, value: 1}`, "replace operation does not apply: doc is missing key: /b"),
	Entry(nil, `- {op: replace, path: /b/c, value: 1}`, "replace operation does not apply: doc is missing path: /b/c"),
	Entry(nil, `- {op: add, path: /a/2, value: 1}`, "add operation does not apply: the list has no such position: /a/2"),
	Entry(nil, `- {op: add, path: /b/999999999, value: 1}`, "the list has no such position"),
	Entry(nil, `- {op: add, path: /s/b, value: 1}`, `"b" would be a field of a string: /s/b`),
	Entry(nil, `- {op: remove, path: /a/-}`, "remove operation does not apply"),
	Entry(nil, `- {op: test, path: /s, value: other}`, "testing value /s failed"),
	Entry(nil, `- {op: move, from: /b, path: /c}`, "there is nothing at /b to move"),
	Entry(nil, `- {op: move, from: /m, path: /m/c}`, "/m cannot move into itself"),
	Entry(nil, `- {op: copy, from: /a, path: /b/c}`, "copy operation does not apply: doc is missing path: /b/c"),
	Entry(nil, `- {op: add, path: {{ name }}, value: 1}`, `the path "web" does not start with /`),
	Entry("doubling the object", strings.Repeat("- {op: copy, from: /a, path: /a/-}\n", 60), "may copy at most 4 MiB"),
)

var _ = DescribeTable("a bad JSON patch",
	func(text, want string) {
		_, errs := patch.CompileJSON(text, root)
		Expect(errs.ToAggregate()).To(MatchError(ContainSubstring(want)))
	},
	Entry(nil, `[{`, "patch: Invalid value: not valid YAML or JSON"),
	Entry(nil, `op: add`, "must be a list of operations"),
	Entry(nil, `- {{ sidecar }}`, "patch[0]: Invalid value: must be a map"),
	Entry(nil, `- {op: ad, path: /a}`, `patch[0].op: Unsupported value: "ad"`),
	Entry(nil, `- {op: {{ name }}, path: /a}`, "patch[0].op: Forbidden: cannot hold a variable"),
	Entry(nil, `- {op: add, path: /a}`, "patch[0].value: Required"),
	Entry(nil, `- {op: remove}`, "patch[0].path: Required"),
	Entry(nil, `- {op: move, path: /a, from: b}`, `patch[0].from: Invalid value: "b": must start with /`),
	Entry(nil, `- {op: add, path: /a, value: [&x [1], *x]}`, "aliases are not supported"),
)
