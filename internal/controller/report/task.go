package report

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pedalion/pedalion/internal/controller/report/store"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/lookup"
)

// task is what a plan means for the resources of one group.
type task struct {
	store.Group
	plan *plan
	// resource is the version in which objects are listed. It is unset if no rule may match the kind.
	resource lookup.Resource
	scans    []scan
	// rules holds every rule that can have a result here.
	rules map[store.RuleKey]taskRule
	// basis is a digest of all that results depend on, apart from the resource itself.
	basis uint64
}

// scan is the rules to run on one version of an object.
type scan struct {
	resource lookup.Resource
	rules    []*engine.Rule
}

type taskRule struct {
	*engine.Rule
	kind    schema.GroupVersionKind
	scanned bool
}

func (r *Reconciler) newTask(p *plan, group store.Group) *task {
	t := &task{Group: group, plan: p, rules: map[store.RuleKey]taskRule{}}
	selected := r.options.Namespaces.includes(group.Namespace, r.namespace)
	var digests, round uint64
	var namespaceLabels map[string]string
	for i, v := range p.forKind(group.Kind).views {
		if i == 0 {
			t.resource = v.resource
		}
		s := scan{resource: v.resource}
		for _, rule := range v.rules {
			if group.Namespace != "" && rule.namespaces != nil && !slices.Contains(rule.namespaces, group.Namespace) {
				continue
			}
			scanned := selected && rule.scannedIn(v)
			t.rules[rule.key] = taskRule{rule.Rule, v.resource.Kind, scanned}
			digests += rule.digest
			if scanned {
				s.rules = append(s.rules, rule.Rule)
			}
			if scanned && !rule.repeatable {
				round = r.round.Load()
			}
		}
		if len(s.rules) > 0 {
			t.scans = append(t.scans, s)
		}
	}
	if group.Namespace != "" {
		namespaceLabels = r.namespace(group.Namespace).Labels
	}
	t.basis = digestOf(digests, round, namespaceLabels, r.settingsRevision.Load())
	return t
}

// mayHold tells whether a stored result can be right, as far as can be told without the object.
func (t *task) mayHold(key store.RuleKey) bool {
	_, found := t.rules[key]
	return found
}

// stillHolds tells whether a stored result stands although a scan did not give it:
// its rule is one that only admission runs, and it still matches the object.
func (t *task) stillHolds(key store.RuleKey, subject match.Subject) bool {
	rule, found := t.rules[key]
	if !found || rule.scanned {
		return false
	}
	if matchesRequester(rule.Rule) {
		return true // who it was is no longer known
	}
	subject.Kind = rule.kind
	return slices.ContainsFunc([]string{engine.Create, engine.Update}, func(operation string) bool {
		subject.Operation = operation
		matches, err := rule.Match.Matches(&subject)
		return matches || err != nil
	})
}

func matchesRequester(rule *engine.Rule) bool {
	return slices.ContainsFunc(match.Filters(&rule.Spec.Match, rule.Path), func(filter match.Filter) bool {
		return match.UserField(filter.ResourceFilter) != ""
	})
}
