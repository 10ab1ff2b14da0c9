package metrics

import (
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// CountQueries wraps the transport of a Kubernetes client, and counts its calls to the API server.
func (m *Metrics) CountQueries(next http.RoundTripper) http.RoundTripper {
	return &queryCounter{metrics: m, next: next, paths: request.RequestInfoFactory{
		APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
	}}
}

type queryCounter struct {
	metrics *Metrics
	next    http.RoundTripper
	paths   request.RequestInfoFactory
}

func (c *queryCounter) RoundTrip(r *http.Request) (*http.Response, error) {
	if call, err := c.paths.NewRequestInfo(r); err == nil && call.IsResourceRequest {
		c.metrics.count(clientQueries, labelValues{operation(call), clientType(r, call), call.Resource, call.Namespace})
	}
	return c.next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (c *queryCounter) WrappedRoundTripper() http.RoundTripper { return c.next }

func operation(call *request.RequestInfo) string {
	switch {
	case call.Verb == "update" && call.Subresource == "status":
		return "update_status"
	case call.Verb == "deletecollection":
		return "delete_collection"
	}
	return call.Verb
}

func clientType(r *http.Request, call *request.RequestInfo) string {
	switch {
	case strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata"):
		return "metadata"
	case call.APIGroup == "kyverno.io":
		return "kyverno"
	case call.APIGroup == "wgpolicyk8s.io":
		return "policyreport"
	case r.Header.Get("Impersonate-User") != "":
		return "dynamic"
	}
	return "kubeclient"
}
