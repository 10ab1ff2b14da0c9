// Package schedule reads the two ways of saying when to delete: a cleanup policy's cron schedule,
// and the value of the time-to-live label.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Cron is a schedule that is known to fire, at most once a minute.
type Cron struct{ schedule cron.Schedule }

// ParseCron reads five cron fields, or a name such as @daily.
func ParseCron(text string) (Cron, error) {
	switch text = strings.TrimSpace(text); {
	case strings.HasPrefix(text, "@every"):
		return Cron{}, errors.New("@every is not supported; write five fields, such as */10 * * * *")
	case strings.HasPrefix(text, "TZ=") || strings.HasPrefix(text, "CRON_TZ="):
		return Cron{}, errors.New("a time zone is not supported; times are in the manager's zone")
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return Cron{}, err
	}
	// The search for a date gives up after five years, which from here include a 29 February.
	if parsed.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Cron{}, fmt.Errorf("%q never fires: no month has that day", text)
	}
	return Cron{schedule: parsed}, nil
}

// Next returns the first scheduled time after t, in t's zone.
func (c Cron) Next(t time.Time) time.Time { return c.schedule.Next(t) }
