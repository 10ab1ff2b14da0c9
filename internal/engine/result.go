package engine

import (
	"fmt"
	"maps"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/pattern"
)

// Status is a rule's verdict.
type Status string

// The verdicts. A rule that does not match, or has nothing to judge, gives no result at all.
const (
	Pass  Status = "pass"
	Fail  Status = "fail"
	Error Status = "error"
	Skip  Status = "skip"
)

// Result is what one rule made of a request.
type Result struct {
	Rule *Rule
	Verdict
	// Actions are the rule's actions for this request.
	Actions Actions
	// Duration is the time that the rule took, with the matching that led up to it.
	Duration time.Duration
}

// RuleName is the name under which the result is shown and reported.
func (r *Result) RuleName() string {
	if r.Rule.Program.Unnamed {
		return r.Details().RuleName
	}
	return r.Rule.Name
}

// Denies reports whether the result denies the request. A rule that only audits never does.
func (r *Result) Denies() bool {
	return r.Actions.Has(Deny) &&
		(r.Status == Fail || r.Status == Error && r.Rule.Program.FailurePolicy == admissionregistrationv1.Fail)
}

// Verdict is a status with its reasons. It holds no Secret's data in Message or Properties.
type Verdict struct {
	Status  Status
	Message string
	// Detail is nil if there is nothing more to say, as for most passes.
	Detail *Detail
}

// Detail is the rest of a verdict.
type Detail struct {
	// Source is the part of the policy that decided.
	Source *field.Path
	// Mismatches say where each pattern that was tried differs from the object.
	Mismatches []*pattern.Mismatch
	// Element is the innermost foreach element that failed a validate rule.
	Element any
	// Properties go into the rule's entry in a report.
	Properties map[string]string
	// Exceptions are those that made the rule skip, by name.
	Exceptions []*Exception
	// PartlyExcused are the exceptions that the rule took into account without being skipped.
	PartlyExcused []*Exception
	// AuditAnnotations go into the API server's audit log.
	AuditAnnotations map[string]string
	// Warning is for the requester, although the rule did not fail.
	Warning string
	// RuleName is what a policy without named rules calls this result, if anything.
	RuleName string

	// The rest are the verdict's effects.

	// Before and After are the object that the rule changed, and what it became.
	Before, After map[string]any
	// Trial is set if that change was held back. NearSecrets then says that it may hold a Secret's data.
	Trial, NearSecrets bool
	// Target says how a mutate-existing rule found that object.
	Target *TargetQuery
	// Targets has a verdict for each object that a mutate-existing rule found. Run gives each a Result of its own.
	Targets []Verdict
	// Downstream is what should exist for the trigger. After an error it is what could be worked out.
	Downstream []Downstream
	// Unmatched is set if the request's object has stopped being the rule's trigger.
	Unmatched bool
}

// Details returns the verdict's detail, which may be empty.
func (v *Verdict) Details() Detail {
	if v.Detail == nil {
		return Detail{}
	}
	return *v.Detail
}

// EditDetail returns the verdict's detail, to be filled in.
func (v *Verdict) EditDetail() *Detail {
	if v.Detail == nil {
		v.Detail = &Detail{}
	}
	return v.Detail
}

// AddProperties takes over a map of properties, and lays the verdict's own over it.
func (v *Verdict) AddProperties(properties map[string]string) {
	if properties != nil {
		maps.Copy(properties, v.EditDetail().Properties)
		v.Detail.Properties = properties
	}
}

// Given reports whether there is a verdict. The zero Verdict stands for no result.
func (v *Verdict) Given() bool { return v.Status != "" }

// Errorf returns the verdict Error.
func Errorf(format string, args ...any) Verdict {
	return Verdict{Status: Error, Message: fmt.Sprintf(format, args...)}
}
