package jmespath

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
)

// withTimes adapts a function whose arguments are all RFC 3339 times.
func withTimes(f func(t []time.Time) any) body {
	return func(a arguments, _ *evaluation) (any, error) {
		times := make([]time.Time, len(a))
		for i := range a {
			var err error
			if times[i], err = time.Parse(time.RFC3339, a.string(i)); err != nil {
				return nil, err
			}
		}
		return f(times), nil
	}
}

func timeAfter(t []time.Time) any   { return t[0].After(t[1]) }
func timeBefore(t []time.Time) any  { return t[0].Before(t[1]) }
func timeBetween(t []time.Time) any { return t[0].After(t[1]) && t[0].Before(t[2]) }
func timeDiff(t []time.Time) any    { return t[1].Sub(t[0]).String() }
func timeUTC(t []time.Time) any     { return t[0].UTC().Format(time.RFC3339) }

func timeToCron(t []time.Time) any {
	return fmt.Sprintf("%d %d %d %d %d", t[0].Minute(), t[0].Hour(), t[0].Day(), t[0].Month(), t[0].Weekday())
}

// shifting adapts a function of a time and a duration.
func shifting(f func(time.Time, time.Duration) time.Time) body {
	return func(a arguments, _ *evaluation) (any, error) {
		// With UTC as the location, an offset stays fixed even if it is also the local zone's.
		t, err := time.ParseInLocation(time.RFC3339, a.string(0), time.UTC)
		if err != nil {
			return nil, err
		}
		d, err := time.ParseDuration(a.string(1))
		return f(t, d).Format(time.RFC3339), err
	}
}

func timeNow(_ arguments, e *evaluation) (any, error) {
	return e.runtime().now().Format(time.RFC3339), nil
}

func timeNowUTC(_ arguments, e *evaluation) (any, error) {
	return e.runtime().now().UTC().Format(time.RFC3339), nil
}

func timeParse(a arguments, _ *evaluation) (any, error) {
	if _, err := strconv.ParseInt(a.string(0), 10, 64); err == nil {
		seconds, err := strconv.ParseInt(a.string(1), 10, 64)
		return time.Unix(seconds, 0).UTC().Format(time.RFC3339), err
	}
	t, err := time.Parse(a.string(0), a.string(1))
	return t.Format(time.RFC3339), err
}

func timeSince(a arguments, e *evaluation) (any, error) {
	layout := cmp.Or(a.string(0), time.RFC3339)
	start, err := time.Parse(layout, a.string(1))
	if err != nil {
		return nil, err
	}
	end := e.runtime().now()
	if a.string(2) != "" {
		end, err = time.Parse(layout, a.string(2))
	}
	return end.Sub(start).String(), err
}
