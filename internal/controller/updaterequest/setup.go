package updaterequest

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/controller/informer"
)

const workers = 8

// SetupWithManager has the reconciler process requests, follow policies, and refresh them at intervals.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	// Only our own namespace counts: anyone who may write an UpdateRequest elsewhere could otherwise run any rule.
	ours := predicate.NewPredicateFuncs(func(o client.Object) bool { return o.GetNamespace() == r.Queue.Namespace })
	ours.DeleteFunc = func(event.DeleteEvent) bool { return false }
	byName := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, name string) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: r.Queue.Namespace, Name: name}}}
	})
	return errors.Join(
		ctrl.NewControllerManagedBy(mgr).
			Named("updaterequest").
			For(&kyvernov2.UpdateRequest{}, builder.OnlyMetadata,
				builder.WithPredicates(ours, informer.SpecChanged())).
			WatchesRawSource(source.Channel(r.wake, byName)).
			WithOptions(controller.Options{
				MaxConcurrentReconciles: workers,
				RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](
					shortestPoll, 10*time.Second),
			}).
			Complete(r),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			if err := r.followPolicies(ctx, mgr.GetCache()); err != nil && ctx.Err() == nil {
				return err
			}
			r.refreshAtIntervals(ctx)
			return nil
		})),
	)
}
