package cache_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/lookup/cache"
)

func TestCache(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "cache")
}

// replica is a cache of texts, with a clock of its own and a count of its loads.
type replica struct {
	*cache.Cache[string]
	now   time.Time
	loads atomic.Int32
}

func newReplica(o cache.Options) *replica {
	r := &replica{now: time.Now()}
	o.Now = func() time.Time { return r.now }
	r.Cache = cache.New(o, func(data []byte) (string, error) { return string(data), nil })
	return r
}

// get returns what is remembered under key, or else loads value and keeps it for an hour.
func (r *replica) get(key, value string) string {
	GinkgoHelper()
	got, _, err := r.Get(context.Background(), key, time.Hour, func(context.Context) ([]byte, error) {
		r.loads.Add(1)
		return []byte(value), nil
	})
	Expect(err).NotTo(HaveOccurred())
	return got
}

var _ = Describe("A cache", func() {
	It("remembers a value for its time", func() {
		r := newReplica(cache.Options{})
		Expect(r.get("k", "first")).To(Equal("first"))
		Expect(r.get("k", "second")).To(Equal("first"))
		r.now = r.now.Add(time.Hour)
		Expect(r.get("k", "third")).To(Equal("third"))
	})

	DescribeTable("drops the least recently used value", func(o cache.Options) {
		r, value := newReplica(o), strings.Repeat("x", 40)
		for _, key := range []string{"a", "b", "a", "c"} {
			r.get(key, value)
		}
		Expect(r.get("a", "new")).To(Equal(value))
		Expect(r.get("b", "new")).To(Equal("new"))
	},
		Entry("beyond its count", cache.Options{MaxEntries: 2}),
		Entry("beyond its bytes", cache.Options{MaxBytes: 100}),
	)

	It("neither reads nor keeps a value without a TTL", func(ctx SpecContext) {
		r := newReplica(cache.Options{})
		r.get("k", "kept")
		fresh, _, _ := r.Get(ctx, "k", 0, func(context.Context) ([]byte, error) { return []byte("fresh"), nil })
		Expect(fresh).To(Equal("fresh"))
		Expect(r.get("k", "")).To(Equal("kept"))
	})

	It("remembers neither an error nor a panic", func(ctx SpecContext) {
		r := newReplica(cache.Options{})
		Expect(r.Get(ctx, "k", time.Hour, func(context.Context) ([]byte, error) { return nil, errors.New("down") })).
			Error().To(MatchError("down"))
		Expect(r.Get(ctx, "k", time.Hour, func(context.Context) ([]byte, error) { panic("bug") })).
			Error().To(MatchError("internal error: bug"))
		Expect(r.get("k", "up")).To(Equal("up"))
	})

	It("goes on loading for the others when the first caller gives up", func() {
		r, release := newReplica(cache.Options{}), make(chan struct{})
		impatient, cancel := context.WithCancel(context.Background())
		Expect(r.Get(impatient, "k", time.Hour, func(ctx context.Context) ([]byte, error) {
			cancel()
			<-release
			return []byte("shared"), ctx.Err()
		})).Error().To(MatchError(context.Canceled))

		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() {
				defer GinkgoRecover()
				Expect(r.get("k", "own")).To(Equal("shared"))
			})
		}
		close(release)
		callers.Wait()
		Expect(r.loads.Load()).To(BeZero())
	})
})
