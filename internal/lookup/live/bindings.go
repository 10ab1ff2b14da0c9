package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

const bySubject = "subject"

// Bindings tells which roles a requester holds. It starts to watch when first asked, since few policies ask.
type Bindings struct {
	informers []cache.SharedIndexInformer
	start     func()
}

// NewBindings returns Bindings whose watches last as long as ctx.
func NewBindings(ctx context.Context, client kubernetes.Interface) *Bindings {
	b := &Bindings{}
	for resource, kind := range map[string]runtime.Object{
		"rolebindings":        &rbacv1.RoleBinding{},
		"clusterrolebindings": &rbacv1.ClusterRoleBinding{},
	} {
		source := cache.NewListWatchFromClient(client.RbacV1().RESTClient(), resource, "", fields.Everything())
		informer := cache.NewSharedIndexInformer(source, kind, 0, cache.Indexers{bySubject: subjectsOf})
		_ = informer.SetTransform(slimBinding) // It fails only on a running informer.
		b.informers = append(b.informers, informer)
	}
	b.start = sync.OnceFunc(func() {
		for _, informer := range b.informers {
			go informer.RunWithContext(ctx)
		}
	})
	return b
}

// Roles returns the Roles (as namespace:name) and ClusterRoles bound to a user or to one of its groups, sorted.
// A RoleBinding grants a ClusterRole only for requests in its own namespace.
func (b *Bindings) Roles(
	ctx context.Context, username string, groups []string, namespace string,
) (roles, clusterRoles []string, err error) {
	bindings, err := b.naming(ctx, username, groups)
	for _, binding := range bindings {
		switch {
		case binding.RoleRef.Kind == "Role":
			roles = append(roles, binding.Namespace+":"+binding.RoleRef.Name)
		case binding.Namespace == "" || binding.Namespace == namespace:
			clusterRoles = append(clusterRoles, binding.RoleRef.Name)
		}
	}
	slices.Sort(roles)
	slices.Sort(clusterRoles)
	return slices.Compact(roles), slices.Compact(clusterRoles), err
}

func (b *Bindings) naming(ctx context.Context, username string, groups []string) ([]*rbacv1.RoleBinding, error) {
	b.start()
	subjects := []string{rbacv1.UserKind + "/" + username}
	for _, group := range groups {
		subjects = append(subjects, rbacv1.GroupKind+"/"+group)
	}
	var bindings []*rbacv1.RoleBinding
	for _, informer := range b.informers {
		if !informer.HasSynced() && !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			return nil, fmt.Errorf("waiting for the role bindings: %w", ctx.Err())
		}
		for _, subject := range subjects {
			found, _ := informer.GetIndexer().ByIndex(bySubject, subject) // The index exists.
			for _, binding := range found {
				bindings = append(bindings, binding.(*rbacv1.RoleBinding))
			}
		}
	}
	return bindings, nil
}

// slimBinding keeps what Roles needs. A ClusterRoleBinding becomes a RoleBinding without a namespace.
func slimBinding(object any) (any, error) {
	slim := func(meta metav1.ObjectMeta, role rbacv1.RoleRef, subjects []rbacv1.Subject) *rbacv1.RoleBinding {
		meta = metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, ResourceVersion: meta.ResourceVersion}
		return &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects}
	}
	switch binding := object.(type) {
	case *rbacv1.RoleBinding:
		return slim(binding.ObjectMeta, binding.RoleRef, binding.Subjects), nil
	case *rbacv1.ClusterRoleBinding:
		return slim(binding.ObjectMeta, binding.RoleRef, binding.Subjects), nil
	default:
		return object, nil
	}
}

func subjectsOf(object any) ([]string, error) {
	binding := object.(*rbacv1.RoleBinding)
	keys := make([]string, len(binding.Subjects))
	for i, subject := range binding.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			namespace := cmp.Or(subject.Namespace, binding.Namespace)
			subject.Kind, subject.Name = rbacv1.UserKind, "system:serviceaccount:"+namespace+":"+subject.Name
		}
		keys[i] = subject.Kind + "/" + subject.Name
	}
	return keys, nil
}
