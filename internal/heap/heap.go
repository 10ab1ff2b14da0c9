// Package heap paces the garbage collector for a server whose live heap may be tiny or large.
//
// Go's default lets garbage grow as large as what is live. With a few policies the collector would then run every few
// hundred requests, and with a thousand it would double their memory.
package heap

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A heap may grow by mostPercent between two collections while it stays within the budget. Until then, marking
	// costs a request the same however much is live. A larger heap grows by leastPercent.
	budget       = 52 << 20
	mostPercent  = 200
	leastPercent = 40
)

// Pace sets the collector's percentage now, and again after each collection.
func Pace() { pace(0) }

func pace(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	// Setting it stops the world, so a small drift is let be.
	if wanted := percent(live[0].Value.Uint64()); max(wanted-current, current-wanted) > current/10 {
		debug.SetGCPercent(wanted)
		current = wanted
	}
	// Nothing refers to this object, so the next collection calls back. It is too large to be packed with others.
	runtime.AddCleanup(new([32]byte), pace, current)
}

func percent(live uint64) int {
	return min(max(int(100*budget/max(live, 1<<20))-100, leastPercent), mostPercent)
}
