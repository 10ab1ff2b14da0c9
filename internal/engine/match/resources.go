package match

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// Resource is a resource that a cluster serves, in one version, or a subresource of it.
type Resource struct {
	// Kind is the object's kind; for a subresource, the parent's.
	Kind schema.GroupVersionKind
	// Plural is the resource's name in API paths, such as pods.
	Plural      string
	Subresource string
	Namespaced  bool
}

// Resources selects resources and operations. Some policies name kinds and others plurals: what they leave out is "*".
type Resources struct {
	Kind
	Plural string
	// Scope is empty, or "*", for both.
	Scope admissionregistrationv1.ScopeType
	// Operations has no wildcard, and is empty only for a rule that answers no request.
	Operations []string
	// Written is the author's own spelling. It is empty for a subresource that comes with its parent.
	Written string
}

// Covers reports whether the resource is among those selected.
func (r *Resources) Covers(resource Resource) bool {
	outOfScope := admissionregistrationv1.NamespacedScope
	if resource.Namespaced {
		outOfScope = admissionregistrationv1.ClusterScope
	}
	return r.Scope != outOfScope && wildcard.Match(r.Plural, resource.Plural) &&
		r.Fits(resource.Kind, resource.Subresource)
}
