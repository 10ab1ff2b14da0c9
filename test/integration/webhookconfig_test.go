package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pedalion/pedalion/test/cluster"
)

const resourceWebhooks = "kyverno-resource-validating-webhook-cfg"

func webhookConfiguration(ctx context.Context) func(Gomega) *admissionv1.ValidatingWebhookConfiguration {
	return func(g Gomega) *admissionv1.ValidatingWebhookConfiguration {
		stored := &admissionv1.ValidatingWebhookConfiguration{}
		g.Expect(admin.Get(ctx, client.ObjectKey{Name: resourceWebhooks}, stored)).To(Succeed())
		return stored
	}
}

// webhookFailingClosed returns a function that reads the shared webhook of failure policy Fail.
func webhookFailingClosed(ctx context.Context) func(Gomega) admissionv1.ValidatingWebhook {
	return func(g Gomega) (found admissionv1.ValidatingWebhook) {
		g.Expect(webhookConfiguration(ctx)(g).Webhooks).To(
			ContainElement(HaveField("Name", "validate.kyverno.svc-fail"), &found))
		return found
	}
}

// setWebhookSetting changes a key of the kyverno ConfigMap until the spec ends.
func setWebhookSetting(ctx context.Context, key, value string) {
	GinkgoHelper()
	configMap := &corev1.ConfigMap{}
	Expect(admin.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: "kyverno"}, configMap)).To(Succeed())
	original := configMap.DeepCopy()
	configMap.Data[key] = value
	Expect(admin.Update(ctx, configMap)).To(Succeed())
	original.ResourceVersion = ""
	DeferCleanup(func(ctx SpecContext) { Expect(admin.Update(ctx, original)).To(Succeed()) })
}

var _ = Describe("The webhook configurations", func() {
	var namespace string
	BeforeEach(func(ctx SpecContext) { namespace = newNamespace(ctx) })

	It("intercept a kind by the time that its policy is Ready, and no longer once it is gone", func(ctx SpecContext) {
		intercepting := HaveField("Webhooks", ContainElement(
			HaveField("Rules", ContainElement(HaveField("Resources", ContainElement("podtemplates"))))))
		policy := createPolicy(ctx, namespace, policyDenying("PodTemplate"))
		Expect(webhookConfiguration(ctx)(Default)).To(intercepting)

		Expect(admin.Delete(ctx, policy)).To(Succeed())
		Eventually(ctx, webhookConfiguration(ctx)).ShouldNot(intercepting)
	})

	It("are not written for a policy that needs nothing new", func(ctx SpecContext) {
		createPolicy(ctx, namespace, policyDenying("PodTemplate"))
		before := webhookConfiguration(ctx)(Default).ResourceVersion
		createPolicy(ctx, newNamespace(ctx), policyDenying("PodTemplate"))
		Expect(webhookConfiguration(ctx)(Default).ResourceVersion).To(Equal(before))
	})

	It("are restored when edited or deleted", func(ctx SpecContext) {
		createPolicy(ctx, namespace, policyDenying("PodTemplate"))
		original := webhookConfiguration(ctx)(Default)

		policyPatch(ctx, original.DeepCopy(), `[{"op": "remove", "path": "/webhooks/0/rules"}]`)
		Eventually(ctx, webhookConfiguration(ctx)).Should(HaveField("Webhooks", original.Webhooks))

		Expect(admin.Delete(ctx, original)).To(Succeed())
		Eventually(ctx, webhookConfiguration(ctx)).Should(HaveField("Webhooks", original.Webhooks))
	})

	It("follow the ConfigMap, unless the API server refuses what it says", func(ctx SpecContext) {
		createPolicy(ctx, namespace, policyDenying("PodTemplate"))
		setWebhookSetting(ctx, "matchConditions", `[{"name": "always", "expression": "true"}]`)
		Eventually(ctx, webhookFailingClosed(ctx)).Should(HaveField("MatchConditions", HaveLen(1)))

		setWebhookSetting(ctx, "matchConditions", `[{"name": "broken", "expression": "1 +"}]`)
		createPolicy(ctx, newNamespace(ctx), policyDenying("LimitRange"))
		Eventually(ctx, webhookFailingClosed(ctx)).Should(HaveField("MatchConditions", BeEmpty()))
	})

	It("give a policy with matchConditions a webhook of its own", func(ctx SpecContext) {
		policy := createPolicy(ctx, namespace, policyDenying("ConfigMap")+`
  webhookConfiguration: {matchConditions: [{name: probes, expression: "object.metadata.name == 'probe'"}]}`)
		Eventually(ctx, policyVerdict(ctx, namespace)).Should(MatchError(
			ContainSubstring(`"validate.kyverno.svc-fail-finegrained-%s-%s" denied`, namespace, policy.GetName())))
		create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "other"}})
	})

	It("are narrowed to the namespaces of their rules with --narrow-webhooks", func(ctx SpecContext) {
		restartManager(ctx, "--narrow-webhooks")
		createPolicy(ctx, namespace, policyDenying("ConfigMap"))
		Eventually(ctx, webhookFailingClosed(ctx)).Should(HaveField("NamespaceSelector.MatchExpressions", ContainElement(
			And(HaveField("Operator", metav1.LabelSelectorOpIn), HaveField("Values", ConsistOf(namespace))))))
		Eventually(ctx, policyVerdict(ctx, namespace)).Should(MatchError(ContainSubstring("not here")))
	})

	It("are left to the administrator with --auto-update-webhooks=false", func(ctx SpecContext) {
		DeferCleanup(func(ctx SpecContext) {
			Eventually(ctx, webhookConfiguration(ctx)).Should(HaveField("Annotations", Not(HaveKey("webhook.kyverno.io/static"))))
		})
		setWebhookSetting(ctx, "webhooks",
			`{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "`+namespace+`"}}}`)
		restartManager(ctx, "--auto-update-webhooks=false")
		Eventually(ctx, webhookFailingClosed(ctx)).Should(
			HaveField("Rules", ConsistOf(HaveField("Resources", ConsistOf("*/*")))))

		policyPatch(ctx, webhookConfiguration(ctx)(Default), `[{"op": "add", "path": "/webhooks/0/timeoutSeconds", "value": 27}]`)
		createPolicy(ctx, namespace, policyDenying("ConfigMap"))
		Expect(*webhookFailingClosed(ctx)(Default).TimeoutSeconds).To(BeEquivalentTo(27))
		Eventually(ctx, policyVerdict(ctx, namespace)).Should(MatchError(ContainSubstring("not here")))
	})

	It("lock nobody out when the manager is down and a policy fails closed on everything", func(ctx SpecContext) {
		By("removing the selectors that would have spared the manager's namespace")
		setWebhookSetting(ctx, "webhooks", "{}")
		everything := strings.NewReplacer("kind: Policy", "kind: ClusterPolicy", "{name: deny}", "{name: $NS}",
			"operations: [CREATE]", "namespaces: [$NS], names: [probe]").Replace(policyDenying("*"))
		policy := createPolicy(ctx, namespace, everything)
		Eventually(ctx, webhookFailingClosed(ctx)).Should(HaveField("NamespaceSelector.MatchExpressions", HaveLen(1)))
		DeferCleanup(func(ctx SpecContext) { Expect(manager.Restart(ctx, suiteFlags...)).To(Succeed()) })
		unreachable := MatchError(ContainSubstring("failed calling webhook"))

		By("stopping the manager, which leaves the cluster closed but for what recovery needs")
		Expect(manager.Stop()).To(Succeed())
		Eventually(ctx, policyVerdict(ctx, namespace)).Should(unreachable)
		Eventually(ctx, policyVerdict(ctx, cluster.Namespace)).Should(Succeed())
		heartbeat := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-node-lease", Name: "node"}}
		Expect(admin.Create(ctx, heartbeat, client.DryRunAll)).To(Succeed())

		By("starting it again: only a leader can make a policy Ready")
		Expect(manager.Restart(ctx, suiteFlags...)).To(Succeed())
		createPolicy(ctx, newNamespace(ctx), policyDenying("PodTemplate"))

		By("following the manual with the manager down")
		Expect(manager.Stop()).To(Succeed())
		Expect(admin.Delete(ctx, policy)).To(unreachable)
		for _, kind := range []client.Object{
			&admissionv1.ValidatingWebhookConfiguration{}, &admissionv1.MutatingWebhookConfiguration{},
		} {
			Expect(admin.DeleteAllOf(ctx, kind, client.MatchingLabels{"webhook.kyverno.io/managed-by": "kyverno"})).To(Succeed())
		}
		Eventually(ctx, func() error { return admin.Delete(ctx, policy) }).Should(Succeed())
	})
})
