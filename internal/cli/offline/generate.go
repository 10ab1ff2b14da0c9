package offline

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// generate runs a generate rule, and makes the objects that a cluster would.
func (r *Runner) generate(ctx context.Context, e *engine.Evaluation, rule *engine.Rule) []Result {
	outcome, wanted := e.Generate(rule)
	if outcome.Status == "" {
		return nil
	}
	result := Result{Result: outcome}
	var failures []error
	if outcome.Status == engine.Error && len(e.Triggers([]*engine.Rule{rule})) > 0 {
		failures = append(failures, errors.New(outcome.Message))
		result.Status, result.Message = engine.Pass, ""
	}
	sources := r.Outside.Cluster
	if r.Outside.CloneSources != nil {
		sources = NewStore(r.Outside.CloneSources(rule), []map[string]any{e.Subject().Object})
	}
	for _, downstream := range wanted {
		objects, err := render(ctx, sources, downstream)
		result.Generated, failures = append(result.Generated, objects...), append(failures, err)
	}
	result.Unfinished = errors.Join(failures...)
	return []Result{result}
}

func render(ctx context.Context, sources Cluster, d engine.Downstream) ([]map[string]any, error) {
	if d.Clone == nil && d.CloneList == nil {
		return []map[string]any{d.Object}, nil
	}
	originals, err := findSources(ctx, sources, d)
	var copies []map[string]any
	for _, original := range originals {
		if object, ok := d.CopyOf(original); ok {
			copies = append(copies, object)
		}
	}
	return copies, err
}

func findSources(ctx context.Context, sources Cluster, d engine.Downstream) ([]map[string]any, error) {
	if d.Clone != nil {
		kind := KindOf(schema.FromAPIVersionAndKind(d.APIVersion, d.Kind))
		found, err := sources.Find(ctx, Query{Kind: kind, Namespace: d.Clone.Namespace, Name: d.Clone.Name})
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("the clone source %s %s was not found", d.Kind, engine.Key(d.Clone.Namespace, d.Clone.Name))
		}
		return found, err
	}
	selector, err := selectorOf(d.CloneList.Selector)
	if err != nil {
		return nil, err
	}
	var all []map[string]any
	for _, text := range d.CloneList.Kinds {
		kind, _ := match.ParseKind(text)
		found, err := sources.Find(ctx, Query{Kind: kind, Namespace: d.CloneList.Namespace, Selector: selector})
		if err != nil {
			return all, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func selectorOf(selector *metav1.LabelSelector) (labels.Selector, error) {
	if selector == nil {
		return nil, nil
	}
	return metav1.LabelSelectorAsSelector(selector)
}

// targetFinder finds the objects of a rule with targets.
func (o *Outside) targetFinder(ctx context.Context) engine.TargetFinder {
	return func(target *engine.TargetQuery, visit func(map[string]any)) error {
		selector, err := selectorOf(target.Selector)
		if err != nil {
			return err
		}
		// As in a cluster, a target that names one object is that object, whatever its labels.
		named := literal(target.Namespace) != "" && literal(target.Name) != ""
		if named {
			selector = nil
		}
		kind, _ := match.ParseKind(target.Kind)
		if target.APIVersion != "" {
			stated := schema.FromAPIVersionAndKind(target.APIVersion, "")
			kind.Group, kind.Version = stated.Group, stated.Version
		}
		found, err := o.Cluster.Find(ctx, Query{Kind: kind, Namespace: literal(target.Namespace), Selector: selector})
		missing := named && !o.NoTargets
		for _, object := range found {
			if target.Fits(document.Namespace(object), document.Name(object)) {
				missing = false
				visit(object)
			}
		}
		if missing && err == nil {
			return fmt.Errorf("%s %s was not found", target.Kind, engine.Key(target.Namespace, target.Name))
		}
		return err
	}
}

// literal returns a pattern if it fits only itself, and otherwise "".
func literal(pattern string) string {
	if wildcard.Has(pattern) {
		return ""
	}
	return pattern
}
