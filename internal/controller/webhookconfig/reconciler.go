// Package webhookconfig keeps the webhook configurations equal to what the policies need, and tells when a policy is in
// them. It runs on the leader.
package webhookconfig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pedalion/pedalion/internal/lookup"
	"github.com/pedalion/pedalion/internal/policyset"
	"github.com/pedalion/pedalion/internal/settings"
)

// settleTime is what the API server is given to load a configuration, once the change has gone out to watchers.
const settleTime = 100 * time.Millisecond

// Options are the administrator's choices.
type Options struct {
	// Namespace is where the manager and its Services are.
	Namespace string
	// URL, if set, is where the API server calls the manager instead of the Services.
	URL string
	// TimeoutSeconds is the least timeout of a webhook. A policy may raise it.
	TimeoutSeconds int32
	// Static registers the shared resource webhooks once, for everything, and leaves them to the administrator.
	Static bool
	// Narrow adds the namespaces and label selectors that all rules of a webhook share.
	Narrow bool
	// ExcludeBootstrapResources keeps fail-closed webhooks away from Nodes and CertificateSigningRequests.
	ExcludeBootstrapResources bool
	// LeaderElection says that another replica may be the one that writes.
	LeaderElection bool
}

// Authority supplies the CAs that the API server must trust.
type Authority interface {
	CABundle() []byte
	// Subscribe returns a channel that is signalled when the bundle changes.
	Subscribe() <-chan struct{}
}

// Reconciler writes the webhook configurations. All of them are one unit of work.
type Reconciler struct {
	Client    client.Client
	Policies  *policyset.Store
	Catalog   *lookup.Catalog
	Settings  *settings.Store
	Authority Authority
	Registry  *Registry
	Options   Options

	// refusedSettings is the version of the kyverno ConfigMap that the API server would not take.
	refusedSettings *settings.Settings
	// settled is when the last write counts as loaded. It outlasts an attempt that wrote one configuration and failed.
	settled  time.Time
	callable atomic.Bool
}

// SetupWithManager has the reconciler run whenever one of its inputs, or a configuration, changes.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	ours := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		if !strings.HasPrefix(object.GetName(), "kyverno-") {
			return nil
		}
		return []ctrl.Request{{}}
	})
	// Until a write succeeds no policy becomes Ready, so retries never back off far.
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](10*time.Millisecond, 5*time.Second)
	return ctrl.NewControllerManagedBy(mgr).Named("webhookconfig").
		Watches(&admissionv1.MutatingWebhookConfiguration{}, ours).
		Watches(&admissionv1.ValidatingWebhookConfiguration{}, ours).
		WatchesRawSource(onSignal(r.Policies.Subscribe())).
		WatchesRawSource(onSignal(r.Catalog.Subscribe())).
		WatchesRawSource(onSignal(r.Settings.Subscribe())).
		WatchesRawSource(onSignal(r.Authority.Subscribe())).
		WithOptions(controller.Options{RateLimiter: retries}).
		Complete(r)
}

// onSignal asks for a reconciliation at the start and after each signal.
func onSignal(signals <-chan struct{}) source.Func {
	return func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		go func() {
			for ctx.Err() == nil {
				queue.Add(ctrl.Request{})
				select {
				case <-signals:
				case <-ctx.Done():
				}
			}
		}()
		return nil
	}
}

// Reconcile registers the current policies, and publishes them as registered once the API server will call for them.
func (r *Reconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	snapshot := r.Policies.Snapshot()
	if snapshot == nil {
		return ctrl.Result{}, nil
	}
	policies := r.Registry.plan(snapshot, r.Catalog.All())
	if r.Registry.meetsUnservedKinds(policies) {
		// A policy often follows its CRD so closely that the catalog has not heard of it yet.
		if err := r.Catalog.Refresh(ctx); err != nil {
			return ctrl.Result{}, err
		}
		policies = r.Registry.plan(snapshot, r.Catalog.All())
	}

	if err := r.writeAll(ctx, policies); err != nil {
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			return ctrl.Result{RequeueAfter: settleTime}, nil
		}
		r.Registry.publishFailure(policies, err)
		return ctrl.Result{}, err
	}
	r.Registry.publish(policies)
	r.callable.Store(true)
	return ctrl.Result{}, nil
}

// writeAll writes the configurations that differ. A policy or a ConfigMap that makes the API server refuse one is left
// out, so that it holds up nothing else.
func (r *Reconciler) writeAll(ctx context.Context, policies []*Policy) error {
	current := r.Settings.Current()
	b := builder{Options: r.Options, shared: current, caBundle: r.Authority.CABundle()}
	if current == r.refusedSettings {
		b.shared = settings.Defaults(r.Options.Namespace)
	}
	for _, c := range b.configurations(slices.DeleteFunc(slices.Clone(policies), (*Policy).isLeftOut)) {
		changed, err := r.write(ctx, &c)
		if changed {
			r.settled = time.Now().Add(settleTime)
		}
		switch refused := c.refusals(err); {
		case len(refused) > 0:
			leaveOut(policies, refused)
			return r.writeAll(ctx, policies)
		case apierrors.IsInvalid(err) && current != r.refusedSettings:
			log.FromContext(ctx).Error(err, "Using the default webhook settings instead of those in the ConfigMap")
			r.refusedSettings = current
			return r.writeAll(ctx, policies)
		case err != nil:
			return err
		}
	}
	time.Sleep(time.Until(r.settled))
	return nil
}

// Ready is a readiness check that passes from the moment the API server knows how to call the manager.
func (r *Reconciler) Ready(request *http.Request) error {
	if r.callable.Load() {
		return nil
	}
	if !r.Options.LeaderElection {
		return errors.New("the webhook configurations are not written yet")
	}
	// A replica that waited to be the leader would never replace the one that is.
	key := client.ObjectKey{Name: policyConfiguration}
	if err := r.Client.Get(request.Context(), key, &admissionv1.ValidatingWebhookConfiguration{}); err != nil {
		return fmt.Errorf("the webhook configurations are not written yet: %w", err)
	}
	r.callable.Store(true)
	return nil
}
