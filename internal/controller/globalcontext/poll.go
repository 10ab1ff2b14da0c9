package globalcontext

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
)

const (
	defaultInterval = 10 * time.Minute
	// A failed round is repeated after firstRecovery, then twice as late each time, up to the entry's interval.
	firstRecovery = time.Second
)

// attempts spaces the calls of one round.
var attempts = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 5, Steps: 10, Cap: 10 * time.Second}

// poll calls an API at once, and again after each interval.
func (f *feed) poll(fetcher Fetcher, spec *kyvernov2.RepeatedAPICall) {
	interval := defaultInterval
	if spec.RefreshInterval != nil && spec.RefreshInterval.Duration > 0 {
		interval = spec.RefreshInterval.Duration
	}
	for pause := time.Duration(0); sleep(f.entry.lifetime, pause); {
		failedBefore := f.latest.Load() != nil && f.latest.Load().err != nil
		next := f.round(fetcher, spec)
		f.publish(next)
		switch {
		case next.err == nil:
			pause = interval
		case failedBefore:
			pause = min(2*pause, interval)
		default:
			pause = min(firstRecovery, interval)
		}
	}
}

func (f *feed) round(fetcher Fetcher, spec *kyvernov2.RepeatedAPICall) *snapshot {
	ctx, call, delays := f.entry.lifetime, engine.LiteralCall(&spec.APICall), attempts
	reply, err := fetcher.Fetch(ctx, engine.Origin{}, call)
	for made := 1; err != nil && made < spec.RetryLimit && sleep(ctx, delays.Step()); made++ {
		reply, err = fetcher.Fetch(ctx, engine.Origin{}, call)
	}
	if err != nil {
		return &snapshot{err: err}
	}
	data, err := document.Decode(reply)
	if err != nil {
		return &snapshot{err: err}
	}
	next := f.entry.newSnapshot(func() any { return data })
	for _, projection := range f.entry.object.Spec.Projections {
		if _, err := next.views[projection.Name](); err != nil {
			return &snapshot{err: err}
		}
	}
	next.fetched = time.Now()
	return next
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
