// The generate benchmark has a synchronized rule make a NetworkPolicy for each of many Namespaces, first undisturbed
// and then while the manager is killed. It prints the time and the API writes that each step took, and fails unless
// each ends with exactly the right NetworkPolicies and no UpdateRequest.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/test/cluster"
)

// The NetworkPolicies are all in one namespace, so that only the manager can delete them.
// The policy fails open, so that changes go on while the manager is down.
const policy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: bench}
spec:
  background: false
  webhookConfiguration: {failurePolicy: Ignore}
  rules:
  - name: deny-ingress
    match: {any: [{resources: {kinds: [Namespace], names: ["tenant-*"]}}]}
    generate:
      synchronize: true
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      namespace: default
      name: "{{ request.object.metadata.name }}"
      data: {spec: {podSelector: {}, policyTypes: [Ingress]}}
`

const (
	clients = 8
	kills   = 3
	// quiet is long enough for a refresh to have written, had it anything to write.
	quiet = 15 * time.Second
)

type bench struct {
	plane   *cluster.Cluster
	manager *cluster.Manager
}

func main() {
	count := flag.Int("namespaces", 1000, "How many Namespaces are made while the manager is being killed.")
	flag.Parse()
	if err := run(*count); err != nil {
		fmt.Fprintln(os.Stderr, "generate benchmark:", err)
		os.Exit(1)
	}
}

func run(count int) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b := &bench{}
	if b.plane, err = cluster.Start(ctx, cluster.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.plane.Stop()) }()
	if err := b.install(ctx); err != nil {
		return err
	}
	tenth := count / 10
	total := count + tenth
	fmt.Printf("%-52s %8s %8s %10s %8s\n", "step", "objects", "seconds", "ms/object", "writes/object")
	for _, s := range []step{
		{"Namespaces created", tenth, tenth, func() error { return b.createNamespaces(ctx, 0, tenth) }},
		{"Namespaces created, the manager killed 3 times", count, total, func() error {
			return b.createAndKill(ctx, tenth, total)
		}},
		{"restart with nothing to do", total, total, func() error { return b.restartIdle(ctx) }},
		{"Namespaces and NetworkPolicies deleted while down", tenth + tenth/2, count, func() error {
			return b.whileDown(ctx, func() error { return b.deleteSome(ctx, tenth) })
		}},
		{"policy deleted while down", count, 0, func() error {
			return b.whileDown(ctx, func() error { return b.kubectl(ctx, "delete", "--filename=-") })
		}},
	} {
		if err := b.measure(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// step is a change that concerns some objects, and must leave a number of NetworkPolicies.
type step struct {
	name            string
	objects, leaves int
	change          func() error
}

func (b *bench) measure(ctx context.Context, s step) error {
	before, err := b.writes(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := errors.Join(s.change(), b.converge(ctx, s.leaves)); err != nil {
		return err
	}
	took := time.Since(began).Seconds()
	after, err := b.writes(ctx)
	objects := float64(max(s.objects, 1))
	fmt.Printf("%-52s %8d %8.1f %10.1f %8.2f\n", s.name, s.objects, took, 1000*took/objects, (after-before)/objects)
	return err
}

func (b *bench) install(ctx context.Context) (err error) {
	if b.manager, err = b.plane.StartManager(ctx); err != nil {
		return err
	}
	if err := b.kubectl(ctx, "apply", "--filename=-"); err != nil {
		return err
	}
	if err := b.kubectl(ctx, "wait", "--for=condition=Ready", "--timeout=2m", "clusterpolicy/bench"); err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // The API server loads the webhook, and the policy becomes older than any trigger.
	return nil
}

func (b *bench) kubectl(ctx context.Context, args ...string) error {
	_, err := b.plane.Kubectl(ctx, policy, args...)
	return err
}

func tenant(i int) metav1.ObjectMeta { return metav1.ObjectMeta{Name: "tenant-" + strconv.Itoa(i)} }

func (b *bench) createNamespaces(ctx context.Context, from, to int) error {
	var group errgroup.Group
	group.SetLimit(clients)
	for i := from; i < to; i++ {
		group.Go(func() error { return b.plane.Client.Create(ctx, &corev1.Namespace{ObjectMeta: tenant(i)}) })
	}
	return group.Wait()
}

// createAndKill kills the manager with work in hand, and goes on creating while it is down and starting.
func (b *bench) createAndKill(ctx context.Context, from, to int) error {
	at := func(part int) int { return from + (to-from)*part/(2*kills+1) }
	for kill := range kills {
		if err := b.createNamespaces(ctx, at(2*kill), at(2*kill+1)); err != nil {
			return err
		}
		var group errgroup.Group
		group.Go(func() error { return b.createNamespaces(ctx, at(2*kill+1), at(2*kill+2)) })
		b.manager.Kill()
		if err := errors.Join(b.manager.Start(ctx), group.Wait()); err != nil {
			return err
		}
	}
	return b.createNamespaces(ctx, at(2*kills), to)
}

func (b *bench) restartIdle(ctx context.Context) error {
	before, err := b.writes(ctx)
	if err := errors.Join(err, b.manager.Restart(ctx)); err != nil {
		return err
	}
	time.Sleep(quiet)
	after, err := b.writes(ctx)
	if err == nil && after != before {
		return fmt.Errorf("it made %.0f writes", after-before)
	}
	return err
}

func (b *bench) whileDown(ctx context.Context, change func() error) error {
	b.manager.Kill()
	return errors.Join(change(), b.manager.Start(ctx))
}

// deleteSome deletes some Namespaces, and the NetworkPolicies of half as many others, which must come back.
func (b *bench) deleteSome(ctx context.Context, count int) error {
	var errs []error
	for i := range count {
		errs = append(errs, b.plane.Client.Delete(ctx, &corev1.Namespace{ObjectMeta: tenant(i)}))
	}
	for i := range count / 2 {
		object := &networkingv1.NetworkPolicy{ObjectMeta: tenant(count + i)}
		object.Namespace = metav1.NamespaceDefault
		errs = append(errs, b.plane.Client.Delete(ctx, object))
	}
	return errors.Join(errs...)
}

// converge waits until there are that many NetworkPolicies, each of a Namespace that exists, and no UpdateRequest.
func (b *bench) converge(ctx context.Context, want int) error {
	var (
		policies networkingv1.NetworkPolicyList
		requests kyvernov2.UpdateRequestList
		strays   int
	)
	err := wait.PollUntilContextTimeout(ctx, time.Second, 10*time.Minute, true, func(ctx context.Context) (bool, error) {
		var namespaces corev1.NamespaceList
		reader := b.plane.Client
		err := errors.Join(reader.List(ctx, &policies), reader.List(ctx, &requests), reader.List(ctx, &namespaces))
		active := map[string]bool{}
		for i := range namespaces.Items {
			active[namespaces.Items[i].Name] = namespaces.Items[i].DeletionTimestamp == nil
		}
		strays = 0
		for i := range policies.Items {
			if !active[policies.Items[i].Name] {
				strays++
			}
		}
		return len(policies.Items) == want && strays == 0 && len(requests.Items) == 0, err
	})
	if err != nil {
		return fmt.Errorf("there are %d NetworkPolicies of %d, %d of them stray, and %d UpdateRequests: %w",
			len(policies.Items), want, strays, len(requests.Items), err)
	}
	return nil
}

var writeCounter = regexp.MustCompile(`(?m)^apiserver_request_total\{` +
	`.*resource="(?:networkpolicies|updaterequests)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)$`)

// writes returns the API server's count of write requests for NetworkPolicies and UpdateRequests, refused ones too.
func (b *bench) writes(ctx context.Context) (total float64, err error) {
	metrics, err := b.plane.Kubectl(ctx, "", "get", "--raw=/metrics")
	for _, counter := range writeCounter.FindAllStringSubmatch(metrics, -1) {
		count, parseErr := strconv.ParseFloat(counter[1], 64)
		total, err = total+count, errors.Join(err, parseErr)
	}
	return total, err
}
