package offline

import (
	"iter"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/match"
)

// Status is a verdict as users see it: one of the engine's, or Warn.
type Status = engine.Status

// Warn is a failure of a policy that is not scored.
const Warn Status = "warn"

// Stage is one pass of a resource over all policies.
type Stage int

// The stages, in order.
const (
	Mutation Stage = iota
	ImageVerification
	Validation
	Generation
	Cleanup
)

// Outcome is what all policies made of one resource.
type Outcome struct {
	Resource *Resource
	// Steps has an entry for each stage of each policy that has rules of that stage, whether or not they matched.
	Steps []Step
}

// Results yields every result with its step.
func (o *Outcome) Results() iter.Seq2[*Step, *Result] {
	return func(yield func(*Step, *Result) bool) {
		for i := range o.Steps {
			for k := range o.Steps[i].Results {
				if !yield(&o.Steps[i], &o.Steps[i].Results[k]) {
					return
				}
			}
		}
	}
}

// Step is what one policy made of a resource in one stage.
type Step struct {
	Policy *Policy
	Stage  Stage
	// Rules are the policy's rules of this stage.
	Rules []*engine.Rule
	// Before is the resource as the policy received it, and After as it left it.
	Before, After map[string]any
	Results       []Result

	// Subject is what the rules' filters were tested against, and Trace what the rules did. Only a Runner that
	// explains sets them.
	Subject *match.Subject
	Trace   []engine.Step
}

// Result is one rule's result. That of a cleanup policy has no Rule.
type Result struct {
	engine.Result
	// Generated are the objects of a generate rule. Unfinished says why some or all could not be made;
	// as in a cluster, that does not change the rule's status.
	Generated  []map[string]any
	Unfinished error
}

// RuleName returns the name of the rule, or "" for a cleanup policy.
func (r *Result) RuleName() string {
	if r.Rule == nil {
		return ""
	}
	return r.Rule.Name
}

// Grade returns the status as users see it.
func (r *Result) Grade() Status {
	if r.Status == engine.Fail && r.Rule != nil && !r.Rule.Program.Scored() {
		return Warn
	}
	return r.Status
}

// PatchedTarget returns the existing object as a mutate rule with targets changed it, or nil.
func (r *Result) PatchedTarget() map[string]any {
	if r.Details().Target == nil {
		return nil
	}
	return r.Detail.After
}
