package webhookconfig

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/policyset"
)

// MaxTimeoutSeconds is the longest that the API server waits for a webhook.
const MaxTimeoutSeconds = 30

// phase is mutate or validate, as webhook names and paths spell it.
type phase string

const (
	mutating   phase = "mutate"
	validating phase = "validate"
)

// hook is a resource webhook, and the rules that it carries.
type hook struct {
	name, path    string
	failurePolicy admissionv1.FailurePolicyType
	timeout       int32
	intercepts    intercepts
	rules         []*engine.Rule
	// owner is the policy that has this webhook to itself, because it has its own matchConditions.
	owner *engine.Program
	// static marks a webhook that intercepts everything, whatever the policies are.
	static bool
}

// hooks returns the resource webhooks of a phase, sorted by name. ClusterPolicies must come first in policies.
func (b *builder) hooks(p phase, policies []*Policy) []*hook {
	byName := map[string]*hook{}
	for _, failurePolicy := range []admissionv1.FailurePolicyType{admissionv1.Fail, admissionv1.Ignore} {
		shared := b.newHook(p, failurePolicy)
		byName[shared.name] = shared
	}
	for _, policy := range policies {
		program := policy.Program
		h := byName[sharedName(p, program.FailurePolicy)]
		if policyset.RouteOf(program).Policy != "" {
			h = b.newHook(p, program.FailurePolicy)
			h.dedicate(program, byName)
			byName[h.name] = h
		}
		for _, rule := range policy.Rules {
			h.carry(rule, p)
		}
	}
	var hooks []*hook
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if h := byName[name]; b.Static && h.owner == nil {
			hooks = append(hooks, b.staticHook(p, h.failurePolicy))
		} else if len(h.intercepts) > 0 {
			hooks = append(hooks, h)
		}
	}
	return hooks
}

func sharedName(p phase, failurePolicy admissionv1.FailurePolicyType) string {
	return string(p) + ".kyverno.svc-" + strings.ToLower(string(failurePolicy))
}

func (b *builder) newHook(p phase, failurePolicy admissionv1.FailurePolicyType) *hook {
	return &hook{
		name: sharedName(p, failurePolicy), path: "/" + string(p) + "/" + strings.ToLower(string(failurePolicy)),
		failurePolicy: failurePolicy, timeout: b.TimeoutSeconds, intercepts: intercepts{},
	}
}

func (b *builder) staticHook(p phase, failurePolicy admissionv1.FailurePolicyType) *hook {
	h, set := b.newHook(p, failurePolicy), onAnything
	if p == mutating {
		set = onWrite
	}
	h.static, h.intercepts[resource{"*", "*", "*/*", admissionv1.AllScopes}] = true, set
	return h
}

// dedicate makes h the policy's own. A name that is too long, or that a-b and a/b would share, ends in a hash.
func (h *hook) dedicate(program *engine.Program, taken map[string]*hook) {
	h.owner = program
	h.path += "/finegrained/" + program.Key
	h.name += "-finegrained-" + strings.ReplaceAll(program.Key, "/", "-")
	if limit := validation.DNS1123SubdomainMaxLength; taken[h.name] != nil || len(h.name) > limit {
		sum := sha256.Sum256([]byte(program.Key))
		suffix := fmt.Sprintf("-%x", sum[:8])
		h.name = strings.TrimRight(h.name[:min(len(h.name), limit-len(suffix))], ".") + suffix
	}
}

func (h *hook) carry(rule Registration, p phase) {
	in := rule.validating
	if p == mutating {
		in = rule.mutating
	}
	if len(in) == 0 {
		return
	}
	h.rules = append(h.rules, rule.Rule)
	h.timeout = min(max(h.timeout, rule.Rule.Program.Spec.TimeoutSeconds()), MaxTimeoutSeconds)
	for r, set := range in {
		if !h.isTenants() || r.scope == admissionv1.NamespacedScope {
			h.intercepts[r] |= set
		}
	}
}

// isTenants reports whether the webhook belongs to a namespaced Policy. The API server runs its conditions and denies
// what they fail on, so it must see nothing outside that namespace.
func (h *hook) isTenants() bool { return h.owner != nil && h.owner.Namespace != "" }

func (b *builder) resourceWebhook(h *hook) admissionv1.ValidatingWebhook {
	w := b.webhook(h.name, admissionService, h.path, h.failurePolicy, h.intercepts.rules()...)
	w.TimeoutSeconds, w.SideEffects = &h.timeout, new(admissionv1.SideEffectClassNoneOnDryRun)
	w.MatchConditions = b.shared.MatchConditions
	if h.owner != nil {
		w.MatchConditions = h.owner.Spec.MatchConditions()
	}
	w.NamespaceSelector, w.ObjectSelector = b.selectors(h)
	if h.failurePolicy == admissionv1.Fail {
		w.MatchConditions = slices.Concat(w.MatchConditions, b.exemptions(h.intercepts))
	}
	return w
}

func (b *builder) selectors(h *hook) (namespace, object *metav1.LabelSelector) {
	namespace = cmp.Or(b.shared.Selectors.NamespaceSelector, &metav1.LabelSelector{}).DeepCopy()
	object = cmp.Or(b.shared.Selectors.ObjectSelector, &metav1.LabelSelector{}).DeepCopy()
	if h.failurePolicy == admissionv1.Fail {
		// The manager's Pods, Secrets and Leases must never wait for the manager.
		require(namespace, namespaceName(metav1.LabelSelectorOpNotIn, b.Namespace))
	}
	if h.isTenants() {
		require(namespace, namespaceName(metav1.LabelSelectorOpIn, h.owner.Namespace))
	}
	if b.Narrow && !h.static {
		onNamespace, onObject := h.narrowing()
		require(namespace, onNamespace...)
		// The API server tests the old and the new object in turn. Two selectors might each accept only one of them.
		if len(object.MatchLabels)+len(object.MatchExpressions) == 0 {
			require(object, onObject...)
		}
	}
	return namespace, object
}

// require adds the requirements that the selector lacks.
func require(selector *metav1.LabelSelector, added ...metav1.LabelSelectorRequirement) {
	for _, requirement := range added {
		if !contains(selector.MatchExpressions, requirement) {
			selector.MatchExpressions = append(selector.MatchExpressions, requirement)
		}
	}
}

// exemptions returns the conditions that keep a fail-closed webhook from blocking its own recovery. Each is added only
// if the webhook intercepts the resource, since the API server evaluates them for every request.
func (b *builder) exemptions(in intercepts) []admissionv1.MatchCondition {
	var conditions []admissionv1.MatchCondition
	exempt := func(name, when string) {
		conditions = append(conditions, admissionv1.MatchCondition{Name: name, Expression: "!(" + when + ")"})
	}
	is := func(group, name string) string {
		return fmt.Sprintf("request.resource.group == %q && request.resource.resource == %q", group, name)
	}
	if in.reaches("coordination.k8s.io", "leases") {
		exempt("pedalion-exclude-node-leases",
			is("coordination.k8s.io", "leases")+` && request.namespace == "kube-node-lease"`)
	}
	if in.reaches("authentication.k8s.io", "tokenreviews") {
		// The webhook may review its caller's token, which would call the webhook.
		exempt("pedalion-exclude-own-token-reviews", is("authentication.k8s.io", "tokenreviews")+
			" && request.userInfo.username.startsWith("+strconv.Quote("system:serviceaccount:"+b.Namespace+":")+")")
	}
	if b.ExcludeBootstrapResources {
		exempt("kyverno-exclude-bootstrap-resources",
			is("", "nodes")+" || "+is("certificates.k8s.io", "certificatesigningrequests"))
	}
	return conditions
}
