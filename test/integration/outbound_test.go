package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pedalion/pedalion/internal/telemetry/notify"
	"github.com/pedalion/pedalion/test/cluster"
)

var _ = It("The outbound rules hold for services, registries and notifications alike", func(ctx SpecContext) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	DeferCleanup(server.Close)
	host := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	restartManager(ctx, "--denied-hosts=localhost")

	namespace := newNamespace(ctx)
	create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cluster.Namespace, Name: namespace, Labels: map[string]string{notify.ReceiverLabel: "true"},
		},
		StringData: map[string]string{"url": "http://" + host, "namespaces": namespace},
	})
	Eventually(ctx, manager.Log).Should(MatchRegexp(`Loaded a notification receiver.*` + namespace))

	for _, entry := range []string{`apiCall: {service: {url: "http://%s"}}`, `imageRegistry: {reference: "%s/app:v1"}`} {
		probe := contextShowing(ctx, "ClusterPolicy", newNamespace(ctx), fmt.Sprintf(entry, host))
		Expect(probe(ctx, "")).To(ContainSubstring("localhost is in --denied-hosts"))
	}
	contextShowing(ctx, "ClusterPolicy", namespace, `variable: {value: denied}`)
	Expect(admin.Create(ctx, contextConfigMap(namespace, "probe", ""))).NotTo(Succeed())
	Eventually(ctx, func() (float64, error) {
		return reportMetric(manager, `\w+_notifications_total.*"`+namespace+`"`)
	}).Should(BeNumerically(">", 0))
	Expect(calls.Load()).To(BeZero())
})
