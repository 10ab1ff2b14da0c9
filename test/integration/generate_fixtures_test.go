package integration

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/test/cluster"
)

// triggerPolicy returns a Policy with a rule for each body. The rules, r0 and so on, match the ConfigMaps that are
// labelled with the policy's name. It fails open, so that specs can change things while the manager is down.
func triggerPolicy(name string, bodies ...string) string {
	rules := make([]string, len(bodies))
	for i, body := range bodies {
		rules[i] = fmt.Sprintf(
			"{name: r%d, match: {any: [{resources: {kinds: [ConfigMap], selector: {matchLabels: {for: %s}}}}]}, %s}",
			i, name, strings.ReplaceAll(body, "\t", " "))
	}
	return fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: %s},
 spec: {webhookConfiguration: {failurePolicy: Ignore}, rules: [%s]}}`, name, strings.Join(rules, ","))
}

// generateCopy is the body of a rule that generates the ConfigMap TRIGGER-suffix, with more fields of generate.
func generateCopy(suffix, fields string) string {
	return fmt.Sprintf(`generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS,
		name: "{{ request.object.metadata.name }}-%s", %s}`, suffix, fields)
}

// triggerOf returns a ConfigMap that the rules of a triggerPolicy match.
func triggerOf(namespace, policy, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"for": policy}},
		Data:       map[string]string{"colour": "red"},
	}
}

// createHooked stores a policy, and waits until the API server sends it ConfigMaps, which may be after it is Ready.
func createHooked(ctx context.Context, namespace, text string) *unstructured.Unstructured {
	GinkgoHelper()
	policy := createPolicy(ctx, namespace, text)
	awaitHook(ctx, triggerOf(namespace, "nothing", "probe"), "Ignore")
	return policy
}

// awaitHook waits until requests for objects like probe reach the validating webhook with that failure policy.
// The webhook must already be registered for them.
func awaitHook(ctx context.Context, probe client.Object, failurePolicy string) {
	GinkgoHelper()
	gate := createPolicy(ctx, probe.GetNamespace(), fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: Policy,
 metadata: {generateName: probe-}, spec: {webhookConfiguration: {failurePolicy: %s}, rules: [{name: deny,
 match: {any: [{resources: {kinds: [ConfigMap, Pod, Secret], names: [probe], operations: [CREATE]}}]},
 validate: {failureAction: Enforce, message: hooked, deny: {}}}]}}`, failurePolicy))
	Eventually(ctx, func() error {
		return admin.Create(ctx, probe.DeepCopyObject().(client.Object), client.DryRunAll)
	}).Should(MatchError(ContainSubstring(gate.GetName())))
}

// storedConfigMap is for polling a ConfigMap.
func storedConfigMap(ctx context.Context, namespace, name string) func() (*corev1.ConfigMap, error) {
	return func() (*corev1.ConfigMap, error) {
		object := &corev1.ConfigMap{}
		return object, admin.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
	}
}

// storedNames is for polling the names of a namespace's ConfigMaps that have a label.
func storedNames(ctx context.Context, namespace, label string) func() ([]string, error) {
	return func() (names []string, err error) {
		var list corev1.ConfigMapList
		err = admin.List(ctx, &list, client.InNamespace(namespace), client.HasLabels{label})
		for i := range list.Items {
			names = append(names, list.Items[i].Name)
		}
		return names, err
	}
}

func generatedNames(ctx context.Context, namespace string) func() ([]string, error) {
	return storedNames(ctx, namespace, "generate.kyverno.io/policy-name")
}

// queuedFor is for polling the UpdateRequests of a namespace's Policies.
func queuedFor(ctx context.Context, namespace string) func() ([]kyvernov2.UpdateRequest, error) {
	return func() (queued []kyvernov2.UpdateRequest, err error) {
		var list kyvernov2.UpdateRequestList
		err = admin.List(ctx, &list, client.InNamespace(cluster.Namespace))
		for i := range list.Items {
			if strings.HasPrefix(list.Items[i].Spec.Policy, namespace+"/") {
				queued = append(queued, list.Items[i])
			}
		}
		return queued, err
	}
}

// policyErrors is for polling the notes of a namespace's PolicyError events.
func policyErrors(ctx context.Context, namespace string) func() ([]string, error) {
	return func() (notes []string, err error) {
		var list eventsv1.EventList
		err = admin.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{"reason": "PolicyError"})
		for i := range list.Items {
			notes = append(notes, list.Items[i].Note)
		}
		return notes, err
	}
}

// amend applies a JSON merge patch.
func amend(ctx context.Context, object client.Object, patch string) {
	GinkgoHelper()
	Expect(admin.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
}

// respecify replaces a policy's spec, and waits until it is Ready.
func respecify(ctx context.Context, policy *unstructured.Unstructured, text string) {
	GinkgoHelper()
	before := policy.DeepCopy()
	policy.Object["spec"] = manifest(policy.GetNamespace(), text).Object["spec"]
	Expect(admin.Patch(ctx, policy, client.MergeFrom(before))).To(Succeed())
	awaitReady(ctx, policy)
}

func haveData(key, value string) OmegaMatcher { return HaveField("Data", HaveKeyWithValue(key, value)) }
