package patch_test

import (
	"errors"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/engine/patch"
	"github.com/pedalion/pedalion/internal/engine/template"
)

func merge(text string) *patch.Merge {
	GinkgoHelper()
	m, errs := patch.CompileMerge(parse(text), root)
	Expect(errs).To(BeEmpty())
	return m
}

func pod(spec string) string {
	if spec == unchanged {
		return unchanged
	}
	return `{apiVersion: v1, kind: Pod, spec: {` + spec + `}}`
}

func expectMerged(overlay, before, want string) { expectResult(merge(overlay), before, want) }

func expectMergedPod(overlay, before, want string) {
	expectMerged(`spec: {`+overlay+`}`, pod(before), pod(want))
}

var _ = DescribeTable("merging maps", expectMerged,
	Entry("creates parents", `{a: {b: 1}}`, `{c: null, d: 9007199254740993}`, `{a: {b: 1}, c: null, d: 9007199254740993}`),
	Entry("leaves what is already so", `{a: {b: 1.0}}`, `{a: {b: 1}}`, unchanged),
	Entry("removes by null", `{a: null, b: null}`, `{a: {x: 1}, b: null, c: 1}`, `{c: 1}`),
	Entry("ignores null for a missing key", `{a: {b: null}}`, `{a: {}}`, unchanged),
	Entry("creates the parents of a null", `{a: {+(b): "{{ nothing }}"}}`, `{}`, `{a: {}}`),
	Entry("adds an empty map", `{a: {}, b: {}}`, `{b: {x: 1}}`, `{a: {}, b: {x: 1}}`),
	Entry("deletes by directive", `{a: {$patch: delete}}`, `{a: {b: 1}}`, `{}`),
	Entry("replaces by directive", `{a: {$patch: replace, c: 1}}`, `{a: {b: 1}}`, `{a: {c: 1}}`),
	Entry("adds only what is absent", `{+(a): 1, +(b): {c: 1}, +(d): 1}`, `{a: null, b: {}}`, `{a: null, b: {}, d: 1}`),
	Entry("applies if a condition holds", `{l: {(tier): "db*"}, p: 1}`, `{l: {tier: db1}}`, `{l: {tier: db1}, p: 1}`),
	Entry("abandons everything if it does not", `{l: {(tier): "db*"}, p: 1}`, `{l: {tier: web}}`, unchanged),
	Entry("abandons if a global key is missing", `{l: {<(tier): "*"}, p: 1}`, `{}`, unchanged),
	Entry("takes a scalar test as text", `{(a): true, b: 1}`, `{a: "true"}`, `{a: "true", b: 1}`),
	Entry("never writes a test", `{(a): {b: ">0"}, c: 1}`, `{a: {b: 5}}`, `{a: {b: 5}, c: 1}`),
	Entry("writes validation anchors as they are", `{X(a): 1}`, `{}`, `{X(a): 1}`),
	Entry("replaces the lists of a custom resource", `spec: {containers: [{name: b}]}`,
		`{apiVersion: example.com/v1, kind: Pod, spec: {containers: [{name: a}]}}`,
		`{apiVersion: example.com/v1, kind: Pod, spec: {containers: [{name: b}]}}`),
	Entry("patches a custom resource's list in place", `{l: [{(id): 2, v: x}]}`, `{l: [{id: 1}, {id: 2, w: 1}]}`,
		`{l: [{id: 1}, {id: 2, w: 1, v: x}]}`),
	Entry("merges finalizers as a set", `metadata: {finalizers: [b, c]}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {finalizers: [a, b]}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {finalizers: [c, a, b]}}`),
)

var _ = DescribeTable("merging a Pod's lists", expectMergedPod,
	Entry("keeps the order and puts new items first", `containers: [{name: c, image: i}, {name: x}, {name: z}]`,
		`containers: [{name: a}, {name: c}]`, `containers: [{name: x}, {name: z}, {name: a}, {name: c, image: i}]`),
	Entry("puts a new item after the leading ones that the patch names first", `volumes: [{name: a}, {name: x}]`,
		`volumes: [{name: a}, {name: b}]`, `volumes: [{name: a}, {name: x}, {name: b}]`),
	Entry("joins two new items of one key", `volumes: [{name: a, x: 1}, {name: a, z: 1}]`, `volumes: []`,
		`volumes: [{name: a, x: 1, z: 1}]`),
	Entry("tells ports apart by protocol", `containers: [{name: a, ports: [{containerPort: 53, protocol: UDP}]}]`,
		`containers: [{name: a, ports: [{containerPort: 53}]}]`,
		`containers: [{name: a, ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53}]}]`),
	Entry("leaves a keyed list alone for []", `containers: []`, `containers: [{name: a}]`, unchanged),
	Entry("adds a missing list for []", `volumes: []`, `a: 1`, `a: 1, volumes: []`),
	Entry("empties another list for []", `tolerations: []`, `tolerations: [{key: a}]`, `tolerations: []`),
	Entry("adds an emptyDir", `volumes: [{name: a, emptyDir: {}}]`, `a: 1`, `a: 1, volumes: [{name: a, emptyDir: {}}]`),
	Entry("deletes an item", `volumes: [{name: a, $patch: delete}, {name: z, $patch: delete}]`,
		`volumes: [{name: a}, {name: b}]`, `volumes: [{name: b}]`),
	Entry("deletes the items that an anchor selects", `volumes: [{(hostPath): {}, $patch: delete}]`,
		`volumes: [{name: a, hostPath: {path: /}}, {name: b}]`, `volumes: [{name: b}]`),
	Entry("replaces an item", `volumes: [{name: a, x: 1, $patch: replace}]`, `volumes: [{name: a, z: 1}]`,
		`volumes: [{name: a, x: 1}]`),
	Entry("replaces the list", `volumes: [{$patch: replace}, {name: b}]`, `volumes: [{name: a}]`, `volumes: [{name: b}]`),
	Entry("deletes the list", `volumes: [{$patch: delete}]`, `a: 1, volumes: [{name: a}]`, `a: 1`),
	Entry("patches the items that each anchor selects", `containers: [{(name): a, x: 1}, {(image): "*:latest", z: 1}]`,
		`containers: [{name: a}, {name: b, image: "b:latest"}, {name: c}]`,
		`containers: [{name: a, x: 1}, {name: b, image: "b:latest", z: 1}, {name: c}]`),
	Entry("decides +() for each item", `containers: [{(name): "*", requests: {+(cpu): 1}}]`,
		`containers: [{name: a}, {name: b, requests: {cpu: 2}}]`,
		`containers: [{name: a, requests: {cpu: 1}}, {name: b, requests: {cpu: 2}}]`),
	Entry("adds below a key only where it exists", `volumes: [{name: ignored, (emptyDir): {+(sizeLimit): 1Gi}}]`,
		`volumes: [{name: a, emptyDir: {}}, {name: b}]`, `volumes: [{name: a, emptyDir: {sizeLimit: 1Gi}}, {name: b}]`),
	Entry("creates no list for an anchored item", `b: 1, initContainers: [{(name): "*", x: 1}]`, `a: 1`, `a: 1, b: 1`),
	Entry("applies if any item meets a global anchor", `b: 1, containers: [{<(image): "corp/*", x: 1}]`,
		`containers: [{image: a}, {image: corp/b}]`, `b: 1, containers: [{image: a}, {image: corp/b}]`),
	Entry("abandons if none does", `b: 1, containers: [{<(image): "corp/*"}]`, `containers: [{image: a}]`, unchanged),
	Entry("abandons if there is no item", `b: 1, volumes: [{<(emptyDir): {}}]`, `volumes: []`, unchanged),
	Entry("keeps a list that is only tested", `b: 1, tolerations: [{<(key): a}]`, `tolerations: [{key: a}]`,
		`b: 1, tolerations: [{key: a}]`),
	Entry("keeps strings that look like anchors", `args: ["(x)"]`, `a: 1`, `a: 1, args: ["(x)"]`),
	Entry("selects by a variable", `containers: [{(name): "{{ name }}", x: "{{ count }}"}]`,
		`containers: [{name: a}, {name: web}]`, `containers: [{name: a}, {name: web, x: 3}]`),
	Entry("merges an item that a variable gives", `containers: ["{{ sidecar }}"]`, `containers: [{name: proxy, x: 1}]`,
		`containers: [{name: proxy, x: 1, image: "proxy:1"}]`),
)

var _ = DescribeTable("variables in a merge", expectMerged,
	Entry("fill in keys, anchored ones too", `{"a-{{ name }}": 1, "+({{ name }})": 1}`, `{web: 0}`, `{a-web: 1, web: 0}`),
	Entry("remove a key by null", `{a: "{{ nothing }}"}`, `{a: 1}`, `{}`),
	Entry("merge a map", `{a: "{{ sidecar }}"}`, `{a: {x: 1}}`, `{a: {x: 1, name: proxy, image: "proxy:1"}}`),
	Entry("read the current value", `metadata: {name: "{{ @ }}-1"}`, `{}`, `metadata: {name: web-1}`),
	Entry("never become syntax", `{"{{ anchor }}": "{{ braces }}", "{{ directive }}": delete}`, `{a: 1}`,
		`{a: 1, +(a): "{{ name }}", $patch: delete}`),
	Entry("leave $(NAME) alone", `{a: '$(HOME) \$(HOME) \{{ x }}'}`, `{}`, `{a: "$(HOME) $(HOME) {{ x }}"}`),
)

var _ = DescribeTable("a merge that cannot apply",
	func(overlay, before, want string) { expectFailure(merge(`spec: {`+overlay+`}`), pod(before), want) },
	Entry(nil, `a: 1, containers: [{name: a, env: x}]`, `containers: [{name: a, env: []}]`,
		"cannot merge at /spec/containers/0/env: the patch has a string where the object has a list"),
	Entry(nil, `a: {b: 1}`, `a: 1`, "at /spec/a: the patch has a map where the object has a number"),
	Entry(nil, `a: [b]`, `a: {}`, "at /spec/a: the patch has a list where the object has a map"),
	Entry(nil, `containers: [{image: a}]`, `a: 1`, "at /spec/containers: an item of the patch lacks name"),
	Entry(nil, `"{{ count }}": 1`, `a: 1`, "expected string after substituting variables in key"),
)

var _ = DescribeTable("a bad merge",
	func(overlay, want string) {
		_, errs := patch.CompileMerge(parse(overlay), root)
		Expect(errs.ToAggregate()).To(MatchError(ContainSubstring(want)))
	},
	Entry(nil, `{a: {$patch: drop}}`, `patch.a.$patch: Unsupported value: "drop"`),
	Entry(nil, `{$setElementOrder/a: []}`, "$setElementOrder is not supported"),
	Entry(nil, `{a: [{b: "{{ c[ }}"}]}`, "patch.a[0].b"),
)

var _ = Describe("a merge", func() {
	It("reports a failing variable as such, even if an anchor does not hold", func() {
		_, _, err := merge(`{(a): 1, b: ["{{ missing }}"]}`).Apply(parse(`{}`), variables)
		failure, ok := errors.AsType[*template.Error](err)
		Expect(ok).To(BeTrue())
		Expect(failure.Location).To(Equal("/b/0"))
	})

	It("allocates nothing when it changes nothing", func() {
		m := merge(`spec: {+(a): 1, containers: [{(name): "*", args: [x]}, {name: b, image: i}]}`)
		object := parse(pod(`a: 2, containers: [{name: b, image: i, args: [x]}]`))
		Expect(testing.AllocsPerRun(100, func() { _, _, _ = m.Apply(object, nil) })).To(BeZero())
	})
})
