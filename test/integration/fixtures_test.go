package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pedalion/pedalion/test/cluster"
)

// newNamespace makes a namespace that is deleted after the spec, and returns its name.
func newNamespace(ctx context.Context) string {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "spec-"}}
	create(ctx, namespace)
	return namespace.Name
}

// manifest reads one YAML object, in which $NS stands for the namespace.
func manifest(namespace, text string) *unstructured.Unstructured {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(strings.ReplaceAll(text, "$NS", namespace)), object)).To(Succeed())
	namespaced, err := admin.IsObjectNamespaced(object)
	if err == nil && namespaced && object.GetNamespace() == "" {
		object.SetNamespace(namespace)
	}
	return object
}

// create stores an object that is deleted after the spec.
func create[T client.Object](ctx context.Context, object T) T {
	GinkgoHelper()
	Expect(admin.Create(ctx, object)).To(Succeed())
	DeferCleanup(func(ctx SpecContext) {
		Eventually(ctx, func() error { return client.IgnoreNotFound(admin.Delete(ctx, object)) }).Should(Succeed())
	})
	return object
}

// createPolicy stores a Policy or ClusterPolicy, and waits until it is Ready.
func createPolicy(ctx context.Context, namespace, text string) *unstructured.Unstructured {
	GinkgoHelper()
	policy := create(ctx, manifest(namespace, text))
	awaitReady(ctx, policy)
	return policy
}

// awaitReady waits until an object's Ready condition is true of its current generation, and refreshes the object.
func awaitReady(ctx context.Context, object *unstructured.Unstructured) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		g.Expect(admin.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
		conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
		g.Expect(conditions).To(ContainElement(And(
			HaveKeyWithValue("type", "Ready"),
			HaveKeyWithValue("status", "True"),
			HaveKeyWithValue("observedGeneration", object.GetGeneration()))))
	}).Should(Succeed())
}

// grant lets a role (admission, background, reports or cleanup) do anything with a resource until the spec ends,
// the way a user would: through an aggregated ClusterRole.
func grant(ctx context.Context, role, group, resource string) {
	GinkgoHelper()
	create(ctx, &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "spec-",
			Labels:       map[string]string{"rbac.kyverno.io/aggregate-to-" + role + "-controller": "true"},
		},
		Rules: []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{resource}, Verbs: []string{"*"}}},
	})
	access := authorizationv1.ResourceAttributes{Verb: "*", Group: group, Resource: resource}
	Eventually(ctx, func() bool { return allowed(ctx, "kyverno-"+role+"-controller", access) }).Should(BeTrue())
}

// allowed asks the API server what one of the shipped ServiceAccounts may do.
func allowed(ctx context.Context, account string, access authorizationv1.ResourceAttributes) bool {
	GinkgoHelper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + cluster.Namespace + ":" + account,
		ResourceAttributes: &access,
	}}
	Expect(admin.Create(ctx, review)).To(Succeed())
	return review.Status.Allowed
}
