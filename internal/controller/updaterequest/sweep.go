package updaterequest

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/lookup"
)

// sweepRetry is the pause after a search for leftovers that failed.
const sweepRetry = 5 * time.Second

// askRefresh has a policy's objects and triggers gone through, without storing a request.
func (r *Reconciler) askRefresh(ctx context.Context, policy string) {
	d := &draft{Spec: kyvernov2.UpdateRequestSpec{
		Type: kyvernov2.GenerateRequest, Policy: policy, PolicyWide: &kyvernov2.PolicyWideWork{},
	}}
	r.refreshes.Store(d.name(), d.request(r.Queue.Namespace))
	r.wakeUp(ctx, d.name())
}

func (r *Reconciler) refreshAtIntervals(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-r.Policies.Subscribe(): // Until they are loaded, every policy looks deleted.
	}
	ticker := time.NewTicker(r.Interval)
	defer ticker.Stop()
	for {
		var retry <-chan time.Time
		if err := r.sweep(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not search for the objects of deleted policies")
			retry = time.After(sweepRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case <-ticker.C:
			for _, program := range r.Policies.Snapshot().Programs() {
				if policyWide(program) != nil {
					r.askRefresh(ctx, program.Key)
				}
			}
		}
	}
}

// sweep finds the policies that left objects behind while nobody was watching. Their refresh decides what goes.
func (r *Reconciler) sweep(ctx context.Context) error {
	snapshot := r.Policies.Snapshot()
	kinds, err := r.enteredKinds(ctx)
	errs, asked := []error{err}, map[string]bool{}
	everywhere := r.Cluster.As(lookup.Background).For("")
	options := metav1.ListOptions{LabelSelector: downstream.OfAnyPolicy}
	for _, resource := range r.Cluster.Catalog().Listable(kinds) {
		for object, err := range everywhere.ListMetadata(ctx, resource, "", options) {
			if !apierrors.IsForbidden(err) {
				errs = append(errs, err)
			}
			record, _ := downstream.Read(object.Labels, object.Annotations)
			policy := engine.Key(record.Policy.Namespace, record.Policy.Name)
			if asked[policy] || !slices.Contains(record.Stamp.DeleteWith, downstream.Rule) {
				continue
			}
			if program := snapshot.Program(policy); program == nil || program.Rule(record.Rule) == nil {
				asked[policy] = true
				r.askRefresh(ctx, policy)
			}
		}
	}
	return errors.Join(errs...)
}
