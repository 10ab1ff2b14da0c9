package cel

import (
	"cmp"
	"context"
	"maps"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/api/meta"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/lazy"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/pedalion/pedalion/internal/engine/document"
)

// variable is one entry of cel.variables.
type variable struct {
	name string
	*expression
}

// activation resolves the names of one evaluation, each only when an expression asks for it.
type activation struct {
	ctx       context.Context
	input     *Input
	params    map[string]any
	variables []variable
	// seesNamespace is false in preconditions, where Kubernetes leaves namespaceObject null.
	seesNamespace bool
	budget, spent uint64

	namespace, variableValues any
}

// Parent implements interpreter.Activation.
func (*activation) Parent() interpreter.Activation { return nil }

// ResolveName implements interpreter.Activation.
func (a *activation) ResolveName(name string) (any, bool) {
	switch name {
	case admissioncel.ObjectVarName:
		return a.object(a.input.Object), true
	case admissioncel.OldObjectVarName:
		return a.object(a.input.OldObject), true
	case admissioncel.ParamsVarName:
		return orNull(a.params), true
	case admissioncel.RequestVarName:
		return a.request(), true
	case admissioncel.NamespaceVarName:
		if a.namespace == nil {
			a.namespace = a.readNamespace()
		}
		return a.namespace, true
	case admissioncel.VariableVarName:
		if a.variableValues == nil {
			a.variableValues = a.lazyVariables()
		}
		return a.variableValues, true
	case admissioncel.AuthorizerVarName:
		return library.NewAuthorizerVal(requester(a.request()), clusterAuthorizer{a.input.Cluster}), true
	case admissioncel.RequestResourceAuthorizerVarName:
		request := a.request()
		return library.NewResourceAuthorizerVal(
			requester(request), clusterAuthorizer{a.input.Cluster}, requestResource{request}), true
	default:
		return nil, false
	}
}

func orNull(object map[string]any) any {
	if len(object) == 0 {
		return types.NullValue
	}
	return object
}

// object presents the body of a subresource, such as a Scale, under the kind of its parent.
func (a *activation) object(body map[string]any) any {
	kind := a.input.Kind
	if len(body) == 0 || kind.Kind == "" || body["kind"] == kind.Kind {
		return orNull(body)
	}
	object := maps.Clone(body)
	object["apiVersion"], object["kind"] = kind.ToAPIVersionAndKind()
	return object
}

// request returns the admission request. Where there was none, as in a scan, it makes up the missing fields.
func (a *activation) request() map[string]any {
	in := a.input
	if in.Request["resource"] != nil && in.Request["userInfo"] != nil {
		return in.Request
	}
	plural, _ := meta.UnsafeGuessKindToResource(in.Kind)
	kind := map[string]any{"group": in.Kind.Group, "version": in.Kind.Version, "kind": in.Kind.Kind}
	resource := map[string]any{"group": plural.Group, "version": plural.Version, "resource": plural.Resource}
	request := map[string]any{
		"kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
		"name": cmp.Or(document.Name(in.Object), document.Name(in.OldObject)), "namespace": in.Namespace,
		"operation": "CREATE", "userInfo": map[string]any{}, "dryRun": false,
	}
	for key, value := range in.Request {
		if value != nil {
			request[key] = value
		}
	}
	return request
}

func (a *activation) readNamespace() any {
	in := a.input
	if !a.seesNamespace || in.namespace() == "" {
		return types.NullValue
	}
	if in.Cluster == nil {
		return map[string]any{"metadata": map[string]any{"name": in.Namespace}}
	}
	namespace, err := in.Cluster.NamespaceObject(a.ctx, in.Namespace)
	if err != nil {
		return types.NewErr("reading namespace %s: %v", in.Namespace, err)
	}
	return orNull(namespace)
}

func (a *activation) lazyVariables() *lazy.MapValue {
	values := lazy.NewMapValue(variablesType)
	for _, v := range a.variables {
		values.Append(v.name, func(*lazy.MapValue) ref.Val { return v.value(a) })
	}
	return values
}

func (v variable) value(a *activation) ref.Val {
	if v.err != nil {
		return types.NewErr("composited variable %q fails to compile: %v", v.name, v.err)
	}
	value, err := v.run(a)
	if err != nil {
		return types.NewErr("composited variable %q fails to evaluate: %v", v.name, err)
	}
	return value
}
