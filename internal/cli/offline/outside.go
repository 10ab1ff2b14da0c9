package offline

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/cel"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
)

// Outside says where rules get data beyond the resource. A context entry without a source is ignored,
// so that a value of its name can stand in for it.
type Outside struct {
	// Cluster holds mutate targets, CEL parameters and clone sources.
	Cluster Cluster
	// ConfigMaps and Namespaces let configMap entries and namespace selectors read Cluster too.
	ConfigMaps, Namespaces bool
	// NoTargets says that Cluster was given no targets, so one that is missing is no error.
	NoTargets bool
	// CloneSources, if set, gives a rule's clone sources in place of Cluster.
	CloneSources func(*engine.Rule) []map[string]any

	// Responses answer apiCall entries. With Call, the others go to Cluster or to their service.
	Responses []Response
	Call      bool

	// Globals holds the data of global context entries.
	Globals Globals
	// Images verifies signatures. Without it, rules that need to give an error.
	Images *Images
}

// Use makes cluster the source of other objects, and of the data of global context entries.
// Of two entries with one name, the later counts.
func (o *Outside) Use(ctx context.Context, cluster Cluster, entries []*Policy) {
	o.Cluster, o.Globals = cluster, Globals{}
	for _, entry := range entries {
		o.Globals.define(ctx, entry.Global, cluster)
	}
}

// sources serves the engine from an Outside.
type sources struct {
	*Outside
	values     *Values
	namespaces sync.Map // name to func() (map[string]any, error)
}

func newEngine(outside *Outside, values *Values) engine.Engine {
	s := &sources{Outside: outside, values: values}
	e := engine.Engine{Namespaces: s, CEL: func(engine.Origin) cel.Cluster { return celCluster{s.Cluster, s} }}
	if outside.ConfigMaps {
		e.ConfigMaps = s
	}
	if outside.Call || len(outside.Responses) > 0 {
		e.APIs = newCaller(outside)
	}
	if len(outside.Globals) > 0 {
		e.Globals = outside.Globals
	}
	if outside.Images != nil {
		outside.Images.serve(&e, outside.Cluster)
	}
	return e
}

// NamespaceLabels implements engine.NamespaceReader.
func (s *sources) NamespaceLabels(ctx context.Context, name string) (map[string]string, error) {
	namespace, err := s.NamespaceObject(ctx, name)
	return labelsOf(namespace), err
}

// NamespaceObject returns a Namespace as the values describe it, else as the cluster has it, else with only a name.
func (s *sources) NamespaceObject(ctx context.Context, name string) (map[string]any, error) {
	labels, given := s.values.namespaceLabels(name)
	if s.Namespaces && !given {
		read, _ := s.namespaces.LoadOrStore(name, sync.OnceValues(func() (map[string]any, error) {
			return getCore(ctx, s.Cluster, "Namespace", "", name)
		}))
		if namespace, err := read.(func() (map[string]any, error))(); !apierrors.IsNotFound(err) {
			return namespace, err
		}
	}
	metadata := map[string]any{"name": name}
	if len(labels) > 0 {
		metadata["labels"], _ = document.From(labels) // strings always convert
	}
	return map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, nil
}

// ConfigMap implements engine.ConfigMapReader.
func (s *sources) ConfigMap(ctx context.Context, from engine.Origin, namespace, name string) (map[string]any, error) {
	if from.Namespace != "" && from.Namespace != namespace {
		return nil, fmt.Errorf("a Policy may read only its own namespace, %s", from.Namespace)
	}
	return getCore(ctx, s.Cluster, "ConfigMap", namespace, name)
}

// getCore reads one object of the core group.
func getCore(ctx context.Context, cluster Cluster, kind, namespace, name string) (map[string]any, error) {
	found, err := cluster.Find(ctx, Query{Kind: match.Kind{Version: "v1", Kind: kind}, Namespace: namespace, Name: name})
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0 || name == "":
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: kind}, name)
	default:
		return found[0], nil
	}
}

// celCluster is the cluster as CEL expressions see it.
type celCluster struct {
	Cluster
	namespaces *sources
}

func (c celCluster) NamespaceObject(ctx context.Context, name string) (map[string]any, error) {
	return c.namespaces.NamespaceObject(ctx, name)
}

func (c celCluster) Params(ctx context.Context, q cel.ParamQuery) ([]map[string]any, error) {
	query := Query{Kind: KindOf(q.Kind), Namespace: q.Namespace, Name: q.Name}
	if q.Name == "" {
		query.Selector = q.Selector
	}
	found, err := c.Find(ctx, query)
	// Without its definition, a cluster-scoped kind is taken for a namespaced one and loaded into default.
	if store, inFiles := c.Cluster.(*Store); inFiles && len(found) == 0 && store.guessesScope(q.Kind) {
		query.Namespace = "default"
		return c.Find(ctx, query)
	}
	return found, err
}
