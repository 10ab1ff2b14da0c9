package updaterequest

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
)

const (
	// repairBurst is how many repairs of one object are made at once. Later ones are repairPause apart.
	repairBurst    = 20
	repairPause    = 5 * time.Second
	trackedRepairs = 4096
)

// repair restores a generated object. Another controller may undo that at once, and without a pause
// the two would keep the API server busy.
func (j *job) repair(ctx context.Context) error {
	object := j.request.Spec.Awaits.Object
	object.UID = "" // It is another after each deletion.
	known, _ := j.repairs.Get(object)
	pace, paced := known.(*rate.Limiter)
	if !paced {
		pace = rate.NewLimiter(rate.Every(repairPause), repairBurst)
		j.repairs.Add(object, pace)
	}
	if !pace.Allow() {
		return &waiting{
			state: kyvernov2.Pending, reason: "waiting, because something keeps changing " + describe(object),
			pause: repairPause,
		}
	}
	return j.doEntries(ctx)
}
