package updaterequest

import (
	"strings"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
)

const (
	// maxEchoes is how often in a row our own writes to one object may trigger one policy.
	maxEchoes = 100
	// echoPause is the quiet that ends a row.
	echoPause     = 30 * time.Second
	trackedEchoes = 1024
)

// echoes stops a rule with skipBackgroundRequests: false whose writes to an object never settle.
// A rule that keeps making new objects is stopped by their depth instead.
type echoes struct {
	mu   sync.Mutex
	rows *lru.Cache // of echoRow, by echoKey
}

type echoKey struct{ policy, object string }

type echoRow struct {
	count int
	last  time.Time
}

func newEchoes() *echoes { return &echoes{rows: lru.New(trackedEchoes)} }

// endless counts a request of ours that triggered a policy, and reports whether it is one too many.
func (e *echoes) endless(policy string, request *engine.Request) bool {
	key := echoKey{policy: policy, object: strings.Clone(document.UID(request.Resource()))}
	e.mu.Lock()
	defer e.mu.Unlock()
	value, _ := e.rows.Get(key)
	row, _ := value.(echoRow)
	if time.Since(row.last) > echoPause {
		row.count = 0
	}
	if row.count >= maxEchoes {
		// One gap ends a loop. Writes that have other causes go on, and the next of them makes up for it.
		e.rows.Remove(key)
		return true
	}
	e.rows.Add(key, echoRow{count: row.count + 1, last: time.Now()})
	return false
}
