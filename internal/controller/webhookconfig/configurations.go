package webhookconfig

import (
	"maps"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/schedule"
	"github.com/pedalion/pedalion/internal/settings"
)

const (
	managedByLabel = "webhook.kyverno.io/managed-by"
	// staticAnnotation marks a configuration whose shared webhooks an administrator may edit.
	staticAnnotation = "webhook.kyverno.io/static"

	admissionService = "kyverno-svc"
	cleanupService   = "kyverno-cleanup-controller"

	// policyConfiguration is written last, so that its presence vouches for the others.
	policyConfiguration = "kyverno-policy-validating-webhook-cfg"
)

// configuration is a webhook configuration of either kind, as it should be.
type configuration struct {
	metav1.ObjectMeta
	phase    phase
	webhooks []admissionv1.ValidatingWebhook
	hooks    []*hook // what each resource webhook was made from
}

// builder computes the configurations. It does no I/O.
type builder struct {
	Options
	shared   *settings.Settings
	caBundle []byte
}

func (b *builder) configurations(policies []*Policy) []configuration {
	cleanup := b.ownKinds("kyverno-cleanup-controller.kyverno.svc", cleanupService, "/validate",
		"cleanuppolicies", "clustercleanuppolicies")
	exceptions := b.ownKinds("kyverno-svc.kyverno.svc", admissionService, "/exceptionvalidate", "policyexceptions")
	entries := b.ownKinds("kyverno-svc.kyverno.svc", admissionService, "/globalcontextvalidate", "globalcontextentries")
	policy := b.ownKinds("validate-policy.kyverno.svc", admissionService, "/policyvalidate", "clusterpolicies", "policies")
	policy.MatchConditions = nil

	return []configuration{
		b.resources("kyverno-resource-mutating-webhook-cfg", mutating, policies),
		b.resources("kyverno-resource-validating-webhook-cfg", validating, policies),
		b.configuration("kyverno-cleanup-validating-webhook-cfg", validating, cleanup),
		b.configuration("kyverno-exception-validating-webhook-cfg", validating, exceptions),
		b.configuration("kyverno-global-context-validating-webhook-cfg", validating, entries),
		b.configuration("kyverno-ttl-validating-webhook-cfg", validating, b.timeToLive()),
		// Tools look for these two, and Kyverno's must not outlive it. Their webhooks changed nothing.
		b.configuration("kyverno-policy-mutating-webhook-cfg", mutating),
		b.configuration("kyverno-verify-mutating-webhook-cfg", mutating),
		b.configuration(policyConfiguration, validating, policy),
	}
}

func (b *builder) configuration(name string, p phase, webhooks ...admissionv1.ValidatingWebhook) configuration {
	c := configuration{phase: p, webhooks: webhooks}
	c.Name, c.Labels, c.Annotations = name, map[string]string{}, map[string]string{}
	maps.Copy(c.Labels, b.shared.WebhookLabels)
	maps.Copy(c.Annotations, b.shared.WebhookAnnotations)
	c.Labels[managedByLabel] = "kyverno"
	return c
}

func (b *builder) resources(name string, p phase, policies []*Policy) configuration {
	c := b.configuration(name, p)
	c.hooks = b.hooks(p, policies)
	for _, h := range c.hooks {
		c.webhooks = append(c.webhooks, b.resourceWebhook(h))
	}
	if b.Static {
		c.Annotations[staticAnnotation] = "true"
	}
	return c
}

// ownKinds returns a webhook that checks kinds of our own. It leaves DELETE alone, so they can go while we are down.
func (b *builder) ownKinds(name, service, path string, resources ...string) admissionv1.ValidatingWebhook {
	in := intercepts{}
	for _, r := range resources {
		in[resource{kyvernov1.GroupVersion.Group, "*", r, admissionv1.AllScopes}] = onWrite
	}
	w := b.webhook(name, service, path, admissionv1.Fail, in.rules()...)
	w.MatchConditions = b.shared.MatchConditions
	return w
}

func (b *builder) timeToLive() admissionv1.ValidatingWebhook {
	everything := intercepts{{"*", "*", "*", admissionv1.AllScopes}: onWrite}
	w := b.webhook("kyverno-cleanup-controller.kyverno.svc", cleanupService, "/verifyttl", admissionv1.Ignore,
		everything.rules()...)
	w.MatchConditions = b.shared.MatchConditions
	w.ObjectSelector.MatchExpressions = requirements{{Key: schedule.TTLLabel, Operator: metav1.LabelSelectorOpExists}}
	return w
}

// webhook returns a webhook with every field that the API server would default, so that it equals what is stored.
func (b *builder) webhook(
	name, service, path string, failurePolicy admissionv1.FailurePolicyType, rules ...admissionv1.RuleWithOperations,
) admissionv1.ValidatingWebhook {
	address := admissionv1.WebhookClientConfig{CABundle: b.caBundle}
	if b.URL != "" {
		address.URL = new(strings.TrimSuffix(b.URL, "/") + path)
	} else {
		address.Service = &admissionv1.ServiceReference{
			Namespace: b.Namespace, Name: service, Path: &path, Port: new(int32(443)),
		}
	}
	return admissionv1.ValidatingWebhook{
		Name:                    name,
		ClientConfig:            address,
		Rules:                   rules,
		FailurePolicy:           &failurePolicy,
		MatchPolicy:             new(admissionv1.Equivalent),
		NamespaceSelector:       &metav1.LabelSelector{},
		ObjectSelector:          &metav1.LabelSelector{},
		SideEffects:             new(admissionv1.SideEffectClassNone),
		TimeoutSeconds:          new(b.TimeoutSeconds),
		AdmissionReviewVersions: []string{"v1"},
	}
}
