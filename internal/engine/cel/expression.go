package cel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

var errOutOfBudget = errors.New(
	"validation failed due to running out of cost budget, no further validation rules will be run")

// expression is one piece of CEL. One that does not compile keeps the reason, and fails when it is evaluated.
type expression struct {
	text    string
	output  *cel.Type
	program cel.Program
	err     error
	// lenient is set if the expression may rely on lenientOrValue.
	lenient bool
}

// compiler compiles expressions in one environment and collects their faults.
type compiler struct {
	env    *cel.Env
	faults field.ErrorList
	// lenient is set once any expression is.
	lenient bool
}

// compile compiles text, which must have one of the wanted types if any is given.
func (c *compiler) compile(text string, path *field.Path, wanted ...*cel.Type) *expression {
	e := &expression{text: text, output: cel.DynType}
	if e.err = e.build(c.env, wanted); e.err != nil {
		c.faults = append(c.faults, field.Invalid(path, field.OmitValueType{}, e.err.Error()))
	}
	c.lenient = c.lenient || e.lenient
	return e
}

func (e *expression) build(env *cel.Env, wanted []*cel.Type) error {
	checked, issues := env.Compile(e.text)
	if err := issues.Err(); err != nil {
		return fmt.Errorf("compilation failed: %w", err)
	}
	if len(wanted) > 0 && !slices.ContainsFunc(wanted, checked.OutputType().IsExactType) {
		return fmt.Errorf("must evaluate to %v but got %v", wanted[0], checked.OutputType())
	}
	program, err := env.Program(checked, cel.InterruptCheckFrequency(celconfig.CheckFrequency))
	if err != nil {
		return fmt.Errorf("program instantiation failed: %w", err)
	}
	e.output, e.program, e.lenient = checked.OutputType(), program, needsLenientOrValue(checked)
	return nil
}

// run evaluates a compiled expression and charges its cost to the activation.
func (e *expression) run(a *activation) (ref.Val, error) {
	value, details, err := e.program.ContextEval(a.ctx, a)
	if cost := details.ActualCost(); cost != nil {
		a.spent += *cost
	}
	return value, err
}

// eval is run, with errors worded as Kubernetes words them.
func (e *expression) eval(a *activation) (ref.Val, error) {
	if e.err != nil {
		return nil, fmt.Errorf("compilation error: %w", e.err)
	}
	value, err := e.run(a)
	if a.spent > a.budget {
		return nil, errOutOfBudget
	}
	if err != nil {
		return nil, fmt.Errorf("expression '%s' resulted in error: %w", e.text, err)
	}
	return value, nil
}

func (e *expression) isTrue(a *activation) (bool, error) {
	value, err := e.eval(a)
	return err == nil && value == types.True, err
}

// textOrNothing evaluates an optional expression whose failure must not change a verdict.
func (e *expression) textOrNothing(a *activation) string {
	if e == nil {
		return ""
	}
	value, _ := e.eval(a)
	text, _ := value.(types.String)
	return string(text)
}
