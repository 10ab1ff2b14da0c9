package live

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/cel"
	"github.com/pedalion/pedalion/internal/lookup"
	"github.com/pedalion/pedalion/internal/lookup/outbound"
)

func TestLive(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Live")
}

// issuer makes tokens that spell out their account and audiences.
type issuer struct {
	corev1client.ServiceAccountInterface
}

func (issuer) CreateToken(
	_ context.Context, name string, request *authenticationv1.TokenRequest, _ metav1.CreateOptions,
) (*authenticationv1.TokenRequest, error) {
	request.Status.Token = name + " for " + strings.Join(request.Spec.Audiences, ",")
	return request, nil
}

var documents = map[string]string{
	"/api":  `{"versions": ["v1"]}`,
	"/apis": `{"groups": []}`,
	"/api/v1": `{"groupVersion": "v1", "resources": [
		{"name": "secrets", "kind": "Secret", "namespaced": true, "verbs": ["get", "list"]}]}`,
}

var _ = Describe("A Source", func() {
	var (
		cluster, tenant = engine.Origin{}, engine.Origin{Namespace: "shop"}

		server *httptest.Server
		calls  atomic.Int32
		shared *Shared
		source *Source
	)
	// The one server stands for both the API server and a service. It replies with the credentials that it was sent.
	BeforeEach(func(ctx context.Context) {
		server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			w.Header().Set("Content-Type", "application/json")
			if r.URL.Path == "/slow" {
				<-r.Context().Done()
			} else if document, found := documents[r.URL.Path]; found {
				_, _ = fmt.Fprint(w, document)
			} else {
				_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": "v1", "kind": "List", "sent": r.Header["Authorization"]})
			}
		}))
		DeferCleanup(server.Close)
		accounts, err := lookup.NewCluster(&rest.Config{Host: server.URL, BearerToken: "the manager's"}, "kyverno")
		Expect(err).NotTo(HaveOccurred())
		Expect(accounts.Catalog().Refresh(ctx)).To(Succeed())
		shared = &Shared{
			Cluster: accounts, Outbound: outbound.New(outbound.Workstation()), Replies: NewReplies(nil),
			Accounts: issuer{}, TokenAudience: "services", CountLookup: func(string, bool) {},
		}
		source = NewSource(ctx, shared, lookup.Admission)
		calls.Store(0)
	})
	path := func(path string) *engine.Call { return &engine.Call{Method: http.MethodGet, Path: path} }
	service := func() *engine.Call { return &engine.Call{Method: http.MethodGet, URL: server.URL + "/service"} }

	It("gives a tenant no reply that was cached for another policy", func(ctx context.Context) {
		shared.CacheTTL = time.Hour
		for range 2 {
			Expect(source.Call(ctx, cluster, path("/api/v1/pods"))).NotTo(BeEmpty())
		}
		Expect(source.Call(ctx, tenant, path("/api/v1/pods"))).Error().To(MatchError(engine.ErrRefused))
		Expect(calls.Load()).To(BeEquivalentTo(1))

		By("asking again for another role")
		Expect(NewSource(ctx, shared, lookup.Reports).Call(ctx, cluster, path("/api/v1/pods"))).NotTo(BeEmpty())
		Expect(calls.Load()).To(BeEquivalentTo(2))
	})

	It("caches no Secret", func(ctx context.Context) {
		shared.CacheTTL = time.Hour
		for range 2 {
			Expect(source.Call(ctx, cluster, path("/api/v1/namespaces/shop/secret%73/db"))).NotTo(BeEmpty())
		}
		Expect(calls.Load()).To(BeEquivalentTo(2))
	})

	It("gives a tenant no ConfigMap that is watched for another policy", func(ctx context.Context) {
		source.configMaps.store(types.NamespacedName{Namespace: "blog", Name: "a"}, map[string]any{"data": "theirs"})
		Expect(source.ConfigMap(ctx, cluster, "blog", "a")).To(HaveKey("data"))
		Expect(source.ConfigMap(ctx, tenant, "blog", "a")).Error().To(MatchError(ContainSubstring("may read no other")))
	})

	It("lets a tenant's CEL ask about no other namespace", func(ctx context.Context) {
		view, secrets := source.CEL(tenant), schema.GroupVersionKind{Version: "v1", Kind: "Secret"}
		for _, query := range []cel.ParamQuery{
			{Kind: secrets, Namespace: "blog", Name: "db"}, {Kind: secrets, Namespace: "blog", Selector: labels.Everything()},
		} {
			Expect(view.Params(ctx, query)).Error().To(Satisfy(lookup.IsOutside))
		}
		refused := MatchError(ContainSubstring("may ask about no other"))
		Expect(view.NamespaceObject(ctx, "blog")).Error().To(refused)
		for _, about := range []*authorizationv1.ResourceAttributes{nil, {Namespace: "blog"}} {
			Expect(view.Authorize(ctx, authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: about})).Error().To(refused)
		}
		Expect(calls.Load()).To(BeZero())
	})

	It("sends a service the role's token for its own audience, or none", func(ctx context.Context) {
		Expect(source.Call(ctx, cluster, service())).To(ContainSubstring(`["Bearer kyverno-admission-controller for services"]`))
		shared.TokenAudience = ""
		Expect(source.Call(ctx, cluster, service())).To(ContainSubstring(`"sent":null`))
	})

	It("lets a tenant call a service only if that is allowed, and then without a token", func(ctx context.Context) {
		Expect(source.Call(ctx, tenant, service())).Error().To(MatchError(engine.ErrRefused))
		Expect(calls.Load()).To(BeZero())
		shared.NamespacedServiceCalls = true
		Expect(source.Call(ctx, tenant, service())).To(ContainSubstring(`"sent":null`))
	})

	It("calls a service under the outbound rules", func(ctx context.Context) {
		shared.Outbound = outbound.New(outbound.Rules{})
		Expect(source.Call(ctx, cluster, service())).Error().To(And(MatchError(outbound.ErrDenied), MatchError(engine.ErrRefused)))
		Expect(calls.Load()).To(BeZero())
	})

	It("limits the length of a reply", func(ctx context.Context) {
		shared.MaxResponseLength = 10
		for _, call := range []*engine.Call{path("/api/v1/pods"), service()} {
			Expect(source.Call(ctx, cluster, call)).Error().To(MatchError(HaveSuffix(" 10 bytes")))
		}
	})

	It("limits the wait for a reply", func(ctx context.Context) {
		shared.Timeout = time.Millisecond
		Expect(source.Fetch(ctx, cluster, path("/slow"))).Error().To(MatchError(context.DeadlineExceeded))
	}, SpecTimeout(10*time.Second))
})
