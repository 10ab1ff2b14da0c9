package engine

import (
	"cmp"
	"encoding/json"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/autogen"
	"github.com/pedalion/pedalion/internal/engine/cel"
	"github.com/pedalion/pedalion/internal/engine/condition"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/template"
)

// MaxRules is how many rules a policy may have.
const MaxRules = 1000

// Options are the administrator's choices that bear on compiling.
type Options struct {
	// DefaultAction is the action of rules that have none. Empty means Audit.
	DefaultAction kyvernov1.FailureAction
	// IgnoreFailures gives every policy the failure policy Ignore.
	IgnoreFailures bool
}

// Compile compiles a policy, which the caller must not modify afterwards. It always returns a Program:
// a rule that does not compile carries its error and disturbs no other.
func Compile(policy kyvernov1.PolicyObject, options Options) *Program {
	spec, path := policy.GetSpec(), field.NewPath("spec")
	p := &Program{
		Origin:        Origin{Namespace: policy.GetNamespace(), Name: policy.GetName()},
		Key:           Key(policy.GetNamespace(), policy.GetName()),
		Policy:        policy,
		Spec:          spec,
		FailurePolicy: spec.EffectiveFailurePolicy(),
	}
	if options.IgnoreFailures {
		p.FailurePolicy = admissionregistrationv1.Ignore
	}
	options.DefaultAction = cmp.Or(options.DefaultAction, kyvernov1.Audit)
	if conditions := spec.MatchConditions(); len(conditions) > 0 {
		p.conditions, p.Errors = cel.CompileConditions(conditions, path.Child("webhookConfiguration", "matchConditions"))
	}
	if len(spec.Rules) > MaxRules {
		p.Errors = append(p.Errors, field.TooMany(path.Child("rules"), len(spec.Rules), MaxRules))
	}

	derived := autogen.Derive(policy.GetAnnotations(), spec.Rules)
	authored := make([]*Rule, len(spec.Rules))
	for i := range spec.Rules {
		// Old releases of Kyverno wrote their derived rules into the spec.
		if len(derived) > 0 && strings.HasPrefix(spec.Rules[i].Name, autogen.Prefix) {
			continue
		}
		authored[i] = p.add(&Rule{Spec: &spec.Rules[i], Path: path.Child("rules").Index(i)}, options)
	}
	for i := range derived {
		from := authored[derived[i].From]
		p.add(&Rule{Spec: &derived[i].Rule, Path: from.Path, From: from}, options)
	}
	return p
}

// Key returns the key of the policy with that namespace and name.
func Key(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "/" + name
}

func (p *Program) add(rule *Rule, options Options) *Rule {
	rule.Program, rule.Index, rule.Name, rule.Type = p, len(p.Rules), rule.Spec.Name, typeOf(rule.Spec)
	c := &compiler{rule: rule, options: options}
	c.compileRule()
	if len(c.errs) > 0 {
		rule.Err = c.errs.ToAggregate()
	}
	// A derived rule would only repeat the faults of its source.
	if rule.From == nil || rule.From.Err == nil {
		p.Errors = append(p.Errors, c.errs...)
	}
	p.Rules = append(p.Rules, rule)
	return rule
}

func typeOf(rule *kyvernov1.Rule) RuleType {
	switch {
	case Written(rule.Validate):
		return Validate
	case Written(rule.Mutate) && len(rule.Mutate.Targets) > 0:
		return MutateExisting
	case Written(rule.Mutate):
		return Mutate
	case Written(rule.Generate):
		return Generate
	case len(rule.VerifyImages) > 0:
		return VerifyImages
	default:
		return Validate
	}
}

// Written reports whether a rule's block says anything. Kyverno stores the unused ones empty, or with only a default.
func Written[T any](block *T) bool {
	if block == nil {
		return false
	}
	text, _ := json.Marshal(block)
	switch string(text) {
	case `{}`, `{"allowExistingViolations":true}`, `{"clone":{},"cloneList":{}}`:
		return false
	default:
		return true
	}
}

// compiler compiles one rule and gathers its faults. Its methods return something usable even after a fault.
type compiler struct {
	rule    *Rule
	options Options
	errs    field.ErrorList
}

func (c *compiler) compileRule() {
	rule, spec, path := c.rule, c.rule.Spec, c.rule.Path
	c.checkFilters(&spec.Match, path.Child("match"))
	c.checkFilters(spec.Exclude, path.Child("exclude"))
	rule.Match = keep(match.Compile(&spec.Match, spec.Exclude, path))(c)
	rule.context = c.contextEntries(spec.Context, path.Child("context"))
	rule.preconditions = c.conditions(spec.Preconditions, path.Child("preconditions"))
	rule.properties = c.properties(spec.ReportProperties, path.Child("reportProperties"))

	switch rule.Type {
	case Validate:
		c.validation(path.Child("validate"))
	case Mutate, MutateExisting:
		c.mutation(path.Child("mutate"))
	case Generate:
		c.generation(path.Child("generate"))
	case VerifyImages:
		c.imageVerification(path.Child("verifyImages"))
	}
	rule.Needs = needsOf(rule)
}

// keep takes what another package compiled, and hands its faults to a compiler: keep(pattern.Compile(…))(c).
func keep[T any](compiled T, errs field.ErrorList) func(*compiler) T {
	return func(c *compiler) T {
		c.errs = append(c.errs, errs...)
		return compiled
	}
}

func (c *compiler) fault(err *field.Error) { c.errs = append(c.errs, err) }

func (c *compiler) invalid(path *field.Path, cause string) {
	c.fault(field.Invalid(path, field.OmitValueType{}, cause))
}

func (c *compiler) checkFilters(filters *kyvernov1.MatchResources, path *field.Path) {
	if filters != nil && filters.Malformed != nil {
		c.invalid(path, filters.Malformed.Problem)
	}
}

// document returns the document of a field of the policy, or nil if it is absent.
func (c *compiler) document(value any, path *field.Path) any {
	doc, err := document.From(value)
	if err != nil {
		c.invalid(path, err.Error())
	}
	return doc
}

// conditions compiles typed or untyped conditions. Absent ones give nil, which holds.
func (c *compiler) conditions(value any, path *field.Path) *condition.Block {
	doc := c.document(value, path)
	if doc == nil {
		return nil
	}
	return keep(condition.Compile(doc, path))(c)
}

func (c *compiler) text(source string, path *field.Path) *template.String {
	return keep(template.CompileString(source, path, template.Options{}))(c)
}

// value compiles the tokens of a whole JSON value. An absent one gives nil.
func (c *compiler) value(value any, path *field.Path) *template.Value {
	doc := c.document(value, path)
	if doc == nil {
		return nil
	}
	return keep(template.Compile(doc, path, template.Options{}))(c)
}

// query compiles a bare JMESPath expression. An empty one gives nil.
func (c *compiler) query(source string, path *field.Path) *template.Query {
	if source == "" {
		return nil
	}
	return keep(template.CompileQuery(source, path))(c)
}

func (c *compiler) properties(sources map[string]string, path *field.Path) map[string]*template.String {
	if len(sources) == 0 {
		return nil
	}
	properties := make(map[string]*template.String, len(sources))
	for key, source := range sources {
		properties[key] = c.text(source, path.Key(key))
	}
	return properties
}
