// Package webhook answers the API server's admission requests for the resources that policies match.
//
// It is a plain http.Handler. controller-runtime's admission handler would decode each request twice and encode each
// reply by reflection, which costs more than running the policies.
package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/memory"
	"github.com/pedalion/pedalion/internal/lookup"
	"github.com/pedalion/pedalion/internal/policyset"
	"github.com/pedalion/pedalion/internal/settings"
	"github.com/pedalion/pedalion/internal/telemetry/metrics"
)

// Handler judges resources. Its exported fields must be set before it serves, and then left alone.
type Handler struct {
	Engine   *engine.Engine
	Policies *policyset.Store
	Settings *settings.Store
	Kinds    KindResolver
	Roles    RoleReader
	Queue    Queue
	Observer Observer
	Metrics  *metrics.Metrics
	Memory   *memory.Budget
	// Scans reports whether the scanner runs a rule.
	Scans func(*engine.Rule) bool

	// Namespace is the manager's own.
	Namespace string
	// BackgroundUsername is the account that generates objects and mutates existing ones.
	BackgroundUsername string
	// ProtectManaged keeps all but the manager's accounts from changing generated objects.
	ProtectManaged bool

	tenants tenants
}

// KindResolver finds the parent's kind for a request to a subresource.
type KindResolver interface {
	KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, error)
}

// RoleReader finds the roles that are bound to a requester, for a request in a namespace.
type RoleReader interface {
	Roles(ctx context.Context, user string, groups []string, namespace string) (roles, clusterRoles []string, err error)
}

// Queue stores the background work of an allowed request before it is answered, or else may deny it.
// It is told of requests without rules too, since they may change a generated object or its source.
// It must keep none of the request's maps and lists, whose memory is reused.
type Queue interface {
	Enqueue(
		ctx context.Context, snapshot *policyset.Snapshot, request *engine.Request, rules []*engine.Rule,
	) (warnings []string, denial error)
}

// Observer learns the results of each request, for reports, events and metrics. It must not block,
// and must keep neither the results nor the request's maps and lists. The denial is empty if the request was allowed.
type Observer interface {
	Admitted(request *engine.Request, results []engine.Result, denial string)
}

// ServeHTTP answers one AdmissionReview.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.serve(w, r); err != nil {
		writeError(w, err)
	}
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refusal, ok := errors.AsType[*refusal](err); ok {
		status = refusal.status
	} else if errors.Is(err, memory.ErrOverloaded) {
		status = http.StatusServiceUnavailable
	}
	http.Error(w, err.Error(), status)
}

// refusal is a request that gets no verdict. The API server then applies the webhook's failure policy.
type refusal struct {
	status int
	error
}

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Errorf(format, args...)}
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) error {
	start := time.Now()
	route, found := policyset.ParseRoute(r.URL.Path)
	if !found {
		return refuse(http.StatusNotFound, "there is no webhook at %q", r.URL.Path)
	}
	mutating := route.Endpoint.Mutating
	snapshot := h.Policies.Snapshot()
	if snapshot == nil {
		return refuse(http.StatusServiceUnavailable, "the policies are not loaded yet")
	}
	a := admissions.Get().(*admission)
	a.Handler, a.route, a.mutating, a.snapshot, a.account = h, route, mutating, snapshot, h.Memory.Open()
	defer a.close()
	ctx, cancel := context.WithDeadline(r.Context(), start.Add(allowance(r.URL.RawQuery)))
	defer cancel()
	ctx = a.account.Bind(ctx, cancel)

	a.loan = document.Borrow()
	request, err := h.read(ctx, w, r, a.loan)
	if err != nil {
		return err
	}
	if a.request = request; request.DryRun {
		ctx = lookup.WithDryRun(ctx)
	}
	if err := cmp.Or(a.decide(ctx), a.account.Err()); err != nil {
		return err
	}
	a.writeReply(w)
	h.count(a, r.URL.Path, time.Since(start))
	a.finish(ctx)
	if a.endsWithReply() {
		a.loan.Return()
	}
	return nil
}

func (h *Handler) count(a *admission, path string, duration time.Duration) {
	review := metrics.Review{
		Webhook:   metrics.ValidatingWebhook,
		Path:      path,
		Kind:      a.request.Kind.Kind,
		Namespace: a.request.Namespace,
		Operation: a.request.Operation,
		Allowed:   a.allowed(),
		Duration:  duration,
	}
	if a.mutating {
		review.Webhook = metrics.MutatingWebhook
	}
	h.Metrics.Reviewed(&review)
}

// allowance is the time that rules may take. It ends a little before the API server stops waiting,
// so that the requester learns which rule was slow.
func allowance(query string) time.Duration {
	timeout := 10 * time.Second
	if text, ok := strings.CutPrefix(query, "timeout="); ok {
		if asked, err := time.ParseDuration(text); err == nil && asked > 0 {
			timeout = min(asked, 30*time.Second)
		}
	}
	return timeout * 9 / 10
}
