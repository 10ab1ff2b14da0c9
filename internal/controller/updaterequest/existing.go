package updaterequest

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/lookup"
)

// offer runs the rules for which an existing object is a trigger.
func (p *pass) offer(ctx context.Context, resource lookup.Resource, object map[string]any) error {
	rules := slices.DeleteFunc(slices.Clone(p.rules()), func(rule *engine.Rule) bool {
		return !runsForExisting(rule) && (!catchesUp(rule) || !p.wasAdmitted(ctx, rule, resource, object))
	})
	var errs []error
	evaluation := p.Engine.Begin(ctx, replay(nil, object, p.catalog), p.snapshot.Exceptions())
	for _, work := range evaluation.Triggers(rules) {
		errs = append(errs, p.run(ctx, work.Rule, downstream.RefTo(object), nil))
	}
	return errors.Join(errs...)
}

// wasAdmitted reports whether an object's creation should have come before the rule.
func (p *pass) wasAdmitted(
	ctx context.Context, rule *engine.Rule, resource lookup.Resource, object map[string]any,
) bool {
	since, known := inForceSince(p.livePolicy)
	created := (&unstructured.Unstructured{Object: object}).GetCreationTimestamp()
	ours := document.String(document.Labels(object), downstream.ManagedByLabel) == "kyverno"
	return known && created.After(since) && (!ours || !rule.SkipsBackgroundRequests()) &&
		p.reachesWebhook(ctx, resource, object)
}

// reachesWebhook reports whether the settings are sure to let a request for an object be judged.
func (p *pass) reachesWebhook(ctx context.Context, resource lookup.Resource, object map[string]any) bool {
	current, namespace := p.Queue.Settings.Current(), document.Namespace(object)
	own := (&unstructured.Unstructured{Object: object}).GetLabels()
	if len(current.MatchConditions) > 0 || !selects(current.Selectors.ObjectSelector, own) ||
		current.Filters.Cover(resource.Kind, "", namespace, document.Name(object)) {
		return false
	}
	switch {
	case resource.Kind == namespaceKind:
		return selects(current.Selectors.NamespaceSelector, own)
	case namespace == "":
		return true
	}
	namespaceLabels, err := p.Engine.Namespaces.NamespaceLabels(ctx, namespace)
	return err == nil && selects(current.Selectors.NamespaceSelector, namespaceLabels)
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(set)
}
