package webhookconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

const ephemeralContainers = "pods/ephemeralcontainers"

// rules returns the fewest webhook rules that cover the intercepts, in a stable order.
func (in intercepts) rules() []admissionv1.RuleWithOperations {
	type shape struct {
		group, version string
		scope          admissionv1.ScopeType
		operations     operations
	}
	names := map[shape][]string{}
	for r, set := range in.withEphemeralContainers().withoutOverlaps() {
		s := shape{r.group, r.version, r.scope, set}
		names[s] = append(names[s], r.name)
	}
	rules := make([]admissionv1.RuleWithOperations, 0, len(names))
	for s, resources := range names {
		slices.Sort(resources)
		rules = append(rules, admissionv1.RuleWithOperations{
			Operations: s.operations.list(),
			Rule: admissionv1.Rule{
				APIGroups: []string{s.group}, APIVersions: []string{s.version}, Resources: resources, Scope: &s.scope,
			},
		})
	}
	slices.SortFunc(rules, func(a, b admissionv1.RuleWithOperations) int {
		return cmp.Or(
			compareLists(a.APIGroups, b.APIGroups), compareLists(a.APIVersions, b.APIVersions),
			compareLists(a.Resources, b.Resources), compareLists(a.Operations, b.Operations),
			cmp.Compare(*a.Scope, *b.Scope),
		)
	})
	return rules
}

func compareLists[T cmp.Ordered](a, b []T) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), slices.Compare(a, b))
}

// withEphemeralContainers keeps `kubectl debug` from getting round the rules for Pods.
func (in intercepts) withEphemeralContainers() intercepts {
	extended := maps.Clone(in)
	for r, set := range in {
		if r.covers(resource{"", "v1", "pods", admissionv1.NamespacedScope}) {
			r.name = ephemeralContainers
			extended[r] |= set
		}
	}
	return extended
}

// withoutOverlaps drops each operation that a broader resource has too. The API server refuses such overlaps.
func (in intercepts) withoutOverlaps() intercepts {
	var wildcards []resource
	for r := range in {
		if r.group == "*" || r.version == "*" || r.name[0] == '*' {
			wildcards = append(wildcards, r)
		}
	}
	distinct := make(intercepts, len(in))
	for r, set := range in {
		for _, broad := range wildcards {
			if broad != r && broad.covers(r) {
				set &^= in[broad]
			}
		}
		if set != 0 {
			distinct[r] = set
		}
	}
	return distinct
}

// covers reports whether every request for other is also one for r.
func (r resource) covers(other resource) bool {
	covers := func(part, otherPart string) bool { return part == "*" || part == otherPart }
	parent, subresource, _ := strings.Cut(r.name, "/")
	otherParent, otherSubresource, _ := strings.Cut(other.name, "/")
	return covers(r.group, other.group) && covers(r.version, other.version) &&
		covers(string(r.scope), string(other.scope)) &&
		covers(parent, otherParent) && covers(subresource, otherSubresource)
}

// reaches reports whether some version of a top-level resource is intercepted.
func (in intercepts) reaches(group, name string) bool {
	for r := range in {
		if r.covers(resource{group, r.version, name, r.scope}) {
			return true
		}
	}
	return false
}
