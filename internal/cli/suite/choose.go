package suite

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pedalion/pedalion/internal/cli/offline"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/suggest"
)

// choice is the resources and patched targets that an expectation is about.
type choice struct {
	expected *Expectation
	triggers []*offline.Outcome
	targets  []*offline.Result
	doubts   []string
}

// candidate is a trigger, or the first result by which a policy changed a target.
type candidate struct {
	object  map[string]any
	name    string
	trigger *offline.Outcome
	target  *offline.Result
}

// choose picks by name, of any kind. If that gives nothing, it picks every trigger.
func choose(expected *Expectation, outcomes []*offline.Outcome) *choice {
	c := &choice{expected: expected}
	all := candidates(outcomes)
	picked := slices.DeleteFunc(slices.Clone(all), func(candidate candidate) bool {
		return !slices.ContainsFunc(expected.Resources, candidate.isCalled) &&
			!slices.ContainsFunc(expected.ResourceSpecs, candidate.fits)
	})
	for _, candidate := range picked {
		switch {
		case candidate.trigger != nil:
			c.triggers = append(c.triggers, candidate.trigger)
		case expected.names(candidate.target.Rule) || !slices.ContainsFunc(picked, candidate.sharesNameWithTrigger):
			c.targets = append(c.targets, candidate.target)
		}
	}
	if len(picked) == 0 {
		c.triggers = outcomes
	}
	c.findDoubts(all, picked)
	return c
}

func candidates(outcomes []*offline.Outcome) []candidate {
	var all []candidate
	for _, outcome := range outcomes {
		resource := outcome.Resource
		name := document.Name(resource.Object)
		if resource.Payload {
			name = filepath.Base(resource.String())
		}
		all = append(all, candidate{object: resource.Object, name: name, trigger: outcome})
		for _, step := range outcome.Steps {
			seen := map[offline.ID]bool{}
			for i := range step.Results {
				if target := step.Results[i].PatchedTarget(); target != nil && !seen[offline.IDOf(target)] {
					seen[offline.IDOf(target)] = true
					all = append(all, candidate{object: target, name: document.Name(target), target: &step.Results[i]})
				}
			}
		}
	}
	return all
}

func (c candidate) isCalled(name string) bool {
	return name == c.name || name == document.Namespace(c.object)+"/"+c.name
}

func (c candidate) sharesNameWithTrigger(other candidate) bool {
	return other.trigger != nil && other.name == c.name
}

func (c candidate) fits(spec ResourceSpec) bool {
	kind := document.Kind(c.object)
	return spec.Group == kind.Group && spec.Version == kind.Version &&
		spec.Namespace == document.Namespace(c.object) && spec.Name == c.name
}

func (c *choice) findDoubts(all, picked []candidate) {
	names := make([]string, len(all))
	for i, candidate := range all {
		names[i] = candidate.name
	}
	consequence := "it was not checked"
	if len(picked) == 0 {
		consequence = "every resource was judged in its place"
	}
	for _, name := range c.expected.Resources {
		if !slices.ContainsFunc(picked, func(candidate candidate) bool { return candidate.isCalled(name) }) {
			c.doubtf("no resource is called %s, so %s%s", name, consequence, suggest.Hint(bareName(name), names))
		}
	}
	for _, spec := range c.expected.ResourceSpecs {
		if !slices.ContainsFunc(picked, func(candidate candidate) bool { return candidate.fits(spec) }) {
			c.doubtf("no resource fits the resourceSpec of %s, so %s", spec.Name, consequence)
		}
	}
	if len(all) == 0 {
		c.doubts = []string{"the test has no resources, so nothing was checked"}
	}
	ofKind := func(candidate candidate) bool { return c.isOfKind(candidate.object) }
	if len(picked) > 0 && !slices.ContainsFunc(picked, ofKind) {
		c.doubtf("the kind is given as %s, but what was judged is a %s", c.expected.Kind, picked[0].object["kind"])
	}
}

func (c *choice) isOfKind(object map[string]any) bool {
	kind, _ := match.ParseKind(c.expected.Kind)
	return c.expected.Kind == "" || strings.EqualFold(kind.Kind, document.String(object, "kind"))
}

// isBystander reports whether a trigger was picked only because it shares its name with an object of the stated kind.
func (c *choice) isBystander(outcome *offline.Outcome) bool {
	object := outcome.Resource.Object
	meant := func(other map[string]any) bool {
		return c.isOfKind(other) && document.Name(other) == document.Name(object)
	}
	return !c.isOfKind(object) &&
		(slices.ContainsFunc(c.triggers, func(o *offline.Outcome) bool { return meant(o.Resource.Object) }) ||
			slices.ContainsFunc(c.targets, func(r *offline.Result) bool { return meant(r.PatchedTarget()) }))
}

func (c *choice) doubtf(format string, args ...any) {
	c.doubts = append(c.doubts, fmt.Sprintf(format, args...))
}
