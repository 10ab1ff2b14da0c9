package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
)

var _ = Describe("Cleanup", func() {
	var ns string
	BeforeEach(func(ctx SpecContext) {
		ns = newNamespace(ctx)
		grant(ctx, "cleanup", "", "configmaps")
	})

	// makeDue has a policy miss a run, and then edits it, so that no spec waits for the clock.
	makeDue := func(ctx context.Context, policy client.Object) {
		GinkgoHelper()
		Expect(admin.Status().Patch(ctx, policy, client.RawPatch(types.MergePatchType,
			[]byte(`{"status": {"lastExecutionTime": "2020-01-01T00:00:00Z"}}`)))).To(Succeed())
		amend(ctx, policy, `{"spec": {"schedule": "@yearly"}}`)
	}

	It("deletes what a policy selects in its own namespace, judging each object afresh", func(ctx SpecContext) {
		elsewhere := newNamespace(ctx)
		create(ctx, triggerOf(elsewhere, "cleaning", "old"))
		for name, colour := range map[string]string{"new": "green", "old": "red", "older": "red", "spared": "red"} {
			object := triggerOf(ns, "cleaning", name)
			object.Data["colour"] = colour
			create(ctx, object)
		}
		undecidable := triggerOf(ns, "cleaning", "colourless")
		undecidable.Data = nil
		create(ctx, undecidable)
		policy := createPolicy(ctx, ns, `
apiVersion: kyverno.io/v2
kind: CleanupPolicy
metadata: {name: red}
spec:
  schedule: "0 0 1 1 *"
  match: {any: [{resources: {kinds: [ConfigMap], selector: {matchLabels: {for: cleaning}}}}]}
  exclude: {any: [{resources: {names: [spared]}}]}
  context: [{name: colour, variable: {jmesPath: "to_upper(target.data.colour)"}}]
  conditions: {all: [{key: "{{ colour }}", operator: Equals, value: RED}]}`)
		Expect(storedNames(ctx, ns, "for")()).To(HaveLen(5))

		makeDue(ctx, policy)
		Eventually(func() (kyvernov2.CleanupPolicyStatus, error) {
			var stored kyvernov2.CleanupPolicy
			err := admin.Get(ctx, client.ObjectKeyFromObject(policy), &stored)
			return stored.Status, err
		}).Should(And(
			HaveField("Conditions", ConsistOf(HaveField("Message",
				HavePrefix("Objects deleted by the last run: 2; objects kept because of an error: 1")))),
			HaveField("LastExecutionTime.Time", BeTemporally(">=", policy.GetCreationTimestamp().Time))))
		Expect(storedNames(ctx, ns, "for")()).To(ConsistOf("new", "spared", "colourless"))
		Expect(storedNames(ctx, elsewhere, "for")()).To(ConsistOf("old"))
	})

	It("deletes an object when its time-to-live label expires", func(ctx SpecContext) {
		const label = "cleanup.kyverno.io/ttl"
		objects := map[string]*corev1.ConfigMap{}
		for name, ttl := range map[string]string{"soon": "2s", "past": "2020-01-01", "later": "1w", "invalid": "10ay"} {
			objects[name] = triggerOf(ns, "", name)
			objects[name].Labels = map[string]string{label: ttl}
			create(ctx, objects[name])
		}
		Eventually(storedNames(ctx, ns, label)).Should(ConsistOf("later", "invalid"))

		amend(ctx, objects["later"], `{"metadata": {"labels": {"`+label+`": "0"}}}`)
		Eventually(storedNames(ctx, ns, label)).Should(ConsistOf("invalid"))
	})
})
