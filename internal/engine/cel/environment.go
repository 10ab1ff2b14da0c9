package cel

import (
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/util/version"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/library"
)

// requestEnvironment declares the Kubernetes libraries and the variables that every expression sees.
// It is built on first use, so that a cluster without CEL rules does not pay for it.
var requestEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	request, namespace := admissioncel.BuildRequestType(), admissioncel.BuildNamespaceType()
	set, err := environment.MustBaseEnvSet(version.MajorMinor(1, 36)).Extend(environment.VersionedOptions{
		IntroducedVersion: version.MajorMinor(1, 0),
		DeclTypes:         []*apiservercel.DeclType{request, namespace},
		EnvOptions: []cel.EnvOption{
			cel.Variable(admissioncel.ObjectVarName, cel.DynType),
			cel.Variable(admissioncel.OldObjectVarName, cel.DynType),
			cel.Variable(admissioncel.RequestVarName, request.CelType()),
			cel.Variable(admissioncel.NamespaceVarName, namespace.CelType()),
		},
	})
	if err != nil {
		return nil, err
	}
	return set.NewExpressionsEnv(), nil
})

// ruleEnvironment adds what the expressions of a rule see. Its variables are declared one by one as they compile,
// by adding to variableTypes, so that each sees only those before it.
func ruleEnvironment(hasParams bool, variableTypes map[string]*cel.Type) (*cel.Env, error) {
	base, err := requestEnvironment()
	if err != nil {
		return nil, err
	}
	options := append(lenientOrValue(),
		cel.Variable(admissioncel.AuthorizerVarName, library.AuthorizerType),
		cel.Variable(admissioncel.RequestResourceAuthorizerVarName, library.ResourceCheckType),
		cel.Variable(admissioncel.VariableVarName, variablesType),
		cel.CustomTypeProvider(&variablesProvider{Provider: base.CELTypeProvider(), fields: variableTypes}),
	)
	if hasParams {
		options = append(options, cel.Variable(admissioncel.ParamsVarName, cel.DynType))
	}
	return base.Extend(options...)
}

var variablesType = cel.ObjectType("kubernetes.variables")

// declaredType is the type by which Kubernetes knows a variable: dyn for an optional, a quantity and the like.
func declaredType(t *cel.Type) *cel.Type {
	switch t.Kind() {
	case types.ListKind:
		return cel.ListType(declaredType(t.Parameters()[0]))
	case types.MapKind:
		return cel.MapType(declaredType(t.Parameters()[0]), declaredType(t.Parameters()[1]))
	case types.OpaqueKind, types.StructKind, types.TypeKind:
		return cel.DynType
	default:
		return t
	}
}

// variablesProvider tells the type checker the fields of `variables`.
type variablesProvider struct {
	types.Provider
	fields map[string]*cel.Type
}

func (p *variablesProvider) FindStructType(name string) (*types.Type, bool) {
	if name != variablesType.TypeName() {
		return p.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(variablesType), true
}

func (p *variablesProvider) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if name != variablesType.TypeName() {
		return p.Provider.FindStructFieldType(name, field)
	}
	fieldType, found := p.fields[field]
	return &types.FieldType{Type: fieldType}, found
}

// asOptional names the function, and its overload, that lenientOrValue puts into expressions.
const asOptional = "@asOptional"

// lenientOrValue lets x.orValue(y) take an x that is not optional, and return it. Existing policies rely on that.
func lenientOrValue() []cel.EnvOption {
	wrap := func(value ref.Val) ref.Val {
		if _, optional := value.(*types.Optional); optional {
			return value
		}
		return types.OptionalOf(value)
	}
	expand := func(factory cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
		if isOptionalChain(target) {
			return nil, nil
		}
		return factory.NewMemberCall("orValue", factory.NewCall(asOptional, target), args...), nil
	}
	return []cel.EnvOption{
		cel.Function(asOptional, cel.Overload(asOptional, []*cel.Type{cel.DynType}, cel.DynType, cel.UnaryBinding(wrap))),
		cel.Macros(cel.ReceiverMacro("orValue", 1, expand)),
	}
}

func needsLenientOrValue(checked *cel.Ast) bool {
	for _, reference := range checked.NativeRep().ReferenceMap() {
		if slices.Contains(reference.OverloadIDs, asOptional) {
			return true
		}
	}
	return false
}

// isOptionalChain reports whether an expression such as a.?b.c[0] is optional by its syntax alone.
func isOptionalChain(expr ast.Expr) bool {
	if expr.Kind() == ast.SelectKind {
		return isOptionalChain(expr.AsSelect().Operand())
	}
	switch call := expr.AsCall(); call.FunctionName() {
	case operators.OptSelect, operators.OptIndex:
		return true
	case operators.Index:
		return isOptionalChain(call.Args()[0])
	default:
		return false
	}
}
