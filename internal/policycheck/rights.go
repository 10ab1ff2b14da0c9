package policycheck

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pedalion/pedalion/internal/lookup"
)

const (
	// A ClusterRole that came in the same `kubectl apply` needs a moment to be aggregated.
	aggregationWait = 2 * time.Second
	aggregationPoll = 250 * time.Millisecond

	concurrentReviews = 8
)

// need is a set of rights that a policy needs one of the accounts to have.
type need struct {
	role  lookup.Role
	verbs []string
	on    Object
	path  *field.Path
	// optional rights only warn when they are missing.
	optional bool
}

// needs collects the rights of one policy, to be checked together.
type needs struct {
	list []need
}

func (n *needs) add(wanted need) {
	if !wanted.on.Namespaced {
		wanted.on.Namespace = ""
	}
	known := slices.ContainsFunc(n.list, func(other need) bool {
		return other.role == wanted.role && other.optional == wanted.optional &&
			other.on.String() == wanted.on.String() && slices.Equal(other.verbs, wanted.verbs)
	})
	if !known {
		n.list = append(n.list, wanted)
	}
}

// String names the object as messages do.
func (o Object) String() string {
	text := o.Resource.String()
	if o.Namespace != "" {
		text += " in namespace " + o.Namespace
	}
	if o.Name != "" {
		text += " named " + o.Name
	}
	return text
}

// check reports the rights that are missing, with ClusterRoles that would grant them.
func (n *needs) check(ctx context.Context, cluster Cluster, f *Findings) {
	if err := n.awaitGrants(ctx, cluster, len(f.Errors) == 0); err != nil {
		f.add(field.InternalError(specPath, err))
		return
	}
	var refused []need
	for _, missing := range n.list {
		if missing.optional {
			f.warnAsKyverno(missing.path, "%s", missing.message(cluster))
		} else {
			f.Errors = append(f.Errors, field.Forbidden(missing.path, missing.message(cluster)))
			refused = append(refused, missing)
		}
	}
	f.Remedy = grantsFor(refused)
}

// awaitGrants leaves in the list only what is missing. If patient, it gives required rights a moment to arrive.
func (n *needs) awaitGrants(ctx context.Context, cluster Cluster, patient bool) error {
	deadline := time.Now().Add(aggregationWait)
	return wait.PollUntilContextCancel(ctx, aggregationPoll, true, func(ctx context.Context) (bool, error) {
		err := n.dropGranted(ctx, cluster)
		waiting := slices.ContainsFunc(n.list, func(missing need) bool { return !missing.optional })
		return !waiting || !patient || time.Now().After(deadline), err
	})
}

func (n *needs) dropGranted(ctx context.Context, cluster Cluster) error {
	reviews, ctx := errgroup.WithContext(ctx)
	reviews.SetLimit(concurrentReviews)
	for i := range n.list {
		reviews.Go(func() error { return n.list[i].dropGranted(ctx, cluster) })
	}
	err := reviews.Wait()
	n.list = slices.DeleteFunc(n.list, func(wanted need) bool { return len(wanted.verbs) == 0 })
	return err
}

func (n *need) dropGranted(ctx context.Context, cluster Cluster) error {
	var missing []string
	for _, verb := range n.verbs {
		allowed, err := cluster.Can(ctx, n.role, verb, n.on)
		if err != nil {
			return err
		}
		if !allowed {
			missing = append(missing, verb)
		}
	}
	n.verbs = missing
	return nil
}

func (n *need) message(cluster Cluster) string {
	text := fmt.Sprintf("%s requires permissions %s for resource %s",
		cluster.Username(n.role), strings.Join(n.verbs, ","), n.on)
	if n.role == lookup.Cleanup {
		return fmt.Sprintf("cleanup controller has no permission to %s kind %s: %s", n.verbs[0], n.on.Kind.Kind, text)
	}
	return text
}

const grantTemplate = `---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kyverno:%[1]s-controller:%[2]s
  labels:
    rbac.kyverno.io/aggregate-to-%[1]s-controller: "true"
rules:
- apiGroups: [%[3]q]
  resources: [%[4]q]
  verbs: [%[5]s]
`

// grantsFor writes a ClusterRole for each account and resource. Its name includes the verbs,
// so that applying it never takes away what an earlier one granted.
func grantsFor(missing []need) string {
	var roles []string
	for _, n := range missing {
		resource := strings.ReplaceAll(n.on.Resource.Name(), "/", "-")
		name := strings.TrimSuffix(strings.Join(n.verbs, "-")+"-"+resource+"."+n.on.GVR.Group, ".")
		role := fmt.Sprintf(grantTemplate, n.role, name, n.on.GVR.Group, n.on.Resource.Name(), strings.Join(n.verbs, ", "))
		if !slices.Contains(roles, role) {
			roles = append(roles, role)
		}
	}
	if len(roles) == 0 {
		return ""
	}
	return "To grant these rights, apply:\n" + strings.Join(roles, "")
}
