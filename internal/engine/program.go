package engine

import (
	"iter"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/cel"
	"github.com/pedalion/pedalion/internal/engine/condition"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/template"
)

// Program is a compiled policy.
type Program struct {
	Origin
	// Key is a ClusterPolicy's name, or a Policy's namespace/name.
	Key string
	// Policy is what was compiled. Nobody may modify it.
	Policy kyvernov1.PolicyObject
	Spec   *kyvernov1.Spec
	// Rules are the authored rules, then those derived for Pod controllers. Broken rules are among them.
	Rules []*Rule
	// FailurePolicy says whether an error in a rule that would enforce denies the request.
	FailurePolicy admissionregistrationv1.FailurePolicyType
	// Errors holds every fault that compiling found.
	Errors field.ErrorList

	conditions *cel.Conditions
}

// Scored reports whether the policy's failures count as such. Reports show the others as warnings.
func (p *Program) Scored() bool {
	return p.Policy.GetAnnotations()["policies.kyverno.io/scored"] != "false"
}

// Rule returns the rule of that name, or nil.
func (p *Program) Rule(name string) *Rule {
	for _, rule := range p.Rules {
		if rule.Name == name {
			return rule
		}
	}
	return nil
}

// RuleType says what a rule does.
type RuleType string

// The types of rule.
const (
	Validate       RuleType = "validate"
	Mutate         RuleType = "mutate"
	MutateExisting RuleType = "mutateExisting"
	Generate       RuleType = "generate"
	VerifyImages   RuleType = "verifyImages"
)

// Rule is a compiled rule.
type Rule struct {
	Program *Program
	// Index is the rule's place in Program.Rules.
	Index int
	// Name is the name as run, with its autogen prefix.
	Name string
	Type RuleType
	Spec *kyvernov1.Rule
	// From is the authored rule that an autogen rule was derived from, and nil for an authored rule.
	From *Rule
	// Path is where the authored rule stands in the policy.
	Path  *field.Path
	Match *match.Matcher
	// Action is what a failure does where no override applies. Only validate and verifyImages rules have one.
	Action kyvernov1.FailureAction
	Needs  Needs
	// Err says why the rule does not compile. Such a rule gives an error for whatever it matches.
	Err error

	overrides     []override
	context       contextEntries
	preconditions *condition.Block
	properties    map[string]*template.String

	// A rule has the bodies of its type.
	validator  validator
	mutator    mutator
	targets    []target
	generators []generator
	images     *imageRule
}

// HasOverrides reports whether the rule's action may differ between namespaces.
func (r *Rule) HasOverrides() bool { return len(r.overrides) > 0 }

// SkipsBackgroundRequests reports whether the operator's own writes are kept from triggering the rule.
func (r *Rule) SkipsBackgroundRequests() bool { return ptr.Deref(r.Spec.SkipBackgroundRequests, true) }

// AppliesToExisting reports whether a generate or mutate-existing rule runs for triggers that are already there.
func (r *Rule) AppliesToExisting() bool {
	switch r.Type {
	case Generate:
		return ptr.Deref(r.Spec.Generate.GenerateExisting, r.Program.Spec.GenerateExisting)
	case MutateExisting:
		return ptr.Deref(r.Spec.Mutate.MutateExistingOnPolicyUpdate, r.Program.Spec.MutateExistingOnPolicyUpdate)
	default:
		return false
	}
}

// ByProgram splits rules into the runs that belong to one program.
func ByProgram(rules []*Rule) iter.Seq[[]*Rule] {
	return func(yield func([]*Rule) bool) {
		for len(rules) > 0 {
			n := 1
			for n < len(rules) && rules[n].Program == rules[0].Program {
				n++
			}
			if !yield(rules[:n]) {
				return
			}
			rules = rules[n:]
		}
	}
}
