package integration

import (
	"context"
	"fmt"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("Generated objects", func() {
	var ns string
	BeforeEach(func(ctx SpecContext) { ns = newNamespace(ctx) })

	// whileDown makes changes that the manager does not see.
	whileDown := func(ctx context.Context, changes func()) {
		GinkgoHelper()
		Eventually(queuedFor(ctx, ns)).Should(BeEmpty())
		Expect(manager.Stop()).To(Succeed()) // After a kill, its successor would have to wait for the Lease.
		defer func() { Expect(manager.Start(ctx, suiteFlags...)).To(Succeed()) }()
		changes()
	}
	// fromKyverno is an object as Kyverno generates it.
	fromKyverno := func(name, policy string, trigger *corev1.ConfigMap) *corev1.ConfigMap {
		object := triggerOf(ns, "", name)
		object.Labels = map[string]string{"app.kubernetes.io/managed-by": "kyverno"}
		for key, value := range map[string]string{
			"policy-name": policy, "policy-namespace": ns, "rule-name": "r0", "trigger-group": "", "trigger-version": "v1",
			"trigger-kind": "ConfigMap", "trigger-namespace": ns, "trigger-uid": string(trigger.UID),
		} {
			object.Labels["generate.kyverno.io/"+key] = value
		}
		return object
	}

	It("catch up with what happened while the manager was down, and lose no orphan", func(ctx SpecContext) {
		source := create(ctx, triggerOf(ns, "nothing", "source"))
		createPolicy(ctx, ns, triggerPolicy("stays", generateCopy("data", syncedData),
			generateCopy("clone", `synchronize: true, clone: {namespace: $NS, name: source}`), generateCopy("once", colourData)))
		doomed := createHooked(ctx, ns, triggerPolicy("goes", generateCopy("data", syncedData),
			generateCopy("orphan", "orphanDownstreamOnPolicyDelete: true, "+syncedData)))
		kept, deleted := create(ctx, triggerOf(ns, "stays", "kept")), create(ctx, triggerOf(ns, "stays", "deleted"))
		create(ctx, triggerOf(ns, "stays", "untouched"))
		create(ctx, triggerOf(ns, "goes", "other"))
		Eventually(generatedNames(ctx, ns)).Should(HaveLen(11))
		untouched, err := storedConfigMap(ctx, ns, "untouched-data")()
		Expect(err).NotTo(HaveOccurred())

		whileDown(ctx, func() {
			create(ctx, fromKyverno("kyvernos-orphan", "goes", kept))
			create(ctx, fromKyverno("kyvernos-leftover", "stays", deleted))
			amend(ctx, kept, `{"data": {"colour": "blue"}}`)
			for _, object := range []client.Object{deleted, source, doomed} {
				Expect(admin.Delete(ctx, object)).To(Succeed())
			}
		})

		left := ConsistOf("kept-data", "kept-once", "untouched-data", "untouched-once", "deleted-once", "other-orphan",
			"kyvernos-orphan", "kyvernos-leftover")
		Eventually(generatedNames(ctx, ns)).Should(left)
		Eventually(storedConfigMap(ctx, ns, "kept-data")).Should(haveData("colour", "blue"))
		Consistently(generatedNames(ctx, ns)).Should(left)
		Expect(storedConfigMap(ctx, ns, "untouched-data")()).To(HaveField("ResourceVersion", untouched.ResourceVersion))
	})

	It("are made for a trigger that admission missed, but not for one older than the policy", func(ctx SpecContext) {
		create(ctx, triggerOf(ns, "p", "older"))
		policy := createPolicy(ctx, ns, triggerPolicy("p", generateCopy("data", syncedData)))
		whileDown(ctx, func() {
			// Timestamps are in whole seconds.
			Eventually(func() int64 { return metav1.Now().Unix() }).Should(
				BeNumerically(">", policy.GetCreationTimestamp().Unix()))
			create(ctx, triggerOf(ns, "p", "missed"))
		})
		Eventually(generatedNames(ctx, ns)).Should(ConsistOf("missed-data"))
		Consistently(generatedNames(ctx, ns)).Should(ConsistOf("missed-data"))
	})

	It("are adopted from Kyverno, whose pending requests are finished", func(ctx SpecContext) {
		done, pending := create(ctx, triggerOf(ns, "p", "done")), create(ctx, triggerOf(ns, "p", "pending"))
		theirs := create(ctx, fromKyverno("done-data", "p", done))
		createHooked(ctx, ns, triggerPolicy("p", generateCopy("data", syncedData)))
		create(ctx, manifest(ns, fmt.Sprintf(`
apiVersion: kyverno.io/v2
kind: UpdateRequest
metadata: {namespace: kyverno, generateName: ur-}
spec:
  requestType: generate
  policy: $NS/p
  ruleContext: [{rule: r0, trigger: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: pending, uid: %s}}]
  context: {admissionRequestInfo: {operation: CREATE}}`, pending.UID)))

		Eventually(storedConfigMap(ctx, ns, "pending-data")).Should(haveData("colour", "red"))
		Eventually(storedConfigMap(ctx, ns, "done-data")).Should(And(
			HaveField("UID", theirs.UID), HaveField("Annotations", HaveKey("generate.kyverno.io/stamp"))))
		Expect(admin.Delete(ctx, done)).To(Succeed())
		Eventually(generatedNames(ctx, ns)).Should(ConsistOf("pending-data"))
	})

	It("are kept when they are restored before their trigger, which then adopts them", func(ctx SpecContext) {
		const stamp = "generate.kyverno.io/stamp"
		policy := createHooked(ctx, ns, triggerPolicy("p", generateCopy("data", syncedData)))
		trigger, witness := create(ctx, triggerOf(ns, "p", "late")), create(ctx, triggerOf(ns, "p", "witness"))
		Eventually(generatedNames(ctx, ns)).Should(ConsistOf("late-data", "witness-data"))
		backup, err := storedConfigMap(ctx, ns, "late-data")()
		Expect(err).NotTo(HaveOccurred())

		By("restoring the object alone, from an old backup")
		whileDown(ctx, func() {
			for _, object := range []client.Object{trigger, witness, backup} {
				Expect(admin.Delete(ctx, object)).To(Succeed())
			}
			backup.UID, backup.ResourceVersion = "", ""
			backup.Annotations[stamp] = regexp.MustCompile(`"made":\d+`).ReplaceAllString(backup.Annotations[stamp], `"made":1`)
			create(ctx, backup)
		})
		// The refresh goes by name, so it has been past the restored object once the witness is gone.
		Eventually(generatedNames(ctx, ns)).Should(ConsistOf("late-data"))

		By("restoring the trigger")
		trigger = create(ctx, triggerOf(ns, "p", "late"))
		Eventually(storedConfigMap(ctx, ns, "late-data")).Should(And(HaveField("UID", backup.UID),
			HaveField("Labels", HaveKeyWithValue("generate.kyverno.io/trigger-uid", string(trigger.UID)))))
		Expect(admin.Delete(ctx, policy)).To(Succeed())
		Eventually(generatedNames(ctx, ns)).Should(BeEmpty())
	})

	It("survive the removal of the CRD, and a restore in which every UID is new", func(ctx SpecContext) {
		text := triggerPolicy("p", generateCopy("data", syncedData))
		createHooked(ctx, ns, text)
		early, late := create(ctx, triggerOf(ns, "p", "early")), create(ctx, triggerOf(ns, "p", "late"))
		both := ConsistOf("early-data", "late-data")
		Eventually(generatedNames(ctx, ns)).Should(both)

		By("deleting the CRD, and the policy with it")
		Expect(plane.Kubectl(ctx, "", "delete", "crd", "policies.kyverno.io")).Error().NotTo(HaveOccurred())
		Consistently(generatedNames(ctx, ns)).Should(both)

		By("restoring the CRD and one trigger, but not yet the policy or the other trigger")
		whileDown(ctx, func() {
			Expect(plane.Install(ctx, "-f", plane.Root+"/config/crd/bases/kyverno.io_policies.yaml")).To(Succeed())
			Expect(admin.Delete(ctx, early)).To(Succeed())
			Expect(admin.Delete(ctx, late)).To(Succeed())
			early = create(ctx, triggerOf(ns, "p", "early"))
		})
		Consistently(generatedNames(ctx, ns)).Should(both)

		By("restoring the policy")
		var restored *unstructured.Unstructured
		Eventually(func() error {
			restored = manifest(ns, text)
			return admin.Create(ctx, restored)
		}).Should(Succeed())
		DeferCleanup(func(ctx SpecContext) { Expect(admin.Delete(ctx, restored)).To(Succeed()) })
		Eventually(storedConfigMap(ctx, ns, "early-data")).Should(
			HaveField("Labels", HaveKeyWithValue("generate.kyverno.io/trigger-uid", string(early.UID))))
		Eventually(queuedFor(ctx, ns)).Should(BeEmpty())
		Expect(generatedNames(ctx, ns)()).To(both)
	})
})
