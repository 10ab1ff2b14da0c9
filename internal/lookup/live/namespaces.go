package live

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Namespaces reads Namespaces from a cache. One that is too new to be there comes from the API server.
type Namespaces struct {
	Cache, Server client.Reader
}

// NamespaceLabels implements engine.NamespaceReader. A Namespace that does not exist has none.
// The caller must not modify them.
func (n *Namespaces) NamespaceLabels(ctx context.Context, name string) (map[string]string, error) {
	namespace, err := n.get(ctx, name)
	return namespace.Labels, client.IgnoreNotFound(err)
}

func (n *Namespaces) object(ctx context.Context, name string) (map[string]any, error) {
	namespace, err := n.get(ctx, name)
	if err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(namespace)
}

func (n *Namespaces) get(ctx context.Context, name string) (*corev1.Namespace, error) {
	key := client.ObjectKey{Name: name}
	if cached := (&corev1.Namespace{}); n.Cache.Get(ctx, key, cached, client.UnsafeDisableDeepCopy) == nil {
		return cached, nil
	}
	namespace := &corev1.Namespace{}
	return namespace, n.Server.Get(ctx, key, namespace)
}
