package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"

	. "github.com/onsi/gomega"
)

func TestPaceFollowsTheLiveHeap(t *testing.T) {
	g := NewWithT(t)
	afterCollection := func() int {
		runtime.GC()
		setting := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(setting)
		return int(setting[0].Value.Uint64())
	}
	Pace()
	g.Expect(afterCollection()).To(Equal(200))

	held := make([]byte, 100<<20)
	g.Eventually(afterCollection, "1m").Should(Equal(40))
	runtime.KeepAlive(held)
	g.Eventually(afterCollection, "1m").Should(Equal(200))
}

func TestHeapStaysWithinEachSize(t *testing.T) {
	g := NewWithT(t)
	g.Expect(percent(16<<20, 0)).To(Equal(125), "16 MiB grow to 36")
	g.Expect(percent(24<<20, 0)).To(Equal(100))
	g.Expect(percent(32<<20, 0)).To(Equal(75), "32 MiB grow to 56")
	g.Expect(percent(32<<20, 8<<20)).To(Equal(60), "and no further with large stacks")
}
