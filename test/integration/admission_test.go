package integration

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pedalion/pedalion/test/cluster"
)

const (
	admissionPodSpec = `{restartPolicy: %s, containers: [{name: app, image: nginx, securityContext: {privileged: true}}]}`
	admissionPolicy  = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: unprivileged}
spec:
  background: false
  validationFailureAction: %s
  rules:
  - name: no-privileged
    match:
    - resources: {kinds: [Pod]}
    validate:
      pattern:
        spec:
          containers:
          - =(securityContext): {=(privileged): false}
          =(ephemeralContainers):
          - =(securityContext): {=(privileged): false}`
)

var _ = Describe("Admission", func() {
	var namespace string
	BeforeEach(func(ctx context.Context) { namespace = newNamespace(ctx) })

	privilegedPod := `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: ` + fmt.Sprintf(admissionPodSpec, "Never") + `}`
	try := func(text string) func(context.Context) error {
		return func(ctx context.Context) error { return admin.Create(ctx, manifest(namespace, text), client.DryRunAll) }
	}
	deniedBy := func(rule string) OmegaMatcher {
		return MatchError(And(
			ContainSubstring(`admission webhook "validate.kyverno.svc-fail" denied the request`),
			ContainSubstring("\n  "+rule+": ")))
	}

	It("denies a Pod, its controllers and its ephemeral containers, naming the rule", func(ctx context.Context) {
		createPolicy(ctx, namespace, fmt.Sprintf(admissionPolicy, "Enforce"))
		Eventually(ctx, try(privilegedPod)).Should(deniedBy("no-privileged"))
		Expect(try(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: ` + fmt.Sprintf(admissionPodSpec, "Always") + `}}}`)(ctx)).
			To(deniedBy("autogen-no-privileged"))
		Expect(try(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {schedule: "@daily",
  jobTemplate: {spec: {template: {spec: ` + fmt.Sprintf(admissionPodSpec, "Never") + `}}}}}`)(ctx)).
			To(deniedBy("autogen-cronjob-no-privileged"))

		pod := create(ctx, manifest(namespace,
			`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: nginx}]}}`))
		debug := `{"spec":{"ephemeralContainers":[{"name":"debug","image":"busybox","securityContext":{"privileged":true}}]}}`
		Expect(admin.SubResource("ephemeralcontainers").Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(debug)))).
			To(deniedBy("no-privileged"))
	})

	It("validates what it has mutated, and guards deletions", func(ctx context.Context) {
		policy := createPolicy(ctx, namespace, `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: owned}
spec:
  background: false
  rules:
  - name: add-owner
    match: [{resources: {kinds: [ConfigMap], names: [notes], operations: [CREATE]}}]
    mutate: {patchStrategicMerge: {metadata: {labels: {owner: "{{ request.userInfo.username }}"}}}}
  - name: need-owner
    match: [{resources: {kinds: [ConfigMap], names: [notes]}}]
    validate: {failureAction: Enforce, expression: "request.operation != 'DELETE' && has(object.metadata.labels.owner)"}`)
		var notes *unstructured.Unstructured
		Eventually(ctx, func(g Gomega) {
			notes = manifest(namespace, `{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}}`)
			g.Expect(admin.Create(ctx, notes, client.DryRunAll)).To(Succeed())
			g.Expect(notes.GetLabels()).To(HaveKeyWithValue("owner", "kubernetes-admin"))
		}).Should(Succeed())
		notes = manifest(namespace, `{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}}`)
		Expect(admin.Create(ctx, notes)).To(Succeed())
		remove := func() error { return admin.Delete(ctx, notes, client.DryRunAll) }
		Eventually(ctx, remove).Should(deniedBy("need-owner"))

		Expect(admin.Delete(ctx, policy)).To(Succeed())
		Eventually(ctx, remove).Should(Succeed())
	})

	It("follows the filters of the kyverno ConfigMap", func(ctx context.Context) {
		createPolicy(ctx, namespace, fmt.Sprintf(admissionPolicy, "Enforce"))
		Eventually(ctx, try(privilegedPod)).Should(deniedBy("no-privileged"))

		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "kyverno"}}
		Expect(admin.Get(ctx, client.ObjectKeyFromObject(settings), settings)).To(Succeed())
		setFilters := func(ctx context.Context, filters string) {
			before := settings.DeepCopy()
			settings.Data["resourceFilters"] = filters
			Expect(admin.Patch(ctx, settings, client.MergeFrom(before))).To(Succeed())
		}
		DeferCleanup(setFilters, settings.Data["resourceFilters"])
		setFilters(ctx, settings.Data["resourceFilters"]+"[Pod,"+namespace+",w*]")
		Eventually(ctx, try(privilegedPod)).Should(Succeed())
	})

	It("gives a rule with no action the default one", func(ctx SpecContext) {
		createPolicy(ctx, namespace, fmt.Sprintf(admissionPolicy, "null"))
		Expect(try(privilegedPod)(ctx)).To(Succeed())
		restartManager(ctx, "--defaultFailureAction=Enforce")
		Eventually(ctx, try(privilegedPod)).Should(deniedBy("no-privileged"))
	})
})
