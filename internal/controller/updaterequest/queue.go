// Package updaterequest does the work of generate and mutate-existing rules, which happens after admission.
//
// UpdateRequests are the durable queue. The Queue stores one before admission answers, and merges work that repeats.
// The Reconciler waits until the change that caused a request is stored, evaluates the rule against the cluster as it
// then is, and writes the difference. When a policy changes, at start and at intervals, it does the same for all of a
// policy's objects, so a missed event delays the result and does not change it.
package updaterequest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/lookup"
	"github.com/pedalion/pedalion/internal/policyset"
	"github.com/pedalion/pedalion/internal/settings"
	"github.com/pedalion/pedalion/internal/telemetry/metrics"
)

const (
	// storeTimeout keeps a slow API server from turning generation into a webhook timeout, and so into a verdict.
	storeTimeout = 3 * time.Second
	// retryTimeout keeps one request that is never answered from holding up all that wait behind it.
	retryTimeout = 20 * time.Second
	// unstoredLimit bounds the requests that wait in memory for the API server to take them.
	unstoredLimit = 1000
	// mergedAllowance is how many times the threshold may be filled with merged requests, which do not repeat.
	mergedAllowance = 10
	countLifetime   = 5 * time.Second
	queueName       = "updaterequests"
)

// contention is how a merge that lost a race is tried again.
var contention = wait.Backoff{Steps: 8, Duration: 5 * time.Millisecond, Factor: 2, Jitter: 1}

var errFull = errors.New("too many UpdateRequests are waiting (see updateRequestThreshold)")

// QueueOptions configure a Queue.
type QueueOptions struct {
	// Client is the manager's own, and must not read from a cache.
	Client    client.Client
	Namespace string
	Engine    *engine.Engine
	Catalog   *lookup.Catalog
	Settings  *settings.Store
	Metrics   *metrics.Metrics
}

// Queue stores UpdateRequests. Every replica has one.
type Queue struct {
	QueueOptions
	sealer   *sealer
	echoes   *echoes
	unstored chan *draft

	counting sync.Mutex
	count    int
	counted  time.Time
}

// NewQueue returns a Queue. Start it, so that it retries what it could not store.
func NewQueue(options QueueOptions) *Queue {
	q := &Queue{
		QueueOptions: options,
		sealer:       &sealer{client: options.Client, namespace: options.Namespace},
		echoes:       newEchoes(),
		unstored:     make(chan *draft, unstoredLimit),
	}
	options.Metrics.WatchQueue(queueName, func() int { return len(q.unstored) })
	options.Metrics.WatchUpdateRequests(options.Namespace, func() int { return q.length(context.Background()) })
	return q
}

// Enqueue stores the work that an allowed request calls for: that of rules, and the repair of what the request
// does to a generated object or a source. It never fails the request; it returns warnings for the requester.
func (q *Queue) Enqueue(
	ctx context.Context, snapshot *policyset.Snapshot, request *engine.Request, rules []*engine.Rule,
) (warnings []string) {
	if request.DryRun {
		return nil
	}
	drafts := append(q.triggered(ctx, snapshot, request, rules), repairs(snapshot, request)...)
	if len(drafts) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for _, d := range drafts {
		if err := q.admit(ctx, request, d); err != nil {
			log.FromContext(ctx).Error(err, "Could not store an UpdateRequest", "policy", d.Spec.Policy)
			q.Metrics.Dropped(queueName)
			warnings = append(warnings, fmt.Sprintf("policy %s: %v", d.Spec.Policy, err))
		}
	}
	return warnings
}

func (q *Queue) admit(ctx context.Context, request *engine.Request, d *draft) error {
	if request.ByOperator && q.echoes.endless(d.Spec.Policy, request) {
		return errors.New("its work was dropped, because its own writes keep triggering it")
	}
	err := q.store(ctx, d)
	if err == nil {
		return nil
	}
	if !errors.Is(err, errFull) {
		select {
		case q.unstored <- d:
			return fmt.Errorf("its work is delayed, because it could not be stored: %w", err)
		default:
		}
	}
	return fmt.Errorf("its work was dropped: %w", err)
}

// NeedLeaderElection is false: every replica serves admission.
func (q *Queue) NeedLeaderElection() bool { return false }

// Start stores what admission could not, until ctx ends.
func (q *Queue) Start(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case d := <-q.unstored:
			q.insist(ctx, d)
		}
	}
}

// insist stores a request, however long that takes, unless the API server finds fault with it.
func (q *Queue) insist(ctx context.Context, d *draft) {
	pause := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 6}.DelayFunc()
	_ = pause.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, retryTimeout)
		defer cancel()
		err := q.store(attempt, d)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not store an UpdateRequest", "policy", d.Spec.Policy)
		}
		return err == nil || apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err), nil
	})
}

// store creates the request, or merges it into the one that has its name.
func (q *Queue) store(ctx context.Context, d *draft) error {
	request, err := q.finish(ctx, d)
	if err != nil {
		return err
	}
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }
	return retry.OnError(contention, lostRace, func() error {
		refusal := errFull
		if q.hasRoom(ctx, d) {
			if refusal = q.Client.Create(ctx, request.DeepCopy()); !apierrors.IsAlreadyExists(refusal) {
				return refusal
			}
		}
		var waiting kyvernov2.UpdateRequest
		if err := q.Client.Get(ctx, client.ObjectKeyFromObject(request), &waiting); err != nil {
			if apierrors.IsNotFound(err) && errors.Is(refusal, errFull) {
				return refusal
			}
			return err
		}
		waiting.Spec = merged(&waiting.Spec, &request.Spec)
		return q.Client.Update(ctx, &waiting)
	})
}

// finish turns a draft into the object to store.
func (q *Queue) finish(ctx context.Context, d *draft) (*kyvernov2.UpdateRequest, error) {
	request := d.request(q.Namespace)
	if info := &request.Spec.Context.AdmissionRequestInfo; d.secret {
		sealed, err := q.sealer.seal(ctx, info.AdmissionRequest.Raw, request.Spec.Policy)
		if err != nil {
			return nil, err
		}
		info.AdmissionRequest, info.Sealed = nil, sealed
	}
	return request, nil
}

func (q *Queue) hasRoom(ctx context.Context, d *draft) bool {
	switch threshold := q.Settings.Current().UpdateRequestThreshold; {
	case d.Spec.PolicyWide != nil && d.Spec.PolicyWide.CopiesOf == nil: // There is one for each policy at most.
		return true
	case d.unique != "":
		return q.length(ctx) < threshold
	default:
		return q.length(ctx) < threshold*mergedAllowance
	}
}

// length returns the number of UpdateRequests as of a moment ago, or as last known.
func (q *Queue) length(ctx context.Context) int {
	q.counting.Lock()
	count, fresh := q.count, time.Since(q.counted) < countLifetime
	if !fresh {
		q.counted = time.Now()
	}
	q.counting.Unlock()
	if fresh {
		return count
	}

	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	list := requestMetadataList()
	if err := q.Client.List(ctx, list, client.InNamespace(q.Namespace), client.Limit(1)); err != nil {
		return count
	}
	q.counting.Lock()
	defer q.counting.Unlock()
	q.count = len(list.Items) + int(ptr.Deref(list.RemainingItemCount, 0))
	return q.count
}

func requestMetadataList() *metav1.PartialObjectMetadataList {
	return &metav1.PartialObjectMetadataList{
		TypeMeta: metav1.TypeMeta{APIVersion: "kyverno.io/v2", Kind: "UpdateRequestList"},
	}
}
