package faults

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pedalion/pedalion/test/cluster"
)

// startBalancer does the job of a Service: it gives each connection to the next replica that takes it.
func startBalancer(replicas []*cluster.Manager) (address string) {
	GinkgoHelper()
	listener, err := net.Listen("tcp", cluster.FreeAddress())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(listener.Close)
	go func() {
		for turn := 0; ; turn++ {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(caller, replicas, turn)
		}
	}()
	return listener.Addr().String()
}

func forward(caller net.Conn, replicas []*cluster.Manager, turn int) {
	defer caller.Close()
	for i := range replicas {
		if replica, err := net.Dial("tcp", replicas[(turn+i)%len(replicas)].WebhookAddress); err == nil {
			go func() {
				_, _ = io.Copy(replica, caller)
				_ = replica.Close()
			}()
			_, _ = io.Copy(caller, replica)
			return
		}
	}
}

func leaderOf(replicas []*cluster.Manager) *cluster.Manager {
	GinkgoHelper()
	var leaders []*cluster.Manager
	Eventually(func() []*cluster.Manager {
		leaders = slices.DeleteFunc(slices.Clone(replicas), func(m *cluster.Manager) bool {
			return !strings.Contains(strings.ToLower(m.Log()), "successfully acquired lease")
		})
		return leaders
	}).Should(HaveLen(1))
	return leaders[0]
}

// review asks one replica about a new object as the API server would: over a new connection that trusts the
// published CA bundle alone. It also returns the serial number of the replica's certificate.
func review(ctx context.Context, replica *cluster.Manager, object *unstructured.Unstructured) (
	allowed bool, serial string, err error,
) {
	var published admissionregistrationv1.ValidatingWebhookConfiguration
	if err := plane.Client.Get(ctx, client.ObjectKey{Name: resourceWebhooks}, &published); err != nil {
		return false, "", err
	}
	webhook, roots := published.Webhooks[0].ClientConfig, x509.NewCertPool()
	roots.AppendCertsFromPEM(webhook.CABundle)
	address, err := url.Parse(*webhook.URL)
	if err != nil {
		return false, "", err
	}
	address.Host = replica.WebhookAddress

	body, err := json.Marshal(map[string]any{
		"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": map[string]any{
			"uid": "1", "operation": "CREATE", "dryRun": true, "object": object,
			"namespace": object.GetNamespace(), "name": object.GetName(),
			"kind":     map[string]any{"version": "v1", "kind": object.GetKind()},
			"resource": map[string]any{"version": "v1", "resource": strings.ToLower(object.GetKind()) + "s"},
		},
	})
	if err != nil {
		return false, "", err
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport}).Post(address.String(), "application/json", bytes.NewReader(body))
	if err != nil {
		return false, "", err
	}
	defer response.Body.Close()
	var reply admissionv1.AdmissionReview
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.Response == nil {
		return false, "", fmt.Errorf("the replica answered %s", response.Status)
	}
	return reply.Response.Allowed, response.TLS.PeerCertificates[0].SerialNumber.String(), nil
}

// load repeats requests until it is stopped, and gathers what went wrong.
type load struct {
	running  sync.WaitGroup
	stopping atomic.Bool
	requests atomic.Int64

	mu     sync.Mutex
	faults []error
}

func (l *load) repeat(request func(n int) error) {
	l.running.Go(func() {
		defer GinkgoRecover()
		for n := 0; !l.stopping.Load(); n++ {
			err := request(n)
			l.requests.Add(1)
			l.mu.Lock()
			l.faults = append(l.faults, err)
			l.mu.Unlock()
			time.Sleep(50 * time.Millisecond)
		}
	})
}

func (l *load) stop() error {
	l.stopping.Store(true)
	l.running.Wait()
	return errors.Join(l.faults...)
}
