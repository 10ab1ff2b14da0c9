package engine

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
)

// ImageVerifier checks signatures and attestations.
type ImageVerifier interface{}

type imageRule struct{}

func (c *compiler) imageVerification(path *field.Path) {
	c.action("", nil, nil)
	c.fault(field.Forbidden(path, "is not supported"))
}

// VerifyImages runs the verifyImages rules among rules. Object returns the outcome, with its images pinned.
func (e *Evaluation) VerifyImages(rules []*Rule) []Result {
	var results []Result
	for _, rule := range rules {
		if rule.Type != VerifyImages {
			continue
		}
		if result := e.run(rule, rule.Action, nil); result.given() {
			results = append(results, result)
		}
	}
	return results
}

func (e *Evaluation) checkImages(rule *Rule, action kyvernov1.FailureAction) Result {
	return e.run(rule, action, nil)
}
