package engine

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/template"
)

// lookups remembers a request's outside data, so that rules asking for the same thing ask once and agree.
type lookups struct {
	labelsOnce sync.Once
	labels     map[string]string
	labelsErr  error

	replies sync.Map // lookupKey to func() (reply, error)
	kept    atomic.Int64
}

// maxKept is how many bytes of replies one request remembers.
const maxKept = 16 << 20

// lookupKey includes the asking policy's namespace, since that decides what it may read.
type lookupKey struct{ namespace, what string }

type reply struct {
	value any
	size  int
}

func (e *Evaluation) namespaceLabels() (map[string]string, error) {
	l := e.lookups
	l.labelsOnce.Do(func() {
		// Later rules must see the failure too, and not a namespace without labels.
		defer recoverAs(&l.labelsErr)
		if e.engine.Namespaces != nil && e.request.Namespace != "" {
			l.labels, l.labelsErr = e.engine.Namespaces.NamespaceLabels(e.runtime.Context, e.request.Namespace)
		}
	})
	return l.labels, l.labelsErr
}

// lookup fetches something once for the request, and counts it against the running rule's limit.
func (e *Evaluation) lookup(what string, fetch func() (reply, error)) (any, error) {
	key := lookupKey{e.origin.Namespace, what}
	shared, known := e.lookups.replies.LoadOrStore(key, sync.OnceValues(fetch))
	got, err := shared.(func() (reply, error))()
	if err != nil {
		return nil, err
	}
	if !known && e.lookups.kept.Add(int64(got.size)) > maxKept {
		e.lookups.replies.Delete(key)
	}
	e.noteSecrets(got.value)
	if e.loaded += int64(got.size); e.settings.MaxContextSize > 0 && e.loaded > e.settings.MaxContextSize {
		return nil, fmt.Errorf("context size limit exceeded: %d bytes exceeds limit of %d bytes",
			e.loaded, e.settings.MaxContextSize)
	}
	return got.value, nil
}

// failure words a source's error, unless the source only declined.
func failure(err error, format string, args ...any) error {
	if errors.Is(err, ErrDisabled) {
		return ErrDisabled
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}

// narrow applies an entry's jmesPath, if it has one.
func narrow(value any, query *template.Query, scope jmespath.Scope) (any, error) {
	if query == nil {
		return value, nil
	}
	value, err := query.Search(value, scope)
	if err != nil {
		return nil, fmt.Errorf("failed to apply JMESPath %s: %w", query.Source(), err)
	}
	return value, nil
}

type configMapEntry struct {
	entry           string
	namespace, name *template.String
}

func (c *compiler) configMapEntry(spec *kyvernov1.ContextEntry, path *field.Path) *configMapEntry {
	return &configMapEntry{
		entry:     spec.Name,
		namespace: c.text(spec.ConfigMap.Namespace, path.Child("namespace")),
		name:      c.text(spec.ConfigMap.Name, path.Child("name")),
	}
}

func (m *configMapEntry) load(e *Evaluation, scope jmespath.Scope) (any, error) {
	if e.engine.ConfigMaps == nil {
		return nil, ErrDisabled
	}
	name, nameErr := m.name.Text(scope)
	namespace, namespaceErr := m.namespace.Text(scope)
	if err := cmp.Or(nameErr, namespaceErr); err != nil {
		return nil, fmt.Errorf("failed to retrieve config map for context entry %s: %w", m.entry, err)
	}
	namespace = cmp.Or(namespace, e.origin.Namespace, "default")
	value, err := e.lookup(fmt.Sprintf("configMap %q %q", namespace, name), func() (reply, error) {
		object, err := e.engine.ConfigMaps.ConfigMap(e.runtime.Context, e.origin, namespace, name)
		size := 0
		for key, value := range document.Map(object, "data") {
			size += len(key) + len(document.String(value))
		}
		return reply{map[string]any{"data": object["data"], "metadata": object["metadata"]}, size}, err
	})
	if err != nil {
		return nil, failure(err, "failed to retrieve config map for context entry %s: failed to get configmap %s/%s ",
			m.entry, namespace, name)
	}
	return value, nil
}

type globalEntry struct {
	entry string
	name  *template.String
	query *template.Query
}

func (c *compiler) globalEntry(spec *kyvernov1.ContextEntry, path *field.Path) *globalEntry {
	return &globalEntry{
		entry: spec.Name,
		name:  c.text(spec.GlobalReference.Name, path.Child("name")),
		query: c.query(spec.GlobalReference.JMESPath, path.Child("jmesPath")),
	}
}

func (g *globalEntry) load(e *Evaluation, scope jmespath.Scope) (any, error) {
	if e.engine.Globals == nil {
		return nil, ErrDisabled
	}
	name, err := g.name.Text(scope)
	if err != nil {
		return nil, fmt.Errorf("failed to substitute variables in context entry %s: %w", g.entry, err)
	}
	value, err := e.engine.Globals.Global(e.runtime.Context, e.origin, name)
	if err != nil {
		return nil, failure(err, "failed to marshal APICall data for context entry %s", g.entry)
	}
	return narrow(e.noteGlobal(value), g.query, scope)
}

type registryEntry struct {
	reference   *template.String
	query       *template.Query
	credentials *kyvernov1.ImageRegistryCredentials
}

func (c *compiler) registryEntry(spec *kyvernov1.ImageRegistry, path *field.Path) *registryEntry {
	return &registryEntry{
		reference:   c.text(spec.Reference, path.Child("reference")),
		query:       c.query(spec.JMESPath, path.Child("jmesPath")),
		credentials: spec.ImageRegistryCredentials,
	}
}

func (r *registryEntry) load(e *Evaluation, scope jmespath.Scope) (any, error) {
	if e.engine.Registry == nil {
		return nil, ErrDisabled
	}
	reference, err := r.reference.Text(scope)
	if err != nil {
		return nil, fmt.Errorf("failed to substitute variables in image reference: %w", err)
	}
	value, err := e.lookup(fmt.Sprintf("image %q %v", reference, r.credentials), func() (reply, error) {
		data, err := e.engine.Registry.ImageData(e.runtime.Context, e.origin, reference, r.credentials)
		return reply{value: data}, err
	})
	if err != nil {
		return nil, failure(err, "failed to fetch image data for %s", reference)
	}
	return narrow(value, r.query, scope)
}
