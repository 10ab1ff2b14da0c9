package engine

import (
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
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
	// Action is the action of a validate or verifyImages rule for this request.
	Action kyvernov1.FailureAction
	// Duration is the time that the rule took.
	Duration time.Duration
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
	// AuditAnnotations go into the API server's audit log.
	AuditAnnotations map[string]string
	// Warning is for the requester, although the rule did not fail.
	Warning string
	// Before and After are the object that a mutate rule changed, and what it became.
	Before, After map[string]any
	// Target says how a mutate-existing rule found that object.
	Target *TargetQuery
}

// Details returns the verdict's detail, which may be empty.
func (v *Verdict) Details() Detail {
	if v.Detail == nil {
		return Detail{}
	}
	return *v.Detail
}

// detail returns the verdict's detail, to be filled in.
func (v *Verdict) detail() *Detail {
	if v.Detail == nil {
		v.Detail = &Detail{}
	}
	return v.Detail
}

// addProperties takes over a map of properties, and lays the verdict's own over it.
func (v *Verdict) addProperties(properties map[string]string) {
	if properties != nil {
		maps.Copy(properties, v.detail().Properties)
		v.Detail.Properties = properties
	}
}

// given reports whether there is a verdict. The zero Verdict stands for no result.
func (v *Verdict) given() bool { return v.Status != "" }

// decisive reports whether the verdict ends a policy that applies only one rule.
func (v *Verdict) decisive() bool { return v.Status == Pass || v.Status == Fail }

func errorf(format string, args ...any) Verdict {
	return Verdict{Status: Error, Message: fmt.Sprintf(format, args...)}
}
