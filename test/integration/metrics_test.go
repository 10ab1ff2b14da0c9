package integration

import (
	"crypto/tls"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pedalion/pedalion/test/cluster"
)

var _ = Describe("Metrics", func() {
	It("follow the kyverno-metrics ConfigMap", func(ctx SpecContext) {
		info := func() (float64, error) { return reportMetric(manager, "kyverno_info") }
		Eventually(ctx, info).Should(BeEquivalentTo(1))
		config := create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "kyverno-metrics"},
			Data:       map[string]string{"metricsExposure": `{"kyverno_info": {"enabled": false}}`},
		})
		Eventually(ctx, info).Should(BeZero())
		Expect(admin.Delete(ctx, config)).To(Succeed())
		Eventually(ctx, info).Should(BeEquivalentTo(1))
	})

	It("can be limited to callers whom RBAC allows", func(ctx SpecContext) {
		namespace := newNamespace(ctx)
		tokens := map[string]string{}
		for _, name := range []string{"prometheus", "stranger"} {
			create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
			credentials, err := plane.ServiceAccount(ctx, namespace, name)
			Expect(err).NotTo(HaveOccurred())
			tokens[name] = credentials.BearerToken
		}
		create(ctx, manifest(namespace, `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: $NS}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]`))
		create(ctx, manifest(namespace, `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $NS}
subjects: [{kind: ServiceAccount, namespace: $NS, name: prometheus}]`))
		restartManager(ctx, "--metrics-secure")

		selfSigned := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
		DeferCleanup(selfSigned.CloseIdleConnections)
		status := func(caller string) (int, error) {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+manager.MetricsAddress+"/metrics", nil)
			Expect(err).NotTo(HaveOccurred())
			request.Header.Set("Authorization", "Bearer "+tokens[caller])
			response, err := selfSigned.Do(request)
			if err != nil {
				return 0, err
			}
			return response.StatusCode, response.Body.Close()
		}
		Eventually(status).WithArguments("prometheus").Should(Equal(http.StatusOK))
		Eventually(status).WithArguments("stranger").Should(Equal(http.StatusForbidden))
		Eventually(status).WithArguments("nobody").Should(Equal(http.StatusUnauthorized))
	})
})
