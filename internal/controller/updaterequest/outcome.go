package updaterequest

import (
	"errors"
	"time"

	"github.com/pedalion/pedalion/internal/lookup"
)

// waiting is the outcome of an attempt that did not fail, but is to be followed by another.
type waiting struct {
	state, reason string
	pause         time.Duration
	// quiet is set for a wait that is usually over within moments, and so not worth a write at first.
	quiet bool
}

func (w *waiting) Error() string { return w.reason }

// limitedError is a failure that deserves fewer attempts than most.
type limitedError struct {
	error
	attempts int
}

func (e *limitedError) Unwrap() error { return e.error }

// hopeless marks a failure that no retry can mend.
func hopeless(err error) error { return &limitedError{error: err, attempts: 1} }

// attemptsFor returns how often work that fails with err is attempted. Of several failures, the most hopeful counts.
func attemptsFor(err error) int {
	for ; err != nil; err = errors.Unwrap(err) {
		switch err := err.(type) { //nolint:errorlint // The loop does the unwrapping.
		case *limitedError:
			return err.attempts
		case *lookup.OutsideError:
			return 1
		case interface{ Unwrap() []error }:
			attempts := 0
			for _, one := range err.Unwrap() {
				attempts = max(attempts, attemptsFor(one))
			}
			return attempts
		}
	}
	return maxAttempts
}

// reworded returns a failure that is retried like err, and reads like other.
func reworded(err, other error) error {
	if err == nil {
		return nil
	}
	return &limitedError{error: other, attempts: attemptsFor(err)}
}
