// Package cel evaluates validate.cel rules and webhook match conditions as Kubernetes evaluates a
// ValidatingAdmissionPolicy, with the same libraries and cost limits, but directly on documents.
// What is compiled is immutable and safe for concurrent use.
package cel

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
)

// Status is the verdict of a CEL rule.
type Status int

// An expression that cannot be evaluated gives Fail. Error is only for parameters that cannot be found.
const (
	Pass Status = iota
	Fail
	Skip
	Error
)

// Outcome is what a Validator makes of one request.
type Outcome struct {
	Status Status
	// Message is empty on Pass.
	Message string
	// Source is the expression that failed, if one did.
	Source *field.Path
	// AuditAnnotations holds the values of the rule's audit annotations that are not null or empty.
	AuditAnnotations map[string]string
}

// Validator is a compiled validate.cel, or validate.expression, with the rule's celPreconditions.
type Validator struct {
	params        *paramSource
	variables     []variable
	preconditions conditions
	validations   []validation
	annotations   []variable
	faults        field.ErrorList
	lenient       bool
}

// validation is one entry of cel.expressions.
type validation struct {
	*expression
	path              *field.Path
	messageExpression *expression
	message           string
}

// Compile compiles a rule that has validate.cel or validate.expression; path is the rule's.
// An expression that does not compile is no error here, because stored policies have them: see Faults.
func Compile(rule *kyvernov1.Rule, path *field.Path) (*Validator, field.ErrorList) {
	body, bodyPath := cmp.Or(rule.Validate.CEL, &kyvernov1.CEL{}), path.Child("validate", "cel")
	params, errs := compileParams(body.ParamKind, body.ParamRef, bodyPath)
	errs = append(errs, blankFields(body, bodyPath)...)

	variableTypes := map[string]*cel.Type{}
	env, err := ruleEnvironment(params != nil, variableTypes)
	if err != nil {
		return nil, append(errs, field.InternalError(bodyPath, err))
	}
	c, v := &compiler{env: env}, &Validator{params: params}
	for i, entry := range body.Variables {
		compiled := c.compile(entry.Expression, bodyPath.Child("variables").Index(i).Child("expression"))
		v.variables = append(v.variables, variable{entry.Name, compiled})
		variableTypes[entry.Name] = declaredType(compiled.output)
	}
	v.preconditions = c.conditions(rule.CELPreconditions, path.Child("celPreconditions"))
	if text := rule.Validate.Expression; text != "" {
		entry := admissionregistrationv1.Validation{Expression: text}
		v.validations = append(v.validations, c.validation(entry, rule.Validate.Message, path.Child("validate")))
	}
	for i, entry := range body.Expressions {
		entryPath := bodyPath.Child("expressions").Index(i)
		v.validations = append(v.validations, c.validation(entry, rule.Validate.Message, entryPath))
	}
	for i, entry := range body.AuditAnnotations {
		valuePath := bodyPath.Child("auditAnnotations").Index(i).Child("valueExpression")
		value := c.compile(entry.ValueExpression, valuePath, cel.StringType, cel.NullType)
		v.annotations = append(v.annotations, variable{entry.Key, value})
	}
	v.faults, v.lenient = c.faults, c.lenient
	return v, errs
}

func blankFields(body *kyvernov1.CEL, path *field.Path) (errs field.ErrorList) {
	require := func(value, list string, index int, name string) {
		if strings.TrimSpace(value) == "" {
			errs = append(errs, field.Required(path.Child(list).Index(index).Child(name), ""))
		}
	}
	for i, entry := range body.Expressions {
		require(entry.Expression, "expressions", i, "expression")
	}
	for i, entry := range body.AuditAnnotations {
		require(entry.Key, "auditAnnotations", i, "key")
		require(entry.ValueExpression, "auditAnnotations", i, "valueExpression")
	}
	return errs
}

func (c *compiler) validation(
	entry admissionregistrationv1.Validation, ruleMessage string, path *field.Path,
) validation {
	compiled := validation{
		path: path.Child("expression"),
		message: cmp.Or(strings.TrimSpace(entry.Message), strings.TrimSpace(ruleMessage),
			"failed expression: "+strings.TrimSpace(entry.Expression)),
	}
	compiled.expression = c.compile(entry.Expression, compiled.path, cel.BoolType)
	if entry.MessageExpression != "" {
		compiled.messageExpression = c.compile(entry.MessageExpression, path.Child("messageExpression"), cel.StringType)
	}
	return compiled
}

// Faults lists the expressions that do not compile. The rule fails whenever it needs one of them.
func (v *Validator) Faults() field.ErrorList {
	return slices.Clone(v.faults)
}

// Portable reports whether an API server would make the same of every expression.
func (v *Validator) Portable() bool {
	return len(v.faults) == 0 && !v.lenient
}

// Validate judges a request: once or, with parameters, once for each until one does not pass.
func (v *Validator) Validate(ctx context.Context, in *Input) Outcome {
	if v.params == nil {
		return v.validateWith(ctx, in, nil)
	}
	params, err := v.params.find(ctx, in)
	if err != nil {
		return Outcome{Status: Error, Message: "error in parameterized resource: " + err.Error()}
	}
	var outcome Outcome
	for _, param := range params {
		if outcome = v.validateWith(ctx, in, param); outcome.Status != Pass {
			break
		}
	}
	return outcome
}

func (v *Validator) validateWith(ctx context.Context, in *Input, params map[string]any) Outcome {
	start := func(budget uint64, seesNamespace bool) *activation {
		return &activation{
			ctx: ctx, input: in, params: params, variables: v.variables, budget: budget, seesNamespace: seesNamespace,
		}
	}
	if len(v.preconditions) > 0 {
		holds, err := v.preconditions.hold(start(celconfig.RuntimeCELCostBudgetMatchConditions, false))
		if err != nil {
			return Outcome{Status: Fail, Message: err.Error()}
		}
		if !holds {
			return Outcome{Status: Skip, Message: "cel preconditions not met"}
		}
	}
	a := start(celconfig.RuntimeCELCostBudget, true)
	outcome := v.firstFailure(a)
	outcome.AuditAnnotations = v.annotate(a)
	return outcome
}

func (v *Validator) firstFailure(a *activation) Outcome {
	for _, check := range v.validations {
		holds, err := check.isTrue(a)
		if err != nil {
			return Outcome{Status: Fail, Message: err.Error(), Source: check.path}
		}
		if !holds {
			return Outcome{Status: Fail, Message: check.failureMessage(a), Source: check.path}
		}
	}
	return Outcome{Status: Pass}
}

func (v validation) failureMessage(a *activation) string {
	message := strings.TrimSpace(v.messageExpression.textOrNothing(a))
	tooLong := len(message) > celconfig.MaxEvaluatedMessageExpressionSizeBytes
	if message == "" || tooLong || strings.Contains(message, "\n") {
		return v.message
	}
	return message
}

func (v *Validator) annotate(a *activation) map[string]string {
	var annotations map[string]string
	for _, annotation := range v.annotations {
		if value := annotation.textOrNothing(a); value != "" {
			if annotations == nil {
				annotations = map[string]string{}
			}
			annotations[annotation.name] = value
		}
	}
	return annotations
}
