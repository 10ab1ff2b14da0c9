package offline

import (
	"cmp"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
)

// request presents a resource, in its current state, to a policy.
// Values under request.object and request.oldObject change the objects themselves.
func (r *Runner) request(policy *Policy, resource *Resource, object map[string]any, operation string) *engine.Request {
	variables := merge(r.Values.forResource(policy.Name, document.Name(resource.Object)), r.Set.tree())
	given := document.Map(variables, "request")
	operation = cmp.Or(operation, document.String(given, "operation"), engine.Create)

	request := &engine.Request{Operation: engine.Create, Namespace: document.Namespace(object), Payload: resource.Payload}
	request.Kind, request.Subresource = r.Values.parentOf(document.Kind(object))
	request.Fields = map[string]any{"namespace": request.Namespace}
	switch operation {
	case engine.Update:
		request.Operation, request.Object, request.OldObject = operation, object, object
	case engine.Delete:
		request.Operation, request.OldObject = operation, object
	default:
		request.Object = object
	}
	if r.User != nil {
		r.User.identify(request)
	}
	request.Fields = merge(request.Fields, given)
	request.Fields["operation"] = operation
	request.Object = edit(request.Object, request.Fields, "object")
	request.OldObject = edit(request.OldObject, request.Fields, "oldObject")

	// The request now holds these. As variables they would hide what mutate rules do to it.
	request.Variables = maps.Clone(variables)
	delete(request.Variables, "request")
	return request
}

// edit lays a field of the request over an object, if there is one, and puts the result back in that field.
func edit(object, fields map[string]any, key string) map[string]any {
	if object != nil {
		object = merge(object, document.Map(fields, key))
		fields[key] = object
	}
	return object
}

func (u *UserInfo) identify(request *engine.Request) {
	request.User = &match.User{Name: u.User.Username, Groups: u.User.Groups}
	request.Fields["userInfo"], _ = document.From(u.User) // strings alone always convert
	request.SetRoles(u.Roles, u.ClusterRoles)
}

// parentOf returns the kind and subresource that a document of some kind is a request to.
func (v *Values) parentOf(kind schema.GroupVersionKind) (parent schema.GroupVersionKind, subresource string) {
	kindOf := func(r metav1.APIResource) schema.GroupVersionKind {
		return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
	}
	parent = kind
	for _, entry := range v.Subresources {
		if kindOf(entry.Subresource) == kind {
			parent = kindOf(entry.Parent)
			_, subresource, _ = strings.Cut(entry.Subresource.Name, "/")
		}
	}
	return parent, subresource
}
