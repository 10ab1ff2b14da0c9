package report

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// Policies are often applied many at a time. A pass waits until they have been quiet, so that a report is
	// written once and not for each policy, but it does not wait for ever.
	quietTime = 2 * time.Second
	maxWait   = 20 * time.Second
	// A pass that fails is resumed, ever less eagerly.
	firstRetry = 5 * time.Second
	lastRetry  = 10 * time.Minute
	// passGap keeps a stream of small causes, such as new namespaces, from running passes back to back.
	passGap = time.Second
)

// rescan asks for a pass over all resources. It is cheap: a pass reads only those whose results may have changed.
func (r *Reconciler) rescan() {
	select {
	case r.passDue <- struct{}{}:
	default:
	}
}

// turmoil tracks the changes that make a running pass obsolete.
type turmoil struct {
	mu        sync.Mutex
	last      time.Time
	interrupt context.CancelFunc
}

func (t *turmoil) stir() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = time.Now()
	if t.interrupt != nil {
		t.interrupt()
	}
}

// awaitQuiet arranges for the next change to call interrupt. If quiet never comes, it returns without doing so,
// and the pass runs to its end.
func (t *turmoil) awaitQuiet(ctx context.Context, interrupt context.CancelFunc) {
	for deadline := time.Now().Add(maxWait); time.Now().Before(deadline); {
		t.mu.Lock()
		left := quietTime - time.Since(t.last)
		if left <= 0 {
			t.interrupt = interrupt
		}
		t.mu.Unlock()
		if left <= 0 || !sleep(ctx, left) {
			return
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// schedule runs a pass whenever one is due, one at a time.
func (r *Reconciler) schedule(ctx context.Context) {
	var changes turmoil
	go r.watchCauses(ctx, &changes)
	for retry := firstRetry; await(ctx, r.passDue); {
		passCtx, cancel := context.WithCancel(ctx)
		changes.awaitQuiet(ctx, cancel)
		if err := r.pass(passCtx); err == nil {
			retry = firstRetry
		} else if passCtx.Err() == nil {
			log.FromContext(ctx).Error(err, "The scan is incomplete, and will be resumed", "after", retry)
			time.AfterFunc(retry, r.rescan)
			retry = min(2*retry, lastRetry)
		}
		cancel()
		sleep(ctx, passGap)
	}
}

func (r *Reconciler) watchCauses(ctx context.Context, changes *turmoil) {
	policies, kinds, settings := r.Policies.Subscribe(), r.Catalog.Subscribe(), r.Settings.Subscribe()
	interval := time.NewTicker(r.options.Interval)
	defer interval.Stop()
	r.dropPlan() // the catalog may have changed before we subscribed
	for {
		r.rescan()
		select {
		case <-ctx.Done():
			return
		case <-policies:
			changes.stir()
		case <-r.Ring.Changed():
			changes.stir()
		case <-kinds:
			r.dropPlan()
		case <-settings:
			r.settingsRevision.Add(1)
		case <-interval.C:
			r.round.Add(1)
			r.inventory.doubtTouched()
		}
	}
}
