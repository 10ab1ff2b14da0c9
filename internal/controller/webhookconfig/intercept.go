package webhookconfig

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
	"github.com/pedalion/pedalion/internal/lookup"
)

// operations is a set of admission operations.
type operations uint8

const (
	onConnect operations = 1 << iota
	onCreate
	onDelete
	onUpdate

	onWrite    = onCreate | onUpdate
	onAnything = onConnect | onCreate | onDelete | onUpdate
)

// operationNames is in alphabetical order, and in the order of the bits.
var operationNames = []admissionv1.OperationType{
	admissionv1.Connect, admissionv1.Create, admissionv1.Delete, admissionv1.Update,
}

func operationsOf(listed []admissionv1.OperationType, unlisted operations) operations {
	if len(listed) == 0 {
		return unlisted
	}
	var set operations
	for bit, name := range operationNames {
		if slices.Contains(listed, name) {
			set |= 1 << bit
		}
	}
	return set
}

func (o operations) list() []admissionv1.OperationType {
	var names []admissionv1.OperationType
	for bit, name := range operationNames {
		if o&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// resource is a resource or subresource as a webhook names it. Each part may be "*".
type resource struct {
	group, version string
	name           string // such as pods or pods/exec
	scope          admissionv1.ScopeType
}

// intercepts holds the operations for which a webhook is to be called, by resource.
type intercepts map[resource]operations

// Registration says what the webhooks intercept for one rule.
type Registration struct {
	Rule *engine.Rule
	// Unserved lists the kinds of the rule that the cluster does not serve.
	Unserved []string

	mutating, validating intercepts
}

// register works out what a rule needs of a cluster that serves these resources.
func register(rule *engine.Rule, served []lookup.Resource) Registration {
	r := registrar{Registration{Rule: rule}, served}
	if rule.Type == engine.Mutate || rule.Type == engine.VerifyImages {
		r.mutating = r.matched(onWrite)
	}
	if rule.Type != engine.Mutate && (rule.Type != engine.VerifyImages || checksVerification(rule.Spec)) {
		r.validating = r.matched(onAnything)
	}
	if rule.Type == engine.Generate {
		// Synchronizing needs to hear of changes to what was generated, and to what it was cloned from.
		for _, kind := range generatedKinds(rule.Spec.Generate) {
			r.resolve(r.validating, kind, onWrite|onDelete)
		}
	}
	return r.Registration
}

type registrar struct {
	Registration
	served []lookup.Resource
}

// matched returns the kinds that the rule's filters name, each with its filter's operations.
func (r *registrar) matched(unlisted operations) intercepts {
	in := intercepts{}
	for _, filter := range match.Filters(&r.Rule.Spec.Match, nil) {
		listed := operationsOf(filter.Resources.Operations, unlisted)
		for _, kind := range filter.Resources.Kinds {
			r.resolve(in, kind, listed&^excluded(r.Rule.Spec.Exclude, kind))
		}
	}
	return in
}

func (r *registrar) resolve(into intercepts, written string, set operations) {
	if set == 0 {
		return
	}
	kind, _ := match.ParseKind(written)
	if literal, ok := wildcardResource(kind, r.Rule.Program.Namespace != ""); ok {
		into[literal] |= set
		return
	}
	found, onlySubresources := false, kind.Subresource == "*" && kind.Kind != "*"
	for _, served := range r.served {
		if kind.Fits(served.Kind, served.Subresource) && (served.Subresource != "" || !onlySubresources) {
			into[resource{served.GVR.Group, served.GVR.Version, served.Name(), scopeOf(served.Namespaced)}] |= set
			found = true
		}
	}
	if !found && !slices.Contains(r.Unserved, written) {
		r.Unserved = append(r.Unserved, written)
	}
}

// wildcardResource returns the webhook's own spelling of *, */* and */scale, which covers kinds yet to be installed.
func wildcardResource(kind match.Kind, namespaced bool) (resource, bool) {
	partial := func(part string) bool { return part != "*" && wildcard.Has(part) }
	if kind.Kind != "*" || kind.Version == "" ||
		slices.ContainsFunc([]string{kind.Group, kind.Version, kind.Subresource}, partial) {
		return resource{}, false
	}
	name := strings.TrimSuffix("*/"+kind.Subresource, "/")
	return resource{kind.Group, kind.Version, name, scopeOf(namespaced)}, true
}

func scopeOf(namespaced bool) admissionv1.ScopeType {
	if namespaced {
		return admissionv1.NamespacedScope
	}
	return admissionv1.AllScopes
}

// excluded returns the operations on a kind that exclude rules out whatever the object and the requester are.
func excluded(exclude *kyvernov1.MatchResources, kind string) operations {
	if exclude == nil {
		return 0
	}
	var set operations
	for _, filter := range exclude.Any {
		kinds, listed := filter.Resources.Kinds, filter.Resources.Operations
		filter.Resources.Kinds, filter.Resources.Operations = nil, nil
		if match.SetsResources(&filter) || match.UserField(&filter) != "" {
			continue
		}
		if slices.Contains(kinds, kind) || (len(kinds) == 0 && len(listed) > 0) {
			set |= operationsOf(listed, onAnything)
		}
	}
	return set
}

// checksVerification reports whether a verifyImages rule also has work in the validating phase.
func checksVerification(rule *kyvernov1.Rule) bool {
	return slices.ContainsFunc(rule.VerifyImages, func(v kyvernov1.ImageVerification) bool {
		return ptr.Deref(v.Required, true) || ptr.Deref(v.VerifyDigest, true)
	})
}

func generatedKinds(generate *kyvernov1.Generation) []string {
	generated := []kyvernov1.GeneratedResource{generate.GeneratedResource}
	for _, entry := range generate.ForEach {
		generated = append(generated, entry.GeneratedResource)
	}
	var kinds []string
	for _, g := range generated {
		if g.Kind != "" {
			kinds = append(kinds, g.Kind)
		} else if g.CloneList != nil {
			kinds = append(kinds, g.CloneList.Kinds...)
		}
	}
	return slices.DeleteFunc(kinds, func(kind string) bool { return strings.Contains(kind, "{{") })
}

// Intercepted lists what the webhooks intercept for some rules, in lines such as "deployments.apps: CREATE, UPDATE".
func Intercepted(registrations []Registration) []string {
	byName := map[string]operations{}
	for _, registration := range registrations {
		for _, in := range []intercepts{registration.mutating, registration.validating} {
			for r, set := range in {
				byName[r.String()] |= set
			}
		}
	}
	lines := make([]string, 0, len(byName))
	for name, set := range byName {
		line, separator := name, ": "
		for _, operation := range set.list() {
			line, separator = line+separator+string(operation), ", "
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// String spells the resource as kubectl does: pods/exec, or deployments.apps/scale.
func (r resource) String() string {
	if r.group == "" || r.group == "*" {
		return r.name
	}
	parent, _, _ := strings.Cut(r.name, "/")
	return parent + "." + r.group + r.name[len(parent):]
}
