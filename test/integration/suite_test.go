// Package integration tests the manager's binary against a real API server, with the shipped RBAC alone.
// All specs share one cluster, so each works in a namespace of its own and limits its policies to it.
package integration

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pedalion/pedalion/test/cluster"
)

var (
	plane   *cluster.Cluster
	manager *cluster.Manager
	// admin is the cluster administrator's client. It has no cache.
	admin client.Client
)

// suiteFlags let policies reach the registries and services that specs start.
var suiteFlags = []string{"--allowed-networks=127.0.0.0/8", "--allow-insecure-registry"}

func TestIntegration(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Integration")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	log.SetLogger(GinkgoLogr)
	var err error
	plane, err = cluster.Start(ctx, cluster.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(plane.Stop)
	admin = plane.Client

	manager, err = plane.StartManager(ctx, suiteFlags...)
	Expect(err).NotTo(HaveOccurred())
	Expect(manager.Log()).NotTo(ContainSubstring(`"level":"error"`), "a normal start logs no error")
})

var _ = BeforeEach(func() {
	start := len(manager.Log())
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() {
			GinkgoWriter.Printf("The manager's log:\n%s", manager.Log()[start:])
		}
	})
})

// restartManager gives the manager more flags until the spec, or the Ordered container from its BeforeAll, ends.
func restartManager(ctx SpecContext, flags ...string) {
	GinkgoHelper()
	DeferCleanup(func(ctx SpecContext) { Expect(manager.Restart(ctx, suiteFlags...)).To(Succeed()) })
	Expect(manager.Restart(ctx, append(flags, suiteFlags...)...)).To(Succeed())
}
