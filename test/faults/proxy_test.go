package faults

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/pedalion/pedalion/test/cluster"
)

// fault may answer a request in place of the API server, or pass it on to next.
type fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// proxy stands between the manager and the API server.
type proxy struct {
	server *httptest.Server
	next   http.Handler

	mu    sync.Mutex
	fault fault
}

// startProxy returns the proxy, and a kubeconfig that leads the manager's account through it.
func startProxy(ctx context.Context) (*proxy, string) {
	GinkgoHelper()
	account, err := plane.ServiceAccount(ctx, cluster.Namespace, "pedalion")
	Expect(err).NotTo(HaveOccurred())
	target, err := url.Parse(account.Host)
	Expect(err).NotTo(HaveOccurred())
	forward, quiet := httputil.NewSingleHostReverseProxy(target), log.New(io.Discard, "", 0)
	forward.FlushInterval, forward.ErrorLog = -1, quiet
	forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(account))
	Expect(err).NotTo(HaveOccurred())

	p := &proxy{next: forward}
	p.server = httptest.NewUnstartedServer(p)
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, quiet
	p.server.StartTLS()
	DeferCleanup(p.server.Close)

	account.Host = p.server.URL
	account.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	kubeconfig, err := plane.WriteKubeconfig(account)
	Expect(err).NotTo(HaveOccurred())
	return p, kubeconfig
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	fault := p.fault
	p.mu.Unlock()
	if fault == nil {
		p.next.ServeHTTP(w, r)
	} else {
		fault(w, r, p.next)
	}
}

// during applies a fault for as long as work runs.
func (p *proxy) during(f fault, work func()) {
	set := func(f fault) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.fault = f
	}
	set(f)
	defer set(nil)
	work()
}

func refuse(w http.ResponseWriter, code int) {
	status := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "injected", 0, true).Status()
	status.Kind, status.APIVersion = "Status", "v1"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status)
}
