package globalcontext

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/lookup"
)

// entry is one generation of a GlobalContextEntry, at work.
type entry struct {
	object      *kyvernov2.GlobalContextEntry
	projections map[string]*jmespath.Expression
	fault       error
	feeds       map[lookup.Role]*feed
	lifetime    context.Context
	stop        context.CancelFunc
}

func newEntry(ctx context.Context, object *kyvernov2.GlobalContextEntry) *entry {
	e := &entry{object: object, projections: map[string]*jmespath.Expression{}, feeds: map[lookup.Role]*feed{}}
	e.lifetime, e.stop = context.WithCancel(ctx) //nolint:gosec // The reconciler calls stop.
	for i, projection := range object.Spec.Projections {
		var err error
		if e.projections[projection.Name], err = jmespath.Compile(projection.JMESPath); err != nil {
			e.fault = fmt.Errorf("spec.projections[%d].jmesPath: %w", i, err)
		}
	}
	return e
}

func (e *entry) holdsSecrets() bool {
	spec := e.object.Spec
	return spec.KubernetesResource != nil && spec.KubernetesResource.Resource == "secrets" ||
		spec.APICall != nil && strings.Contains(spec.APICall.URLPath, "/secrets")
}

// feed keeps an entry's data fresh for one role.
type feed struct {
	entry  *entry
	latest atomic.Pointer[snapshot]
	// started is closed once there is a snapshot.
	started chan struct{}
	// changed is called when there is news for the status.
	changed func()
}

func (f *feed) run(resources dynamic.Interface, fetcher Fetcher) {
	switch spec := f.entry.object.Spec; {
	case f.entry.fault != nil:
		f.publish(&snapshot{err: f.entry.fault})
	case spec.KubernetesResource != nil:
		f.watch(resources, spec.KubernetesResource)
	case spec.APICall != nil:
		f.poll(fetcher, spec.APICall)
	default:
		f.publish(&snapshot{err: errors.New("spec needs one of kubernetesResource and apiCall")})
	}
	if f.latest.Load() == nil {
		f.publish(&snapshot{err: errors.New("the entry changed before it was fetched")})
	}
}

func (f *feed) publish(next *snapshot) {
	previous := f.latest.Swap(next)
	if previous == nil {
		close(f.started)
	}
	if previous == nil || previous.err != nil || next.err != nil || !next.fetched.IsZero() {
		f.changed()
	}
}

// snapshot is an entry's data at one moment, or the reason that there is none.
type snapshot struct {
	err error
	// fetched is when an apiCall last succeeded.
	fetched time.Time
	// views holds the whole data under "", and each projection under its name.
	views map[string]func() (any, error)
}

// newSnapshot computes nothing until it is read, so a busy resource that nobody reads costs little.
func (e *entry) newSnapshot(data func() any) *snapshot {
	data = sync.OnceValue(data)
	s := &snapshot{views: map[string]func() (any, error){"": func() (any, error) { return data(), nil }}}
	for name, expression := range e.projections {
		s.views[name] = sync.OnceValues(func() (any, error) {
			value, err := engine.Project(expression, data())
			switch {
			case err == nil:
				return value, nil
			case e.holdsSecrets():
				return nil, fmt.Errorf("projection %q failed; the cause is withheld, since it may quote a Secret", name)
			default:
				return nil, fmt.Errorf("projection %q: %w", name, err)
			}
		})
	}
	return s
}

func (s *snapshot) read(projection string) (any, error) {
	if s.err != nil {
		return nil, s.err
	}
	view, found := s.views[projection]
	if !found {
		return nil, fmt.Errorf("projection %q not found", projection)
	}
	value, err := view()
	if value == nil && err == nil {
		return nil, errors.New("no data available")
	}
	return value, err
}
