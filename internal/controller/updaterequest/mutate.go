package updaterequest

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
	"github.com/pedalion/pedalion/internal/lookup"
)

const (
	// conflictRounds is how often targets that changed under us are read and patched again at once.
	conflictRounds = 5
	// missingTargetAttempts gives a named target a few seconds to appear.
	missingTargetAttempts = 5
	mutateFieldManager    = "kyverno-mutate"
)

// mutation writes what one run of a mutate-existing rule makes of its targets.
type mutation struct {
	*task
	// resources tells where each target was read.
	resources map[foundTarget]lookup.Resource
	// done holds the targets that need no further round. A patch that appends must not be applied twice.
	done       map[string]bool
	lookupErrs []error
}

type foundTarget struct {
	query  *engine.TargetQuery
	object ref
}

func (t *task) mutate(ctx context.Context) error {
	m := &mutation{task: t, done: map[string]bool{}}
	var (
		reported []engine.Result
		errs     []error
	)
	for round, conflicted := 1, true; conflicted; round++ {
		conflicted, m.resources, m.lookupErrs = false, map[foundTarget]lookup.Resource{}, nil
		results := t.begin(ctx).MutateTargets(t.rule, func(query *engine.TargetQuery, visit func(map[string]any)) error {
			err := m.find(ctx, query, visit)
			m.lookupErrs = append(m.lookupErrs, err)
			return err
		})
		for _, result := range results {
			if result.Details().Before == nil && round > 1 {
				continue // It is about no one target, and the first round has told it.
			}
			err := m.apply(ctx, &result)
			if apierrors.IsConflict(err) && round < conflictRounds {
				conflicted = true
				continue
			}
			result, err = m.conclude(result, err)
			reported, errs = append(reported, result), append(errs, err)
		}
	}
	t.report(reported...)
	return errors.Join(errs...)
}

// apply writes a patched target, or returns the error that the rule ended in.
func (m *mutation) apply(ctx context.Context, result *engine.Result) error {
	detail := result.Details()
	switch {
	case result.Status == engine.Error && detail.Before == nil:
		if cause := errors.Join(m.lookupErrs...); cause != nil {
			return reworded(cause, errors.New(result.Message))
		}
		return errors.New(result.Message)
	case result.Status == engine.Error || result.Status == engine.Fail:
		return errors.New(result.Message)
	case result.Status != engine.Pass || detail.After == nil:
		return nil
	}
	target := downstream.RefTo(detail.Before)
	if patched := downstream.RefTo(detail.After); patched != target {
		return hopeless(fmt.Errorf("the patch turns %s into %s", describe(target), describe(patched)))
	}
	resource := m.resources[foundTarget{detail.Target, target}]
	_, err := m.client.Update(ctx, resource, detail.After, metav1.UpdateOptions{FieldManager: mutateFieldManager})
	if apierrors.IsNotFound(err) {
		result.Status, result.Message = engine.Skip, "the target was deleted"
		return nil
	}
	return err
}

// conclude records what became of a target, and returns the result to report.
func (m *mutation) conclude(result engine.Result, err error) (engine.Result, error) {
	detail := result.Details()
	if detail.Before == nil {
		return result, m.failed(err)
	}
	target := downstream.RefTo(detail.Before)
	part := m.part(m.resources[foundTarget{detail.Target, target}], target)
	m.done[part] = true
	result = withProperty(result, "patched-target", reportName(target))
	if err != nil {
		err = m.failedOn(target, fmt.Errorf("patching %s: %w", describe(target), err))
		return withError(result, err), err
	}
	if result.Status == engine.Pass {
		m.markFinished(part)
		m.Events.TargetMutated(m.policyRef(), eventRef(target))
	}
	return result, nil
}

func (m *mutation) part(resource lookup.Resource, target ref) string {
	return m.rule.Name + " on " + resource.Name() + " " + target.UID
}

// find visits the objects that a query selects, and that are still to be patched.
func (m *mutation) find(ctx context.Context, query *engine.TargetQuery, visit func(map[string]any)) error {
	resources, err := m.resolveAll(ctx, patternFor(query.ResourceSpec))
	if err != nil {
		return err
	}
	for _, resource := range resources {
		err := m.findIn(ctx, resource, query, func(object map[string]any) {
			target := downstream.RefTo(object)
			if part := m.part(resource, target); !m.done[part] && !m.finished(part) {
				m.resources[foundTarget{query, target}] = resource
				visit(object)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *mutation) findIn(
	ctx context.Context, resource lookup.Resource, query *engine.TargetQuery, visit func(map[string]any),
) error {
	literal := func(text string) bool { return text != "" && !wildcard.Has(text) }
	if literal(query.Name) && literal(query.Namespace) {
		object, err := m.client.Get(ctx, resource, query.Namespace, query.Name)
		switch {
		case m.goneWithNamespace(ctx, query.Namespace, err):
			return nil
		case apierrors.IsNotFound(err):
			return &limitedError{error: err, attempts: missingTargetAttempts}
		case err == nil:
			visit(object)
		}
		return err
	}

	selector, options, err := selection(query.Selector)
	if err != nil {
		return hopeless(err)
	}
	var namespace string
	if literal(query.Namespace) {
		namespace = query.Namespace
	}
	if literal(query.Name) {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", query.Name).String()
	}
	parent := resource
	parent.Subresource = ""
	for object, err := range m.client.List(ctx, parent, namespace, options) {
		if err != nil {
			return err
		}
		if !query.Fits(document.Namespace(object), document.Name(object)) ||
			selector != nil && !selector.Matches((&unstructured.Unstructured{Object: object}).GetLabels()) {
			continue
		}
		if resource.Subresource != "" {
			if object, err = m.client.Get(ctx, resource, document.Namespace(object), document.Name(object)); err != nil {
				return err
			}
		}
		visit(object)
	}
	return nil
}

// selection hands a selector to the API server or, if it has wildcards, returns it to be tested here.
func selection(selector *metav1.LabelSelector) (*match.Selector, metav1.ListOptions, error) {
	if text, err := selectorText(selector); err == nil {
		return nil, metav1.ListOptions{LabelSelector: text}, nil
	}
	compiled, errs := match.CompileSelector(selector, field.NewPath("selector"))
	return compiled, metav1.ListOptions{}, errs.ToAggregate()
}
