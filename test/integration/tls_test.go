package integration

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pedalion/pedalion/internal/controller/certificate"
	"github.com/pedalion/pedalion/test/cluster"
)

// publishedTLS trusts what the API server has been told to trust.
func publishedTLS(ctx context.Context, c *cluster.Cluster) *tls.Config {
	GinkgoHelper()
	var config admissionregistrationv1.ValidatingWebhookConfiguration
	Expect(c.Client.Get(ctx, client.ObjectKey{Name: "kyverno-policy-validating-webhook-cfg"}, &config)).To(Succeed())
	roots := x509.NewCertPool()
	Expect(roots.AppendCertsFromPEM(config.Webhooks[0].ClientConfig.CABundle)).To(BeTrue())
	return &tls.Config{RootCAs: roots}
}

// callWebhook has the API server call the manager, by a dry run of a policy.
func callWebhook(ctx context.Context, c *cluster.Cluster) error {
	return c.Client.Create(ctx, manifest("default", `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: probe}
spec:
  rules:
  - name: probe
    match: {any: [{resources: {kinds: [ConfigMap]}}]}
    validate: {deny: {}}`), client.DryRunAll)
}

var _ = Describe("A new CA and certificate fail no request", func() {
	expectSeamless := func(ctx context.Context, renew func()) {
		GinkgoHelper()
		// The API server keeps its connections, so only a new one shows what is served.
		served := func() (string, error) {
			connection, err := tls.Dial("tcp", manager.WebhookAddress, publishedTLS(ctx, plane))
			if err != nil {
				return "", err
			}
			return connection.ConnectionState().PeerCertificates[0].SerialNumber.String(), connection.Close()
		}
		var before string
		Eventually(ctx, func() (err error) { before, err = served(); return err }).Should(Succeed())
		Eventually(ctx, callWebhook).WithArguments(plane).Should(Succeed())

		renew()
		Eventually(ctx, func() string {
			serial, err := served()
			Expect(err).NotTo(HaveOccurred())
			Expect(callWebhook(ctx, plane)).To(Succeed())
			return serial
		}).WithPolling(250 * time.Millisecond).ShouldNot(Equal(before))
	}

	It("from the built-in renewer", func(ctx SpecContext) {
		expectSeamless(ctx, func() {
			ca := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: certificate.CASecret}}
			Expect(admin.Delete(ctx, ca)).To(Succeed())
		})
	})

	It("from --webhook-cert-dir", func(ctx SpecContext) {
		dir := GinkgoT().TempDir()
		issue := func() {
			chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
			Expect(err).NotTo(HaveOccurred())
			Expect(os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600)).To(Succeed())
			Expect(os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600)).To(Succeed())
		}
		issue()
		restartManager(ctx, "--webhook-cert-dir="+dir)
		expectSeamless(ctx, issue)
	})
})

var _ = Describe("A webhook that authenticates its caller", Ordered, func() {
	const audience = "pedalion"
	var (
		c                        *cluster.Cluster
		replica                  *cluster.Manager
		flags                    []string
		byCertificate, byToken   string // the addresses for which the API server has those credentials
		certFile, keyFile, token string
	)

	BeforeAll(func(ctx SpecContext) {
		dir := GinkgoT().TempDir()
		certFile, keyFile, token = filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"), filepath.Join(dir, "token")
		byCertificate, byToken = cluster.FreeAddress(), cluster.FreeAddress()
		kubeconfig, admission := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "admission.yaml")
		Expect(clientcmd.WriteToFile(clientcmdapi.Config{AuthInfos: map[string]*clientcmdapi.AuthInfo{
			byCertificate: {ClientCertificate: certFile, ClientKey: keyFile},
			byToken:       {TokenFile: token},
		}}, kubeconfig)).To(Succeed())
		Expect(os.WriteFile(admission, fmt.Appendf(nil, `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: ValidatingAdmissionWebhook
  configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %[1]q}
- name: MutatingAdmissionWebhook
  configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %[1]q}
`, kubeconfig), 0o600)).To(Succeed())

		var err error
		c, err = cluster.Start(ctx, cluster.Options{APIServerFlags: map[string]string{"admission-control-config-file": admission}})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(c.Stop)

		By("giving the API server its credentials, which it reads on first use")
		user, err := c.User("kube-apiserver")
		Expect(err).NotTo(HaveOccurred())
		Expect(os.WriteFile(certFile, user.CertData, 0o600)).To(Succeed())
		Expect(os.WriteFile(keyFile, user.KeyData, 0o600)).To(Succeed())
		Expect(c.Kubectl(ctx, "", "-n", "kyverno", "create", "serviceaccount", "api-server")).To(ContainSubstring("created"))
		account, err := c.ServiceAccount(ctx, "kyverno", "api-server", audience)
		Expect(err).NotTo(HaveOccurred())
		Expect(os.WriteFile(token, []byte(account.BearerToken), 0o600)).To(Succeed())

		flags = []string{
			"--webhook-client-ca-file=" + filepath.Join(c.Dir, "client-cert-auth-ca.crt"),
			"--webhook-callers=kube-apiserver,system:serviceaccount:kyverno:api-server",
			"--webhook-token-audiences=" + audience,
		}
		replica, err = c.NewManager(ctx)
		Expect(err).NotTo(HaveOccurred())
	})

	// An invalid policy shows that the webhook answered: success alone could mean that it was never called.
	expectAnswerAt := func(ctx context.Context, address string) {
		GinkgoHelper()
		Expect(replica.Stop()).To(Succeed())
		replica.WebhookAddress = address
		Expect(replica.Start(ctx, flags...)).To(Succeed())
		Eventually(ctx, func() error {
			return c.Client.Create(ctx, manifest("default",
				`{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: p}, spec: {rules: [{name: r, match: {}}]}}`), client.DryRunAll)
		}).Should(MatchError(ContainSubstring("denied the request")))
	}

	It("answers an API server that has a client certificate", func(ctx SpecContext) { expectAnswerAt(ctx, byCertificate) })
	It("answers an API server that has a token", func(ctx SpecContext) { expectAnswerAt(ctx, byToken) })

	DescribeTable("refuses",
		func(ctx SpecContext, credentials func(context.Context) (*rest.Config, error), want int) {
			config, err := credentials(ctx)
			Expect(err).NotTo(HaveOccurred())
			tlsConfig := publishedTLS(ctx, c)
			if pair, err := tls.X509KeyPair(config.CertData, config.KeyData); err == nil {
				tlsConfig.Certificates = []tls.Certificate{pair}
			}
			request, err := http.NewRequestWithContext(ctx, http.MethodPost,
				"https://"+replica.WebhookAddress+"/validate/fail", strings.NewReader("{}"))
			Expect(err).NotTo(HaveOccurred())
			request.Header.Set("Authorization", "Bearer "+config.BearerToken)

			response, err := (&http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}).RoundTrip(request)
			Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			Expect(response).To(HaveHTTPStatus(want))
		},
		Entry("no credentials", func(context.Context) (*rest.Config, error) { return &rest.Config{}, nil }, http.StatusUnauthorized),
		Entry("a made-up token", func(context.Context) (*rest.Config, error) {
			return &rest.Config{BearerToken: "made-up"}, nil
		}, http.StatusUnauthorized),
		Entry("the right account's token for another audience", func(ctx context.Context) (*rest.Config, error) {
			return c.ServiceAccount(ctx, "kyverno", "api-server")
		}, http.StatusUnauthorized),
		Entry("another account's token", func(ctx context.Context) (*rest.Config, error) {
			return c.ServiceAccount(ctx, "kyverno", "kyverno-reports-controller", audience)
		}, http.StatusForbidden),
		Entry("another user's certificate", func(context.Context) (*rest.Config, error) { return c.User("mallory") }, http.StatusForbidden),
	)
})
