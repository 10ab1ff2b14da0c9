package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/document"
)

// maxContainerRuns bounds how often the rules of one denied request run again.
const maxContainerRuns = 256

var (
	podSpecPaths = [][]string{
		{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"},
	}
	containerLists = []string{"initContainers", "containers", "ephemeralContainers"}
)

// podCopy is a copy of the current object whose containers can be changed. All rules share it. It is edited in place,
// which is safe only because no result of a run on it is kept.
type podCopy struct {
	searched     bool
	object, spec map[string]any
	// containers are those of the object, if it has several.
	containers []container
	runs       int
}

type container struct {
	field string
	index int
	value any
}

// FailingContainers names the containers that are to blame for a failed validation, if several are. A rule stops at
// the first, so it is run again for each container alone. That works however the rule is written, and costs nothing
// until a request is denied. A rule that reads outside data is not run again.
func (e *Evaluation) FailingContainers(result *Result) (names []string) {
	rule := result.Rule
	if result.Status != Fail || rule.Type != Validate || rule.Exhaustive || len(rule.Needs.Outside) > 0 {
		return nil
	}
	pod := Derived[podCopy](e)
	if !pod.searched {
		pod.copy(e.object, e.runtime.Loan)
	}
	if pod.object == nil || pod.runs >= maxContainerRuns {
		return nil
	}
	failsWith := func(containers []container) bool {
		pod.runs++
		pod.keep(containers)
		defer e.Suppose(pod.object)()
		return e.runRule(Validating, rule).Status == Fail
	}
	// Mostly the container at which the rule stopped is the only one.
	others := slices.DeleteFunc(slices.Clone(pod.containers), func(c container) bool { return c.failed(result.Detail) })
	if len(others) == 0 || len(others) < len(pod.containers) && !failsWith(others) {
		return nil
	}
	// A rule that fails without any container objects to something else.
	if failsWith(nil) {
		return nil
	}
	for i := 0; i < len(pod.containers) && pod.runs < maxContainerRuns; i++ {
		if failsWith(pod.containers[i : i+1]) {
			names = append(names, document.String(pod.containers[i].value, "name"))
		}
	}
	if len(names) < 2 {
		return nil
	}
	return names
}

// failed reports whether a failure is known to lie in the container.
func (c *container) failed(detail *Detail) bool {
	if detail != nil && len(detail.Mismatches) == 1 && detail.Element == nil {
		return strings.Contains(detail.Mismatches[0].Path(), "/"+c.field+"/"+strconv.Itoa(c.index)+"/")
	}
	return detail != nil && detail.Element != nil && document.Same(document.Map(detail.Element), document.Map(c.value))
}

func (p *podCopy) copy(object map[string]any, loan *document.Loan) {
	p.searched = true
	for _, path := range podSpecPaths {
		spec := document.Map(object, path...)
		var found []container
		for _, field := range containerLists {
			for index, value := range document.List(spec, field) {
				found = append(found, container{field, index, value})
			}
		}
		if len(found) > 1 {
			p.spec, p.containers = loan.Copy(spec, 1), found
			p.object = loan.With(object, p.spec, path...)
			return
		}
	}
}

// keep leaves the copy with only these containers.
func (p *podCopy) keep(containers []container) {
	for _, field := range containerLists {
		if p.spec[field] == nil {
			continue
		}
		list := make([]any, 0, len(containers))
		for _, c := range containers {
			if c.field == field {
				list = append(list, c.value)
			}
		}
		p.spec[field] = list
	}
}
