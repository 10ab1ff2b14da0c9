package caller

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestCaller(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Caller")
}

// reviewer knows some tokens, and counts its reviews.
type reviewer struct {
	client.Writer
	reviews int
	outage  error
}

func (r *reviewer) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	r.reviews++
	review, ours := object.(*authenticationv1.TokenReview), []string{"pedalion"}
	apiServer := authenticationv1.UserInfo{Username: "api-server"}
	review.Status = map[string]authenticationv1.TokenReviewStatus{
		"valid":       {Authenticated: true, Audiences: ours, User: apiServer},
		"expired":     {Audiences: ours, User: apiServer},
		"no-audience": {Authenticated: true, User: apiServer},
		"stranger":    {Authenticated: true, Audiences: ours, User: authenticationv1.UserInfo{Username: "mallory"}},
	}[review.Spec.Token]
	return r.outage
}

var _ = Describe("A Guard", func() {
	var (
		api     *reviewer
		guarded http.Handler
	)
	BeforeEach(func() {
		api = &reviewer{}
		options := Options{ClientCAs: x509.NewCertPool(), Names: []string{"api-server"}, Audiences: []string{"pedalion"}}
		guarded = NewGuard(options, api).Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	})
	call := func(token string, connection *tls.ConnectionState) int {
		request, recorder := httptest.NewRequest(http.MethodPost, "/validate/fail", nil), httptest.NewRecorder()
		request.TLS = connection
		request.Header.Set("Authorization", "Bearer "+token)
		guarded.ServeHTTP(recorder, request)
		return recorder.Code
	}

	DescribeTable("has a token reviewed once",
		func(token string, want int) {
			Expect([]int{call(token, nil), call(token, nil)}).To(HaveEach(want))
			Expect(api.reviews).To(Equal(1))
		},
		Entry(nil, "valid", http.StatusOK),
		Entry(nil, "expired", http.StatusUnauthorized),
		Entry(nil, "no-audience", http.StatusUnauthorized),
		Entry(nil, "stranger", http.StatusForbidden),
	)

	It("does not take one token's review for another's", func() {
		Expect(call("valid", nil)).To(Equal(http.StatusOK))
		Expect(call("made-up", nil)).To(Equal(http.StatusUnauthorized))
	})

	It("refuses while it cannot review, and does not remember that", func() {
		api.outage = errors.New("unavailable")
		Expect(call("valid", nil)).To(Equal(http.StatusServiceUnavailable))
		api.outage = nil
		Expect(call("valid", nil)).To(Equal(http.StatusOK))
	})

	It("trusts a certificate only once it is verified", func() {
		chain := []*x509.Certificate{{Subject: pkix.Name{CommonName: "api-server"}}}
		Expect(call("", &tls.ConnectionState{PeerCertificates: chain})).To(Equal(http.StatusUnauthorized))
		Expect(call("", &tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{chain}})).To(Equal(http.StatusOK))
	})
})
