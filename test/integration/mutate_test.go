package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pedalion/pedalion/internal/engine/document"
)

var _ = Describe("Mutation", func() {
	It("patches a controller's Pods, and leaves order and large integers alone", func(ctx SpecContext) {
		namespace := newNamespace(ctx)
		createPolicy(ctx, namespace, `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: defaults}
spec:
  rules:
  - name: setup
    match: {any: [{resources: {kinds: [Pod]}}]}
    mutate:
      patchStrategicMerge:
        spec:
          initContainers:
          - {name: setup, image: "setup:1"}
          - {(image): "*:edge", workingDir: /edge}`)

		Eventually(ctx, func(g Gomega) {
			deployment := manifest(namespace, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 9007199254740993
      initContainers: [{name: wait, image: "wait:1"}, {name: migrate, image: "migrate:edge"}]
      containers: [{name: web, image: "web:1"}]`)
			g.Expect(admin.Create(ctx, deployment, client.DryRunAll)).To(Succeed())
			spec := document.Map(deployment.Object, "spec", "template", "spec")
			g.Expect(spec["terminationGracePeriodSeconds"]).To(Equal(int64(9007199254740993)))
			g.Expect(spec["initContainers"]).To(HaveExactElements(
				HaveKeyWithValue("name", "setup"),
				And(HaveKeyWithValue("name", "wait"), Not(HaveKey("workingDir"))),
				And(HaveKeyWithValue("name", "migrate"), HaveKeyWithValue("workingDir", "/edge"))))
		}).Should(Succeed())
	})
})
