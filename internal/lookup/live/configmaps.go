package live

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/lookup"
)

const (
	// Beyond these bounds, a ConfigMap is read from the API server each time.
	maxWatchedConfigMaps = 256
	maxWatchedBytes      = 8 << 20
	// watchLifetime ends a watch, so that unused ConfigMaps are forgotten and the role's rights are checked again.
	watchLifetime = 5 * time.Minute
)

var configMapResource = lookup.Resource{
	GVR:        schema.GroupVersionResource{Version: "v1", Resource: "configmaps"},
	Namespaced: true,
}

// configMaps watches the ConfigMaps that policies read, one by one. Watching all of a cluster's would take too
// much memory.
type configMaps struct {
	account  *lookup.Account
	lifetime context.Context

	mu      sync.RWMutex
	watched map[types.NamespacedName]configMap
	bytes   int
}

// configMap has no object while its watch cannot vouch for one.
type configMap struct {
	object map[string]any
	size   int
}

// get returns a ConfigMap for a policy confined to reach, and whether it came from a watch.
func (c *configMaps) get(ctx context.Context, reach string, name types.NamespacedName) (map[string]any, bool, error) {
	if reach != "" && reach != name.Namespace {
		// The confined client would refuse it too, but a watch may hold it for another policy.
		return nil, false, fmt.Errorf("a policy in namespace %s may read no other", reach)
	}
	c.mu.RLock()
	known := c.watched[name]
	c.mu.RUnlock()
	if known.object != nil {
		return known.object, true, nil
	}
	object, err := c.account.For(reach).Get(ctx, configMapResource, name.Namespace, name.Name)
	if err != nil {
		return nil, false, err
	}
	found := unstructured.Unstructured{Object: object}
	found.SetManagedFields(nil)
	// The given name may be part of a request's text, which must not be kept alive.
	if name := (types.NamespacedName{Namespace: found.GetNamespace(), Name: found.GetName()}); c.claim(name) {
		go c.watch(name)
	}
	return object, false, nil
}

// claim reports whether the caller is to start the watch of a ConfigMap.
func (c *configMaps) claim(name types.NamespacedName) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, claimed := c.watched[name]; claimed || len(c.watched) >= maxWatchedConfigMaps {
		return false
	}
	c.watched[name] = configMap{}
	return true
}

func (c *configMaps) watch(name types.NamespacedName) {
	ctx, cancel := context.WithTimeout(c.lifetime, watchLifetime)
	defer cancel()
	defer c.forget(name)
	changes, err := c.account.Dynamic().Resource(configMapResource.GVR).Namespace(name.Namespace).
		Watch(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name.Name).String()})
	if err != nil {
		<-ctx.Done() // A role may have the right to get but not to watch. Do not ask again with each request.
		return
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		object, isObject := change.Object.(*unstructured.Unstructured)
		if !isObject || change.Type != watch.Added && change.Type != watch.Modified {
			return
		}
		object.SetManagedFields(nil)
		c.store(name, object.Object)
	}
}

func (c *configMaps) store(name types.NamespacedName, object map[string]any) {
	latest := configMap{object: object, size: jmespath.Size(object, maxWatchedBytes)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes -= c.watched[name].size
	if c.bytes+latest.size > maxWatchedBytes {
		latest = configMap{}
	}
	c.bytes += latest.size
	c.watched[name] = latest
}

func (c *configMaps) forget(name types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes -= c.watched[name].size
	delete(c.watched, name)
}
