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

// Between two collections a heap may triple while it stays within the small size, and double while it stays within the
// medium one. A larger heap grows by two fifths.
const small, medium = 36 << 20, 56 << 20

// Pace sets the collector's percentage now, and again after each collection.
func Pace() { pace(0) }

func pace(current int) {
	sizes := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"},
	}
	metrics.Read(sizes)
	wanted := percent(int64(sizes[0].Value.Uint64()), int64(sizes[1].Value.Uint64()+sizes[2].Value.Uint64()))
	// Setting it stops the world, so a small drift is let be.
	if max(wanted-current, current-wanted) > current/10 {
		debug.SetGCPercent(wanted)
		current = wanted
	}
	// Nothing refers to this object, so the next collection calls back. It is too large to be packed with others.
	runtime.AddCleanup(new([32]byte), pace, current)
}

// percent allows for the roots, which are the stacks and the globals: Go takes its percentage of those too.
func percent(live, roots int64) int {
	upTo := func(size int64) int64 { return 100 * (size - live) / max(live+roots, 1) }
	return int(max(min(upTo(small), 200), min(upTo(medium), 100), 40))
}
