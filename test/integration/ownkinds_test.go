package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// warningList collects the API server's warnings.
type warningList []string

func (w *warningList) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

var _ = Describe("Applying our own kinds", func() {
	var ns string
	BeforeEach(func(ctx SpecContext) { ns = newNamespace(ctx) })

	// try applies an object as a dry run, and returns the warnings.
	try := func(ctx context.Context, text string) ([]string, error) {
		GinkgoHelper()
		var warnings warningList
		config := rest.CopyConfig(plane.Config)
		config.WarningHandlerWithContext = &warnings
		user, err := client.New(config, client.Options{Mapper: admin.RESTMapper()})
		Expect(err).NotTo(HaveOccurred())
		err = user.Create(ctx, manifest(ns, text), client.DryRunAll)
		return warnings, err
	}
	policy := func(kind, matched, body string) string {
		return `{apiVersion: kyverno.io/v1, kind: ` + kind + `, metadata: {name: $NS},
  spec: {rules: [{name: r, match: [resources: {kinds: [` + matched + `]}], ` + body + `}]}}`
	}
	const deny = `validate: {deny: {}}`

	DescribeTable("refuses what the cluster rules out",
		func(ctx SpecContext, text, why string) {
			Expect(try(ctx, text)).Error().To(MatchError(ContainSubstring(why)))
		},
		EntryDescription("%[2]s"),
		Entry(nil, policy("Policy", "Node", deny), "Cluster wide resource 'Node' not allowed"),
		Entry(nil, policy("ClusterPolicy", "Pod/exec", deny), "background scans cannot see the subresource"),
		Entry(nil, policy("Policy", "Scale", deny), "Scale never matches; name the subresource: Deployment/scale"),
		Entry(nil, policy("Policy", "Eviction", `mutate: {patchStrategicMerge: {a: b}}`), "subresource: Pod/eviction"),
		Entry(nil, policy("Policy", "Pod/scale", deny), "background scans cannot see the subresource Pod/scale"),
		Entry(nil, policy("ClusterPolicy", "Pod", `generate: {apiVersion: v1, kind: ConfigMap, name: a}`),
			"generate.namespace: Required value"),
		Entry(nil, policy("ClusterPolicy", "Pod", `generate: {namespace: a, cloneList: {kinds: [v1/ConfigMap, v1/Node]}}`),
			"cannot be mixed with v1/Node"),
		Entry(nil, policy("Policy", "Pod", `mutate: {patchStrategicMerge: {a: b},
  targets: [{apiVersion: v1, kind: PodTemplate, name: a}]}`), "for resource v1/PodTemplate in namespace "),
		Entry(nil, `{apiVersion: kyverno.io/v2, kind: CleanupPolicy, metadata: {name: a},
  spec: {schedule: "@daily", match: [resources: {kinds: [PodTemplate]}]}}`, "no permission to delete kind PodTemplate"),
	)

	DescribeTable("warns of what will not work as written",
		func(ctx SpecContext, text, warning string) {
			Eventually(ctx, try).WithArguments(text).Should(ContainElement(ContainSubstring(warning)))
		},
		EntryDescription("%[2]s"),
		Entry(nil, policy("ClusterPolicy", "Deploymnet", deny), `did you mean "Deployment"?`),
		Entry(nil, policy("ClusterPolicy", "Pod", `validate: {expression: "object.replicas > 1"}`),
			"undefined field 'replicas';"),
		Entry(nil, policy("ClusterPolicy", "CSIDriver", deny),
			"kyverno-reports-controller requires permissions get,list,watch for resource storage.k8s.io/v1/CSIDriver"),
		Entry(nil, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {cleanup.kyverno.io/ttl: 10ay}}}`,
			"label value cannot be parsed"),
	)

	It("warns of a kind that the reports account cannot read, even without scans", func(ctx SpecContext) {
		text := strings.Replace(policy("ClusterPolicy", "CSIDriver", deny), "spec: {", "spec: {background: false, ", 1)
		Expect(try(ctx, text)).To(ConsistOf(HavePrefix("system:serviceaccount:kyverno:kyverno-reports-controller requires")))
	})

	It("asks for the parent's rights when a generate rule names a subresource", func(ctx SpecContext) {
		Expect(try(ctx, policy("ClusterPolicy", "Service",
			`generate: {apiVersion: v1, kind: ResourceQuota/status, name: a, namespace: $NS}`))).Error().NotTo(HaveOccurred())
	})

	It("names the rights that are missing, and accepts the policy once its advice is applied", func(ctx SpecContext) {
		text := policy("ClusterPolicy", "Service",
			`generate: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, name: a, data: {value: 1}}`)
		_, err := try(ctx, text)
		Expect(err).To(MatchError(ContainSubstring(
			"kyverno-background-controller requires permissions get,create for resource scheduling.k8s.io/v1/PriorityClass")))

		_, role, _ := strings.Cut(err.Error(), "---\n")
		create(ctx, manifest(ns, role))
		Eventually(ctx, try).WithArguments(text).Should(BeEmpty())
	})
})
