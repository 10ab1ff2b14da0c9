package updaterequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/lookup"
)

const (
	// maxDepth is how many generated objects may lead to another. It stops a rule from triggering itself for ever.
	maxDepth = 8
	// maxOwners is how far up a trigger's owners are searched for a generated one: a Pod's ReplicaSet's Deployment.
	maxOwners = 2
)

// generation writes what one run of a generate rule wants.
type generation struct {
	*task
	stamp   downstream.Stamp
	created []string
}

// generate writes the objects that the rule rendered. One that fails does not keep the others from being written.
func (t *task) generate(ctx context.Context, result *engine.Result, wanted []engine.Downstream) error {
	if result.Status == "" {
		return nil
	}
	g := &generation{task: t}
	err := g.writeAll(ctx, wanted)
	if result.Status == engine.Error {
		err = errors.Join(errors.New(result.Message), err)
	}
	switch {
	case err != nil:
		t.report(withError(*result, t.evaluation.Redact(err)))
	case len(g.created) > 0:
		t.report(withProperty(*result, "generated-resources", strings.Join(g.created, "; ")))
	case t.kept != nil: // A refresh that finds all in order has nothing new to report.
		t.report(*result)
	}
	if t.Policies.Snapshot().Program(t.program.Key) != t.program && len(wanted) > 0 {
		// The policy changed under us, and the work for that change may have missed these objects.
		t.askRefresh(ctx, t.program.Key)
	}
	return err
}

func (g *generation) writeAll(ctx context.Context, wanted []engine.Downstream) error {
	if len(wanted) == 0 {
		return nil
	}
	installation, err := g.installation(ctx)
	if err != nil {
		return err
	}
	g.stamp = downstream.Stamp{Installation: installation, Target: targetDigest(g.rule), Depth: g.depth(ctx)}
	if g.stamp.Depth > maxDepth {
		return hopeless(fmt.Errorf("the trigger is the last of a chain of more than %d generated objects; "+
			"exclude what the rule generates from its match", maxDepth))
	}
	var errs []error
	for i := range wanted {
		switch d := &wanted[i]; {
		case d.Clone != nil:
			errs = append(errs, g.clone(ctx, d))
		case d.CloneList != nil:
			errs = append(errs, g.cloneList(ctx, d))
		default:
			errs = append(errs, g.data(ctx, d))
		}
	}
	return errors.Join(errs...)
}

// depth counts the generated objects that led to the trigger, itself included.
func (g *generation) depth(ctx context.Context) int {
	object := g.object
	for range maxOwners {
		owner := metav1.GetControllerOfNoCopy(&unstructured.Unstructured{Object: object})
		if _, generated := downstream.RecordOf(object); generated || owner == nil {
			break
		}
		// An owner that cannot be read counts as not generated.
		object, _ = g.read(ctx,
			ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: g.trigger.Namespace, Name: owner.Name})
	}
	if record, generated := downstream.RecordOf(object); generated {
		return record.Stamp.Depth + 1
	}
	return 0
}

func (g *generation) data(ctx context.Context, d *engine.Downstream) error {
	target := d.ResourceSpec
	target.Kind = cmp.Or(target.Kind, document.String(d.Object, "kind"))
	resource, err := g.resolve(ctx, patternFor(target))
	if err != nil {
		return err
	}
	object := document.With(d.Object, resource.Kind.GroupVersion().String(), "apiVersion")
	object["kind"] = resource.Kind.Kind
	return g.write(ctx, resource, object, ref{})
}

func (g *generation) clone(ctx context.Context, d *engine.Downstream) error {
	resource, err := g.resolve(ctx, patternFor(d.ResourceSpec))
	if err != nil {
		return err
	}
	source, err := g.client.Get(ctx, resource, d.Clone.Namespace, d.Clone.Name)
	if g.goneWithNamespace(ctx, d.Clone.Namespace, err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("source resource %s/%s/%s not found: %w", resource, d.Clone.Namespace, d.Clone.Name, err)
	}
	return g.copy(ctx, d, resource, source)
}

func (g *generation) cloneList(ctx context.Context, d *engine.Downstream) error {
	selector, err := selectorText(d.CloneList.Selector)
	if err != nil {
		return hopeless(fmt.Errorf("cloneList.selector: %w", err))
	}
	var errs []error
	options := metav1.ListOptions{LabelSelector: selector}
	for _, text := range d.CloneList.Kinds {
		kind, _ := match.ParseKind(text)
		resources, err := g.resolveAll(ctx, kind)
		errs = append(errs, err)
		for _, resource := range resources {
			for source, err := range g.client.List(ctx, resource, d.CloneList.Namespace, options) {
				if err == nil {
					err = g.copy(ctx, d, resource, source)
				}
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

func selectorText(selector *metav1.LabelSelector) (string, error) {
	if selector == nil {
		return "", nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return "", err
	}
	return parsed.String(), nil
}

func (g *generation) copy(
	ctx context.Context, d *engine.Downstream, resource lookup.Resource, source map[string]any,
) error {
	if _, elsewhere := d.CopyOf(source); !elsewhere || downstream.Terminating(source) {
		return nil
	}
	g.evaluation.NoteSecret(source)
	source, err := downstream.LabelSource(ctx, g.client, resource, source)
	if err != nil {
		return fmt.Errorf("labelling %s as a source: %w", describe(downstream.RefTo(source)), err)
	}
	object, _ := d.CopyOf(source)
	return g.write(ctx, resource, object, downstream.RefTo(source))
}

func (g *generation) write(ctx context.Context, resource lookup.Resource, object map[string]any, source ref) error {
	target := downstream.RefTo(object)
	// A name made from the clock or at random is new on each run, so repairing one object would only add another.
	if isVolatile(g.rule) && g.about != nil && !downstream.Same(*g.about, target) {
		return nil
	}
	if resource.Namespaced && target.Namespace == "" {
		return hopeless(fmt.Errorf("%s needs a namespace, and generate.namespace is empty", describe(target)))
	}
	if err := g.Ledger.Enter(ctx, resource.Kind.GroupKind()); err != nil {
		return err
	}
	g.evaluation.NoteSecret(object)
	record := downstream.Record{
		Policy: g.policy, Rule: g.rule.Name, Triggers: []ref{g.trigger}, Source: source, Stamp: g.stamp,
	}
	record.Stamp.DeleteWith = deleteWith(g.rule, record.IsClone())
	created, err := downstream.Write(ctx, g.client, downstream.Wanted{
		Resource: resource, Object: object, Record: record, Synchronize: synchronized(g.rule),
		ServerSideApply: g.program.Spec.UseServerSideApply, TriggerChanged: g.kept != nil,
		Edited: g.isRepair() && downstream.Same(*g.about, target),
	})
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), g.goneWithNamespace(ctx, target.Namespace, err):
		return nil
	case err != nil:
		return fmt.Errorf("writing %s: %w", describe(target), err)
	case created != nil:
		g.created = append(g.created, reportName(downstream.RefTo(created)))
		g.Events.Generated(g.policyRef(), g.rule.Name, eventRef(downstream.RefTo(created)))
	}
	return nil
}
