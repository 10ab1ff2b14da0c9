package policy

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/controller/webhookconfig"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
)

const statusWorkers = 4

// StatusReconciler writes the status of ClusterPolicies and Policies. It runs on the leader.
type StatusReconciler struct {
	Client   client.Client
	Registry *webhookconfig.Registry
}

// SetupWithManager has the reconciler run when a policy, or its registration, changes.
func (r *StatusReconciler) SetupWithManager(mgr ctrl.Manager) error {
	registrations := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		r.Registry.Notify(func(program *engine.Program) {
			queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(program.Policy)})
		})
		return nil
	})
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](10*time.Millisecond, 30*time.Second)
	return ctrl.NewControllerManagedBy(mgr).Named("policy").
		Watches(&kyvernov1.ClusterPolicy{}, &handler.EnqueueRequestForObject{}).
		Watches(&kyvernov1.Policy{}, &handler.EnqueueRequestForObject{}).
		WatchesRawSource(registrations).
		WithOptions(controller.Options{MaxConcurrentReconciles: statusWorkers, RateLimiter: retries}).
		Complete(r)
}

// Reconcile describes a policy once its current generation is in the webhook configurations, and not before: Ready
// promises that requests are judged by it.
func (r *StatusReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var policy kyvernov1.PolicyObject = &kyvernov1.ClusterPolicy{}
	if request.Namespace != "" {
		policy = &kyvernov1.Policy{}
	}
	if err := r.Client.Get(ctx, request.NamespacedName, policy); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	registered := r.Registry.Policy(engine.Key(request.Namespace, request.Name))
	if registered == nil || !compilesAlike(registered.Program.Policy, policy) {
		return ctrl.Result{}, nil
	}

	before := policy.GetStatus().DeepCopy()
	describe(policy.GetStatus(), registered)
	if sameStatus(before, policy.GetStatus()) {
		return ctrl.Result{}, nil
	}
	// After a conflict, the watch brings the newer policy here again.
	if err := r.Client.Status().Update(ctx, policy); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return ctrl.Result{}, fmt.Errorf("writing the status: %w", err)
	}
	return ctrl.Result{}, nil
}

// sameStatus compares documents, since the API server respells the JSON that rules hold.
func sameStatus(a, b *kyvernov1.PolicyStatus) bool {
	first, firstErr := document.From(a)
	second, secondErr := document.From(b)
	return firstErr == nil && secondErr == nil && document.Equal(first, second)
}
