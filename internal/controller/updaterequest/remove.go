package updaterequest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/lookup"
)

// remove strikes the trigger off the objects that the rule made for it, and deletes those that no other one needs.
func (t *task) remove(ctx context.Context) error {
	if !synchronized(t.rule) {
		return nil
	}
	resources, err := t.resourcesGeneratedBy(ctx, t.rule)
	if err != nil {
		return err
	}
	var errs []error
	for _, resource := range resources {
		for _, selector := range downstream.OfTrigger(t.policy, t.trigger) {
			options := metav1.ListOptions{LabelSelector: selector.String()}
			for object, err := range t.client.List(ctx, resource, "", options) {
				if listed, generated := downstream.AsListed(resource, object); generated && listed.Record.Rule == t.rule.Name {
					err = downstream.Revise(ctx, t.client, listed, t.withoutTrigger)
				}
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

func (t *task) withoutTrigger(record *downstream.Record) downstream.Fate {
	needed := record.Leave(func(listed ref) bool {
		// By UID where it is known: a later trigger of the same name may have taken this one's place.
		return downstream.Same(listed, t.trigger) && (listed.UID == t.trigger.UID || listed.UID == "" || t.trigger.UID == "")
	})
	if needed {
		return downstream.Keep
	}
	return downstream.Delete
}

// resourcesGeneratedBy returns where a rule's objects may be.
func (j *job) resourcesGeneratedBy(ctx context.Context, rule *engine.Rule) ([]lookup.Resource, error) {
	kinds, variable := kindsGeneratedBy(rule)
	if variable {
		entered, err := j.enteredKinds(ctx)
		if err != nil {
			return nil, err
		}
		kinds = append(kinds, entered...)
	}
	return j.withinReach(kinds), nil
}

// enteredKinds returns the kinds in the ledger.
func (r *Reconciler) enteredKinds(ctx context.Context) (kindPatterns, error) {
	entered, err := r.Ledger.Kinds(ctx)
	kinds := make(kindPatterns, len(entered))
	for i, kind := range entered {
		kinds[i] = anyVersionOf(kind)
	}
	return kinds, err
}

// withinReach returns the resources of some kinds that the policy can list.
func (j *job) withinReach(kinds kindPatterns) []lookup.Resource {
	return slices.DeleteFunc(j.catalog.Listable(kinds), func(resource lookup.Resource) bool {
		return j.policy.Namespace != "" && !resource.Namespaced
	})
}

// deleteListed finishes a request in which Kyverno listed the objects that were to go with a rule or a policy.
func (j *job) deleteListed(ctx context.Context, installation string) error {
	asked := j.request.Spec.DeleteDownstream || slices.ContainsFunc(j.entries(),
		func(entry kyvernov2.RuleContext) bool { return entry.DeleteDownstream })
	if !asked || installation == "" {
		return nil
	}
	var errs []error
	for _, object := range j.request.Status.GeneratedResources {
		live, err := j.read(ctx, object)
		record, generated := downstream.RecordOf(live)
		if generated && record.Policy == j.policy && j.generateRule(record.Rule) == nil && !record.IsClone() &&
			(object.UID == "" || object.UID == downstream.RefTo(live).UID) {
			resource, _ := j.resourceOf(object)
			err = downstream.DeleteAsSeen(ctx, j.client, resource, live)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("deleting %s: %w", describe(object), err))
		}
	}
	return errors.Join(errs...)
}

// generateRule returns the policy's generate rule of that name, or nil.
func (j *job) generateRule(name string) *engine.Rule {
	if j.program == nil {
		return nil
	}
	if rule := j.program.Rule(name); rule != nil && rule.Type == engine.Generate {
		return rule
	}
	return nil
}
