package updaterequest

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/lru"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/lookup"
	"github.com/pedalion/pedalion/internal/policyset"
	"github.com/pedalion/pedalion/internal/telemetry/events"
)

const (
	firstRetry   = 250 * time.Millisecond
	longestRetry = 5 * time.Minute
	// maxAttempts is about a day of retries.
	maxAttempts = 300
	// patience is how long a request waits before it says so, which costs a write.
	patience   = 5 * time.Second
	maxMessage = 2048
)

// Options configure a Reconciler.
type Options struct {
	Queue    *Queue
	Policies *policyset.Store
	// Engine reads outside data as the background account.
	Engine  *engine.Engine
	Cluster *lookup.Cluster
	Ledger  *downstream.Ledger
	Events  *events.Recorder
	// Report is given the results of the rules that ran for a trigger.
	Report func(trigger map[string]any, results []engine.Result)
	// Interval is the time between refreshes of every policy's objects.
	Interval time.Duration
}

// Reconciler processes UpdateRequests. It runs on the leader.
type Reconciler struct {
	Options
	// installations holds the UID of each policy's CRD, by the policy's UID.
	installations *lru.Cache
	// repairs holds a rate limiter for each generated object that was lately repaired.
	repairs *lru.Cache
	wake    chan event.TypedGenericEvent[string]

	// triggerLocks keep a run from overtaking the removal for the same trigger.
	triggerLocks [256]sync.Mutex
	seed         maphash.Seed

	// refreshes are policy-wide requests that are not stored, by name. They are asked for again after each start,
	// so nothing is lost with them, and a start with nothing to do writes nothing.
	refreshes sync.Map
}

// NewReconciler returns a Reconciler.
func NewReconciler(options Options) *Reconciler {
	return &Reconciler{
		Options: options, installations: lru.New(1024), repairs: lru.New(trackedRepairs), seed: maphash.MakeSeed(),
		wake: make(chan event.TypedGenericEvent[string], 64),
	}
}

// Reconcile makes one attempt at a request.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	// Not from a cache, which could show work that is done, and some work must not be done twice.
	request := &kyvernov2.UpdateRequest{}
	err := r.Queue.Client.Get(ctx, req.NamespacedName, request)
	if apierrors.IsNotFound(err) {
		return r.reconcileRefresh(ctx, req.Name)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	before := request.DeepCopy()
	if status := &request.Status; status.ObservedGeneration != request.Generation {
		status.Finished, status.Cursor = nil, nil
	}
	outcome := r.newJob(request).do(ctx)
	if ctx.Err() != nil {
		return ctrl.Result{}, nil
	}
	result, err := r.settle(ctx, before, request, outcome)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// More work was merged into the request meanwhile, or someone deleted it.
		return ctrl.Result{RequeueAfter: time.Millisecond}, nil
	}
	return result, err
}

// settle deletes a request that is over, and otherwise records how it stands and says when to go on.
func (r *Reconciler) settle(
	ctx context.Context, before, request *kyvernov2.UpdateRequest, outcome error,
) (ctrl.Result, error) {
	var (
		status = &request.Status
		wait   *waiting
		result ctrl.Result
	)
	switch {
	case outcome == nil:
		return r.finish(ctx, request)
	case errors.As(outcome, &wait):
		result.RequeueAfter = wait.pause
		if wait.quiet && time.Since(request.CreationTimestamp.Time) < patience && len(status.Finished) == 0 {
			return result, nil
		}
		status.State, status.Message = wait.state, wait.reason
	case status.RetryCount+1 >= attemptsFor(outcome):
		log.FromContext(ctx).Error(outcome, "Giving up", "policy", request.Spec.Policy, "attempts", status.RetryCount+1)
		return r.finish(ctx, request)
	default:
		result.RequeueAfter = min(firstRetry<<min(status.RetryCount, 16), longestRetry)
		status.State, status.Message = kyvernov2.Failed, oneLine(outcome)
		status.RetryCount++
	}
	status.ObservedGeneration = request.Generation
	if equality.Semantic.DeepEqual(before.Status, request.Status) {
		return result, nil
	}
	return result, r.Queue.Client.Status().Update(ctx, request)
}

// finish deletes a request, unless more work has been merged into it.
func (r *Reconciler) finish(ctx context.Context, request *kyvernov2.UpdateRequest) (ctrl.Result, error) {
	err := r.Queue.Client.Delete(ctx, request,
		client.Preconditions{UID: &request.UID, ResourceVersion: &request.ResourceVersion})
	if _, wanted := r.refreshes.Load(request.Name); wanted && err == nil {
		return ctrl.Result{RequeueAfter: time.Millisecond}, nil
	}
	return ctrl.Result{}, err
}

// reconcileRefresh makes an attempt at a refresh that is not stored. One that fails is stored, for all to see.
func (r *Reconciler) reconcileRefresh(ctx context.Context, name string) (ctrl.Result, error) {
	value, _ := r.refreshes.Load(name)
	request, wanted := value.(*kyvernov2.UpdateRequest)
	if !wanted {
		return ctrl.Result{}, nil
	}
	var wait *waiting
	switch outcome := r.newJob(request).do(ctx); {
	case errors.As(outcome, &wait):
		return ctrl.Result{RequeueAfter: wait.pause}, nil
	case outcome != nil && ctx.Err() == nil:
		if err := r.Queue.store(ctx, &draft{Spec: request.Spec}); err != nil {
			return ctrl.Result{}, fmt.Errorf("storing a refresh that failed with %w: %w", outcome, err)
		}
	}
	r.refreshes.CompareAndDelete(name, request)
	return ctrl.Result{}, nil
}

// lock excludes other work for a trigger, and for any other object that bears its name.
func (r *Reconciler) lock(trigger ref) (unlock func()) {
	hash := maphash.String(r.seed, trigger.Kind+"/"+trigger.Namespace+"/"+trigger.Name)
	lock := &r.triggerLocks[hash%uint64(len(r.triggerLocks))]
	lock.Lock()
	return lock.Unlock
}

func oneLine(err error) string {
	text := strings.ReplaceAll(err.Error(), "\n", "; ")
	if len(text) > maxMessage {
		return strings.ToValidUTF8(text[:maxMessage], "") + "..."
	}
	return text
}
