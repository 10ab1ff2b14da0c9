package globalcontext

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
)

// watch mirrors the objects of a resource. A broken watch is renewed, and the data stands meanwhile.
func (f *feed) watch(client dynamic.Interface, spec *kyvernov2.KubernetesResource) {
	resource := schema.GroupVersionResource{Group: spec.Group, Version: spec.Version, Resource: spec.Resource}
	objects := client.Resource(resource).Namespace(spec.Namespace)
	source := &cache.ListWatch{
		WatchFuncWithContext: objects.Watch,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := objects.List(ctx, options)
			if err != nil && (f.latest.Load() == nil || apierrors.IsForbidden(err) || apierrors.IsNotFound(err)) {
				f.publish(&snapshot{err: fmt.Errorf("failed to fetch entry key=%s: %w", f.entry.object.Name, err)})
			}
			return list, err
		},
	}
	store := &mirror{feed: f, objects: cache.NewStore(cache.MetaNamespaceKeyFunc)}
	cache.NewNamedReflector("GlobalContextEntry "+f.entry.object.Name, source, &unstructured.Unstructured{}, store, 0).
		RunWithContext(f.entry.lifetime)
}

// mirror is the store of a reflector. It publishes a snapshot after each change.
type mirror struct {
	feed    *feed
	mu      sync.Mutex
	objects cache.Store
}

func (m *mirror) Add(object any) error { return m.Update(object) }
func (m *mirror) Resync() error        { return nil }
func (m *mirror) Delete(object any) error {
	return m.change(func() error { return m.objects.Delete(object) })
}

func (m *mirror) Update(object any) error {
	object.(*unstructured.Unstructured).SetManagedFields(nil)
	return m.change(func() error { return m.objects.Update(object) })
}

func (m *mirror) Replace(objects []any, version string) error {
	for _, object := range objects {
		object.(*unstructured.Unstructured).SetManagedFields(nil)
	}
	return m.change(func() error { return m.objects.Replace(objects, version) })
}

func (m *mirror) change(apply func() error) error {
	m.mu.Lock()
	err := apply()
	m.mu.Unlock()
	m.feed.publish(m.feed.entry.newSnapshot(m.list))
	return err
}

// list orders by namespace and name, so that every replica gives the same verdict.
func (m *mirror) list() any {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys := m.objects.ListKeys()
	slices.Sort(keys)
	list := make([]any, len(keys))
	for i, key := range keys {
		object, _, _ := m.objects.GetByKey(key)
		list[i] = object.(*unstructured.Unstructured).Object
	}
	return list
}
