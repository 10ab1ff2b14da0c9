package cel

import (
	"context"

	"github.com/google/cel-go/cel"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Conditions are the matchConditions of a policy's webhook. A nil Conditions always holds.
type Conditions struct {
	all conditions
}

// CompileConditions compiles match conditions, which see neither parameters nor the authorizer.
// The API server evaluates them too, so one that does not compile is an error.
func CompileConditions(
	list []admissionregistrationv1.MatchCondition, path *field.Path,
) (*Conditions, field.ErrorList) {
	if len(list) == 0 {
		return nil, nil
	}
	env, err := requestEnvironment()
	if err != nil {
		return nil, field.ErrorList{field.InternalError(path, err)}
	}
	c := &compiler{env: env}
	compiled := &Conditions{all: c.conditions(list, path)}
	return compiled, c.faults
}

// Hold reports whether every condition is true.
func (c *Conditions) Hold(ctx context.Context, in *Input) (bool, error) {
	if c == nil {
		return true, nil
	}
	return c.all.hold(&activation{ctx: ctx, input: in, budget: celconfig.RuntimeCELCostBudgetMatchConditions})
}

type conditions []*expression

func (c *compiler) conditions(list []admissionregistrationv1.MatchCondition, path *field.Path) conditions {
	compiled := make(conditions, len(list))
	for i, condition := range list {
		compiled[i] = c.compile(condition.Expression, path.Index(i).Child("expression"), cel.BoolType)
	}
	return compiled
}

// hold follows Kubernetes: a false condition outweighs the errors of the others.
func (list conditions) hold(a *activation) (bool, error) {
	var errs []error
	for _, condition := range list {
		holds, err := condition.isTrue(a)
		if err != nil {
			errs = append(errs, err)
		} else if !holds {
			return false, nil
		}
	}
	return len(errs) == 0, utilerrors.NewAggregate(errs)
}
