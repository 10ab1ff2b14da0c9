package faults

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	wgpolicy "github.com/pedalion/pedalion/api/wgpolicyk8s/v1alpha2"
)

// workload is what users do in one namespace, which is its text: they set things up, and later change them.
type workload string

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`

// copier keeps a copy of each trigger's data, and a clone of the ConfigMap source for each.
func (w workload) copier() *unstructured.Unstructured {
	return object(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: copier}
spec:
  rules:
  - name: copy
    match: &triggers {any: [resources: {kinds: [ConfigMap], namespaces: [%[1]s], names: [trigger-*]}]}
    generate:
      {synchronize: true, apiVersion: v1, kind: ConfigMap, namespace: %[1]s, name: "copy-{{ request.object.metadata.name }}",
       data: {data: {team: "{{ request.object.data.team }}"}}}
  - name: clone
    match: *triggers
    generate:
      {synchronize: true, apiVersion: v1, kind: ConfigMap, namespace: %[1]s, name: "clone-{{ request.object.metadata.name }}",
       clone: {namespace: %[1]s, name: source}}`, w)
}

// auditor reports on the objects of a kind, of which only those of the team "blue" pass.
func (w workload) auditor(kind string) *unstructured.Unstructured {
	return object(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: audit-%s}
spec:
  rules:
  - name: team
    match: {any: [resources: {kinds: [%s], namespaces: [%s], selector: {matchLabels: {team: "?*"}}}]}
    validate: {failureAction: Audit, pattern: {metadata: {labels: {team: blue}}}}`, strings.ToLower(kind), kind, w)
}

func (w workload) configMap(name, team string) *unstructured.Unstructured {
	return object(`{apiVersion: v1, kind: ConfigMap, data: {team: %[1]s},
		metadata: {namespace: %s, name: %s, labels: {team: %[1]s}}}`, team, w, name)
}

func (w workload) other(apiVersion, kind string) *unstructured.Unstructured {
	return object(`{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: other, labels: {team: red}}}`,
		apiVersion, kind, w)
}

func (w workload) source(team string) *unstructured.Unstructured {
	source := w.configMap("source", team)
	source.SetLabels(nil)
	return source
}

func (w workload) setUp(ctx context.Context) {
	apply(ctx, namespace(string(w)), w.source("first"), w.other("v1", "ServiceAccount"), w.other("v1", "LimitRange"),
		w.other("example.com/v1", "Widget"), w.auditor("ConfigMap"), w.auditor("ServiceAccount"), w.auditor("Widget"),
		w.copier())
	awaitReady(ctx, w.copier())
	for _, name := range []string{"kept", "edited", "deleted", "robbed"} {
		apply(ctx, w.configMap("trigger-"+name, "blue"))
	}
}

// change makes every sort of change that the manager must follow. It calls between after each.
func (w workload) change(ctx context.Context, between func()) {
	for _, step := range []func(){
		func() { apply(ctx, w.configMap("trigger-new", "green")) },
		func() { apply(ctx, w.configMap("trigger-edited", "red")) },
		func() { remove(ctx, w.configMap("trigger-deleted", "blue")) },
		func() { remove(ctx, w.configMap("copy-trigger-robbed", "blue")) },
		func() { apply(ctx, w.source("second")) },
		func() { apply(ctx, w.auditor("LimitRange")) },
		func() { remove(ctx, w.auditor("ServiceAccount")) },
	} {
		step()
		between()
	}
}

// tearDown removes the policies, and leaves the namespace: nothing matches it any more.
func (w workload) tearDown(ctx context.Context) {
	remove(ctx, w.copier())
	for _, kind := range []string{"ConfigMap", "ServiceAccount", "Widget", "LimitRange"} {
		remove(ctx, w.auditor(kind))
	}
	Eventually(ctx, w.state).Should(And(
		HaveField("Reports", BeEmpty()), HaveField("Webhooks", BeEmpty()), HaveField("Queued", BeEmpty()),
		HaveField("Generated", Not(ContainElement(HavePrefix("copy-"))))))
}

// state is all that the manager has made of a workload, as sorted lines.
type state struct {
	Generated, Reports, Webhooks, Queued []string
}

var (
	afterSetUp = state{
		Generated: []string{
			"clone-trigger-deleted first", "clone-trigger-edited first", "clone-trigger-kept first",
			"clone-trigger-robbed first",
			"copy-trigger-deleted blue", "copy-trigger-edited blue", "copy-trigger-kept blue", "copy-trigger-robbed blue",
		},
		Reports: []string{
			"other audit-serviceaccount fail", "other audit-widget fail",
			"trigger-deleted audit-configmap pass", "trigger-edited audit-configmap pass",
			"trigger-kept audit-configmap pass", "trigger-robbed audit-configmap pass",
		},
		Webhooks: []string{"configmaps", "serviceaccounts", "widgets"},
	}
	afterChange = state{
		Generated: []string{
			"clone-trigger-edited second", "clone-trigger-kept second", "clone-trigger-new second",
			"clone-trigger-robbed second",
			"copy-trigger-edited red", "copy-trigger-kept blue", "copy-trigger-new green", "copy-trigger-robbed blue",
		},
		Reports: []string{
			"other audit-limitrange fail", "other audit-widget fail",
			"trigger-edited audit-configmap fail", "trigger-kept audit-configmap pass",
			"trigger-new audit-configmap fail", "trigger-robbed audit-configmap pass",
		},
		Webhooks: []string{"configmaps", "limitranges", "widgets"},
	}
)

func (w workload) state(ctx context.Context) (s state, err error) {
	var (
		configMaps corev1.ConfigMapList
		reports    wgpolicy.PolicyReportList
		requests   kyvernov2.UpdateRequestList
		webhooks   admissionregistrationv1.ValidatingWebhookConfiguration
	)
	err = cmp.Or(
		plane.Client.List(ctx, &configMaps, client.InNamespace(w), client.HasLabels{"generate.kyverno.io/policy-name"}),
		plane.Client.List(ctx, &reports, client.InNamespace(w)),
		plane.Client.List(ctx, &requests),
		plane.Client.Get(ctx, client.ObjectKey{Name: resourceWebhooks}, &webhooks))
	for _, generated := range configMaps.Items {
		s.Generated = append(s.Generated, generated.Name+" "+generated.Data["team"])
	}
	for _, report := range reports.Items {
		for _, result := range report.Results {
			// A generate rule's result tells of one past run, which a restart does not repeat.
			if strings.HasPrefix(result.Policy, "audit-") {
				s.Reports = append(s.Reports, fmt.Sprint(report.Scope.Name, " ", result.Policy, " ", result.Result))
			}
		}
	}
	for _, request := range requests.Items {
		s.Queued = append(s.Queued, fmt.Sprint(request.Name, " ", request.Status))
	}
	for _, webhook := range webhooks.Webhooks {
		for _, rule := range webhook.Rules {
			s.Webhooks = append(s.Webhooks, rule.Resources...)
		}
	}
	for _, lines := range [][]string{s.Generated, s.Reports, s.Webhooks} {
		slices.Sort(lines)
	}
	return s, err
}

const resourceWebhooks = "kyverno-resource-validating-webhook-cfg"

// webhookConfigurations returns every webhook in full, by the name of its configuration.
func webhookConfigurations(ctx context.Context) (map[string]any, error) {
	var (
		validating admissionregistrationv1.ValidatingWebhookConfigurationList
		mutating   admissionregistrationv1.MutatingWebhookConfigurationList
		all        = map[string]any{}
	)
	err := cmp.Or(plane.Client.List(ctx, &validating), plane.Client.List(ctx, &mutating))
	for _, configuration := range validating.Items {
		all[configuration.Name] = configuration.Webhooks
	}
	for _, configuration := range mutating.Items {
		all[configuration.Name] = configuration.Webhooks
	}
	return all, err
}
