package updaterequest

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
)

// ref names an object.
type ref = downstream.Ref

// draft is an UpdateRequest that is yet to be stored.
type draft struct {
	Spec kyvernov2.UpdateRequestSpec
	// unique keeps work that depends on the content of its admission request from being merged.
	unique string
	// secret is set if the spec holds parts of a Secret, which are sealed before it is stored.
	secret bool
}

// name is the same for all drafts that can be merged: those of one policy about one change of one object.
func (d *draft) name() string {
	var about ref
	switch spec := &d.Spec; {
	case spec.PolicyWide != nil && spec.PolicyWide.CopiesOf == nil:
		return policyWideName(spec.Policy)
	case spec.Awaits != nil:
		about = spec.Awaits.Object
	default:
		about = spec.Resource
	}
	return "ur-" + downstream.Digest([]any{
		d.Spec.Policy, d.Spec.Type, about, d.Spec.PolicyWide != nil, d.Spec.Context.AdmissionRequestInfo, d.unique,
	})
}

func policyWideName(policy string) string { return "ur-" + downstream.Digest(policy) }

func (d *draft) request(namespace string) *kyvernov2.UpdateRequest {
	return &kyvernov2.UpdateRequest{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: d.name(),
			Labels: map[string]string{downstream.PolicyNameLabel: policyName(d.Spec.Policy).Name},
		},
		Spec: *d.Spec.DeepCopy(),
	}
}

// policyName splits a policy's key. A ClusterPolicy's has no namespace.
func policyName(key string) types.NamespacedName {
	if namespace, name, namespaced := strings.Cut(key, "/"); namespaced {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	return types.NamespacedName{Name: key}
}

// merged returns the one request that does the work of two.
func merged(earlier, later *kyvernov2.UpdateRequestSpec) kyvernov2.UpdateRequestSpec {
	spec := *later.DeepCopy()
	for _, entry := range earlier.RuleContext {
		at := slices.IndexFunc(spec.RuleContext, func(other kyvernov2.RuleContext) bool {
			return other.Rule == entry.Rule && other.Trigger == entry.Trigger
		})
		if at < 0 {
			spec.RuleContext = append(spec.RuleContext, entry)
		} else if entry.DeleteDownstream {
			// Either change may have been denied. A removal is skipped in favour of a run if the rule still applies.
			spec.RuleContext[at].DeleteDownstream = true
		}
	}
	spec.Awaits = mergedChange(earlier.Awaits, spec.Awaits)
	if earlier.PolicyWide != nil && spec.PolicyWide != nil {
		for _, rule := range earlier.PolicyWide.LastSeen {
			if _, seenSince := lastSeen(spec.PolicyWide, rule.Name); !seenSince {
				spec.PolicyWide.LastSeen = append(spec.PolicyWide.LastSeen, rule)
			}
		}
	}
	return spec
}

// mergedChange makes sure that a later change which is denied does not take the earlier one's work with it.
func mergedChange(earlier, later *kyvernov2.Change) *kyvernov2.Change {
	switch {
	case earlier == nil && later == nil:
		return nil
	case later == nil:
		later = earlier.DeepCopy()
		later.EarlierStored = true
	default:
		// If the later change starts from another version, something was stored in between.
		later.EarlierStored = earlier == nil || earlier.EarlierStored || earlier.Replaces != later.Replaces
	}
	return later
}

func lastSeen(work *kyvernov2.PolicyWideWork, rule string) (kyvernov2.LastSeenRule, bool) {
	for _, seen := range work.LastSeen {
		if seen.Name == rule {
			return seen, true
		}
	}
	return kyvernov2.LastSeenRule{}, false
}
