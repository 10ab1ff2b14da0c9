package webhook

import (
	"context"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const (
	// maxLoad is the bytes of requests in hand at once. Decoded, they take about five times as much.
	maxLoad = 48 << 20
	// requestOverhead is added to each request's size, for its connection and goroutine.
	requestOverhead = 8 << 10
	// maxTenantLoad is the share of one namespace's Policies in that load.
	maxTenantLoad = maxLoad / 4
	// waitersPerCore is how many requests that mostly wait count as one that computes.
	waitersPerCore = 16
)

var errOverloaded = refuse(http.StatusServiceUnavailable,
	"overloaded: the requests in hand are over the limit of %d MiB", maxLoad>>20)

// load bounds the work in hand, so that overload costs quick refusals and not memory.
type load struct {
	bytes atomic.Int64

	mu      sync.Mutex
	tenants map[string]*tenant
}

// tenant is a namespace whose own Policies are running. Anyone may write those, so they get half the cores at most.
type tenant struct {
	cores *semaphore.Weighted
	bytes int64
}

func tenantCores() int { return max(1, runtime.GOMAXPROCS(0)/2) }

// auditsOf is the name under which a namespace's late audits take their turns.
func auditsOf(namespace string) string { return namespace + "/audits" }

func (l *load) acquire(size int64) error {
	if l.bytes.Add(size+requestOverhead) > maxLoad {
		l.release(size)
		return errOverloaded
	}
	return nil
}

func (l *load) release(size int64) { l.bytes.Add(-size - requestOverhead) }

// takeTurn waits until a namespace's Policies may run, and returns the function that ends the turn.
func (l *load) takeTurn(ctx context.Context, namespace string, size int64, waits bool) (func(), error) {
	size += requestOverhead
	t := l.join(namespace, size)
	if t == nil {
		return nil, refuse(http.StatusServiceUnavailable,
			"overloaded: the requests that wait for the Policies of namespace %s are over the limit of %d MiB",
			namespace, maxTenantLoad>>20)
	}
	weight := int64(waitersPerCore)
	if waits {
		weight = 1
	}
	if err := t.cores.Acquire(ctx, weight); err != nil {
		l.leave(namespace, size)
		return nil, refuse(http.StatusServiceUnavailable, "waiting for the Policies of namespace %s: %w", namespace, err)
	}
	return func() {
		t.cores.Release(weight)
		l.leave(namespace, size)
	}, nil
}

func (l *load) join(namespace string, size int64) *tenant {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.tenants[namespace]
	switch {
	case t == nil:
		t = &tenant{cores: semaphore.NewWeighted(int64(waitersPerCore * tenantCores()))}
		if l.tenants == nil {
			l.tenants = map[string]*tenant{}
		}
		l.tenants[strings.Clone(namespace)] = t
	case t.bytes+size > maxTenantLoad:
		return nil
	}
	t.bytes += size
	return t
}

func (l *load) leave(namespace string, size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.tenants[namespace]
	if t.bytes -= size; t.bytes == 0 {
		delete(l.tenants, namespace)
	}
}
