package e2e

import (
	"context"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// generators copy each ConfigMap named source, and try to leave a note in a namespace that does not exist yet. Only the
// stored request knows who asked for that note.
const generators = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: copy}
spec:
  rules:
  - name: copy
    match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: [source]}}]}
    generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: copy, synchronize: true,
      data: {data: {colour: "{{ request.object.data.colour }}"}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: note}
spec:
  background: false
  rules:
  - name: note
    match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: [source], operations: [CREATE]}}]}
    generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS-later, name: note,
      data: {data: {by: "{{ request.userInfo.username }}"}}}`

var _ = DescribeTable("An upgrade from the release keeps policies, generated objects, reports and queued work, through",
	func(ctx SpecContext, install func(ctx context.Context, released string), upgrade func(context.Context)) {
		ns := newNamespace(ctx)
		deleteCRDs(ctx)
		DeferCleanup(deleteCRDs)
		DeferCleanup(removePedalion)
		install(ctx, os.Getenv("E2E_RELEASED"))

		By("putting the release to work")
		apply(ctx, ns, generators)
		await(ctx, "wait --for=condition=Ready clusterpolicies --all")
		enforce(ctx, ns)
		kubectl(ctx, "-n "+ns+" create configmap source --from-literal=colour=red")
		apply(ctx, ns, "{apiVersion: v1, kind: ConfigMap, metadata: {name: probe-kept, namespace: $NS, labels: {team: a}}}")
		colour := "-n " + ns + " get configmap copy -o jsonpath={.data.colour}"
		generated := "-n " + ns + " get configmap copy -o jsonpath={.metadata.uid}/{.metadata.resourceVersion}"
		report := "-n " + ns + ` get policyreports -o jsonpath={.items[?(@.scope.name=="probe-kept")]['metadata.uid','summary.pass']}`
		queue := "-n kyverno get updaterequests -o jsonpath={.items[*].spec.policy}:{.items[*].status.state}"
		eventually(ctx, colour).Should(Equal("red"))
		eventually(ctx, report).Should(HaveSuffix(" 1"))
		eventually(ctx, queue).Should(Equal("note:Failed"))
		generatedBefore, reportBefore := kubectl(ctx, generated), kubectl(ctx, report)

		By("upgrading")
		s := startStream(ns)
		upgrade(ctx)
		Expect(kubectl(ctx, "get pods "+ourPods+" -o jsonpath={.items[*].spec.containers[*].image}")).To(Equal(managerImage))
		s.expectNoWrongVerdict()
		// When the release stops, it drops its connections and the requests in hand.
		for _, failure := range s.unanswered {
			Expect(failure).To(MatchRegexp(
				"EOF|connection reset|closed (network|idle) connection|broken pipe|unable to handle the request|context canceled"))
		}
		await(ctx, "wait --for=condition=Ready clusterpolicies --all")

		By("finishing the queued work")
		applyForSpec(ctx, ns, "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-later}}")
		eventually(ctx, "-n "+ns+"-later get configmap note -o jsonpath={.data.by}").
			Should(Equal(kubectl(ctx, "auth whoami -o jsonpath={.status.userInfo.username}")))
		Expect(kubectl(ctx, generated)).To(Equal(generatedBefore))
		Expect(kubectl(ctx, report)).To(Equal(reportBefore))

		By("synchronizing what the release generated")
		kubectl(ctx, "-n "+ns+" patch configmap source -p", `{"data": {"colour": "blue"}}`)
		eventually(ctx, colour).Should(Equal("blue"))
		kubectl(ctx, "-n "+ns+" delete configmap source")
		Eventually(ctx, refusal(ctx, colour)).Should(MatchError(ContainSubstring("NotFound")))

		By("running a kind that the release lacked")
		eventually(ctx, "apply -f config/samples/disallow-host-network.yaml").ShouldNot(BeEmpty())
		Eventually(ctx, refusal(ctx, "-n "+ns+" run refused --dry-run=server --image=any", `--overrides={"spec": {"hostNetwork": true}}`)).
			Should(MatchError(ContainSubstring("Pods may not use the node's network")))
	},
	Entry("make deploy",
		func(ctx context.Context, released string) { deploy(ctx, "-C", released, "IMG="+releasedImage) },
		func(ctx context.Context) { deploy(ctx) }),
	Entry("Helm, with the CRDs applied late",
		func(ctx context.Context, released string) { helm(ctx, released, releasedImage) },
		func(ctx context.Context) {
			helm(ctx, ".", managerImage)
			eventually(ctx, "logs --tail=-1 "+ourPods).Should(MatchRegexp("(?i)validatingpolic"), "the log names what is missing")
			kubectl(ctx, "apply --server-side --force-conflicts -k config/crd")
		}),
)
