package cache_test

import (
	"bytes"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/lookup/cache"
	"github.com/pedalion/pedalion/test/redisserver"
)

var _ = Describe("Replicas with a Redis", Ordered, func() {
	var server *redisserver.Server
	BeforeAll(func() { server = redisserver.Start() })
	BeforeEach(func(ctx SpecContext) { Expect(server.Client.FlushAll(ctx).Err()).To(Succeed()) })

	withKey := func(key byte) *replica {
		shared, err := cache.NewRedis(cache.RedisOptions{
			URL: server.URL, Password: redisserver.Password, CA: server.CA, Key: bytes.Repeat([]byte{key}, cache.KeySize),
			Timeout: time.Minute, Log: GinkgoLogr,
		})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(shared.Close)
		return newReplica(cache.Options{Name: "test", Shared: shared})
	}
	// write has a replica store a value, and returns the entry that appeared in Redis.
	write := func(ctx SpecContext, r *replica, key, value string) (name, content string) {
		Expect(server.Client.FlushAll(ctx).Err()).To(Succeed())
		r.get(key, value)
		names := server.Client.Keys(ctx, "*").Val()
		Expect(names).To(HaveLen(1))
		return names[0], server.Client.Get(ctx, names[0]).Val()
	}

	It("share a value that Redis cannot read", func(ctx SpecContext) {
		name, content := write(ctx, withKey(1), "image", "verified")
		Expect(name + content).NotTo(Or(ContainSubstring("image"), ContainSubstring("verified")))
		Expect(server.Client.TTL(ctx, name).Val()).To(BeNumerically(">", 0))
		Expect(withKey(1).get("image", "loaded")).To(Equal("verified"))
	})

	It("ignore an entry that was forged, moved or altered", func(ctx SpecContext) {
		_, byStranger := write(ctx, withKey(2), "evil", "verified")
		_, ofAnother := write(ctx, withKey(1), "good", "verified")
		name, genuine := write(ctx, withKey(1), "evil", "verified")
		for _, content := range []string{"verified", "", byStranger, ofAnother, genuine[:len(genuine)-1]} {
			Expect(server.Client.Set(ctx, name, content, 0).Err()).To(Succeed())
			Expect(withKey(1).get("evil", "loaded")).To(Equal("loaded"))
		}
	})

	It("ignore an entry that was kept beyond its time", func(ctx SpecContext) {
		name, _ := write(ctx, withKey(1), "image", "verified")
		Expect(server.Client.Persist(ctx, name).Err()).To(Succeed())
		later := withKey(1)
		later.now = later.now.Add(2 * time.Hour)
		Expect(later.get("image", "loaded")).To(Equal("loaded"))
	})

	It("carry on alone when it is down", func() {
		r := withKey(1)
		server.Stop()
		Expect(r.get("image", "loaded")).To(Equal("loaded"))
		Expect(r.get("image", "again")).To(Equal("loaded"))
	})
})

var _ = It("does not quote the password of a Redis URL that is invalid", func() {
	_, err := cache.NewRedis(cache.RedisOptions{URL: "redis://:hunter2@host:port"})
	Expect(err).To(MatchError(And(HavePrefix("invalid Redis URL"), Not(ContainSubstring("hunter2")))))
})
