package integration

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// contextPolicy denies the ConfigMap named probe, and shows the context entry `shown` between angle brackets.
const contextPolicy = `
apiVersion: kyverno.io/v1
kind: %s
metadata: {generateName: context-}
spec:
  background: false
  rules:
  - name: show
    match: {any: [{resources: {kinds: [ConfigMap], names: [probe], %s}}]}
    context: [{name: shown, %s}]
    validate:
      failureAction: Enforce
      message: "<{{ shown }}>"
      deny: {conditions: [{key: "{{ [shown] }}", operator: NotEquals, value: []}]}`

// contextProbe tells what a policy makes of a ConfigMap whose data.input is the argument.
type contextProbe func(ctx context.Context, input string) string

// contextShowing stores a Policy or a ClusterPolicy with one context entry, and waits until it is enforced.
func contextShowing(ctx context.Context, kind, namespace, entry string) contextProbe {
	GinkgoHelper()
	filter := "operations: [CREATE]"
	if kind == "ClusterPolicy" {
		filter += ", namespaces: [$NS]"
	}
	createPolicy(ctx, namespace, fmt.Sprintf(contextPolicy, kind, filter, entry))
	return contextProbeOf(ctx, namespace)
}

func contextProbeOf(ctx context.Context, namespace string) contextProbe {
	GinkgoHelper()
	probe := func(ctx context.Context, input string) string {
		err := admin.Create(ctx, contextConfigMap(namespace, "probe", input), client.DryRunAll)
		return strings.Join(strings.Fields(fmt.Sprint(err)), " ") // The message is folded.
	}
	Eventually(ctx, probe).WithArguments("").Should(ContainSubstring("was blocked"))
	return probe
}

func contextConfigMap(namespace, name, input string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Data:       map[string]string{"input": input},
	}
}

func contextPatch(ctx context.Context, object client.Object, patch string) {
	GinkgoHelper()
	Expect(admin.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
}

// contextService serves HTTPS on loopback, and returns the start of a service block that trusts it.
func contextService(handler http.HandlerFunc) string {
	server := httptest.NewTLSServer(handler)
	DeferCleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return fmt.Sprintf(`service: {caBundle: %q, url: "%s`, authority, server.URL)
}

var _ = Describe("Context", func() {
	const input = "{{ request.object.data.input }}"
	var own, other string
	BeforeEach(func(ctx context.Context) { own, other = newNamespace(ctx), newNamespace(ctx) })

	It("follows a ConfigMap as it is made, changed and deleted", func(ctx context.Context) {
		probe := contextShowing(ctx, "ClusterPolicy", own, `configMap: {name: limits, namespace: `+other+`}`)
		Expect(probe(ctx, "")).To(ContainSubstring("not found"))
		limits := create(ctx, contextConfigMap(other, "limits", "{{ first }}"))
		Expect(probe(ctx, "")).To(ContainSubstring(`"input":"{{ first }}"`))
		contextPatch(ctx, limits, `{"data": {"input": "second"}}`)
		Eventually(ctx, probe).WithArguments("").Should(ContainSubstring(`"input":"second"`))
		Expect(admin.Delete(ctx, limits)).To(Succeed())
		Eventually(ctx, probe).WithArguments("").Should(ContainSubstring("not found"))
	})

	It("calls the API server with the admission role's rights", func(ctx context.Context) {
		create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: other, Name: "db"},
			StringData: map[string]string{"password": "hunter2"},
		})
		probe := contextShowing(ctx, "ClusterPolicy", own,
			`apiCall: {urlPath: "/api/v1/namespaces/`+other+`/secrets/`+input+`", jmesPath: data}`)
		Eventually(ctx, probe).WithArguments("db").Should(ContainSubstring("/secrets/db: permission denied: unknown"))
		grant(ctx, "admission", "", "secrets")
		Eventually(ctx, probe).WithArguments("db").Should(ContainSubstring(`<{"password":"[redacted]"}>`))
		Expect(manager.Log()).NotTo(Or(ContainSubstring("hunter2"), ContainSubstring("aHVudGVyMg")))
	})

	It("knows the requester's roles", func(ctx context.Context) {
		bind := func(namespace, kind, role string) {
			create(ctx, &rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role},
				RoleRef:    rbacv1.RoleRef{Kind: kind, Name: role},
				Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:authenticated"}},
			})
		}
		bind(other, "ClusterRole", "bound-there")
		bind(other, "Role", "any-role")
		bind(own, "ClusterRole", "bound-here")
		probe := contextShowing(ctx, "ClusterPolicy", own, `variable: {jmesPath: "[request.roles, request.clusterRoles]"}`)
		Eventually(ctx, probe).WithArguments("").Should(And(
			ContainSubstring(other+":any-role"), ContainSubstring("bound-here"), ContainSubstring("system:basic-user"),
			Not(ContainSubstring("bound-there"))))
	})

	It("sends a service a token that the API server does not accept", func(ctx context.Context) {
		var token atomic.Value
		service := contextService(func(w http.ResponseWriter, r *http.Request) {
			token.Store(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
			switch r.URL.Path {
			case "/echo":
				_, _ = io.Copy(w, r.Body)
			case "/large":
				_, _ = io.WriteString(w, strings.Repeat(" ", 2_000_001))
			default:
				http.Error(w, "no such thing", http.StatusNotFound)
			}
		})
		probe := contextShowing(ctx, "ClusterPolicy", own,
			`apiCall: {method: POST, data: [{key: count, value: 3}], `+service+`/`+input+`"}}`)
		Expect(probe(ctx, "echo")).To(ContainSubstring(`<{"count":3}>`))
		Expect(probe(ctx, "large")).To(ContainSubstring("the limit is 2000000 bytes"))
		Expect(probe(ctx, "other")).To(ContainSubstring("HTTP 404 Not Found: no such thing"))

		userFor := func(audiences ...string) string {
			review := &authenticationv1.TokenReview{
				Spec: authenticationv1.TokenReviewSpec{Token: token.Load().(string), Audiences: audiences},
			}
			Expect(admin.Create(ctx, review)).To(Succeed())
			return review.Status.User.Username
		}
		Expect(userFor("kyverno-svc.kyverno.io")).To(HaveSuffix(":kyverno-admission-controller"))
		Expect(userFor()).To(BeEmpty())
	})

	It("reuses replies and lets a Policy call a service, if asked to", func(ctx SpecContext) {
		restartManager(ctx, "--api-call-cache-ttl=1h", "--allow-namespaced-service-calls")
		var calls atomic.Int64
		service := contextService(func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintf(w, `[%d, %d]`, calls.Add(1), len(r.Header.Get("Authorization")))
		})
		probe := contextShowing(ctx, "Policy", own, `apiCall: {`+service+`/`+input+`"}}`)
		for _, step := range [][2]string{{"a", "<[1,0]>"}, {"a", "<[1,0]>"}, {"b", "<[2,0]>"}} {
			Expect(probe(ctx, step[0])).To(ContainSubstring(step[1]))
		}
	})

	Describe("of a namespaced Policy", func() {
		BeforeEach(func(ctx context.Context) {
			create(ctx, contextConfigMap(own, "data", "mine"))
			create(ctx, contextConfigMap(other, "data", "theirs"))
		})

		It("reaches no path outside its namespace, even with a default", func(ctx context.Context) {
			probe := contextShowing(ctx, "Policy", own, `apiCall: {urlPath: "`+input+`", default: fallback}`)
			inside, outside := "/api/v1/namespaces/"+own, "/api/v1/namespaces/"+other+"/configmaps/data"
			Expect(probe(ctx, inside+"/configmaps/data")).To(ContainSubstring("mine"))
			Expect(probe(ctx, inside+"/configmaps/absent")).To(ContainSubstring("<fallback>"))
			for _, path := range []string{
				outside,
				outside + "?/api/v1/namespaces/" + own,
				inside + "/../" + other + "/configmaps/data",
				inside + "%2F%2E%2E%2F" + other + "/configmaps/data",
				"/api/v1/configmaps?fieldSelector=metadata.namespace=" + other,
				"/api/v1/namespaces",
			} {
				Expect(probe(ctx, path)).To(And(
					ContainSubstring("failed to fetch data for APICall"), Not(ContainSubstring("theirs"))), path)
			}
		})

		It("reads no other namespace's ConfigMap, although a ClusterPolicy keeps it watched", func(ctx context.Context) {
			watching := contextShowing(ctx, "ClusterPolicy", other, `configMap: {name: data, namespace: $NS}`)
			Expect(watching(ctx, "")).To(ContainSubstring("theirs"))
			probe := contextShowing(ctx, "Policy", own, `configMap: {name: data, namespace: "`+input+`"}`)
			Expect(probe(ctx, own)).To(ContainSubstring("mine"))
			Expect(probe(ctx, other)).To(ContainSubstring("may read no other"))
		})

		It("calls no service", func(ctx context.Context) {
			var calls atomic.Int64
			service := contextService(func(http.ResponseWriter, *http.Request) { calls.Add(1) })
			probe := contextShowing(ctx, "Policy", own, `apiCall: {default: fallback, `+service+`"}}`)
			Expect(probe(ctx, "")).To(ContainSubstring("namespaced policies may not call services"))
			Expect(calls.Load()).To(BeZero())
		})

		It("reads only those global entries that hold its own namespace", func(ctx context.Context) {
			for name, spec := range map[string]string{
				"own":      `kubernetesResource: {version: v1, resource: configmaps, namespace: $NS}`,
				"own-call": `apiCall: {urlPath: /api/v1/namespaces/$NS/configmaps}`,
				"all":      `kubernetesResource: {version: v1, resource: configmaps}`,
				"all-call": `apiCall: {urlPath: /api/v1/configmaps}`,
			} {
				globalEntry(ctx, own, name, spec)
			}
			probe := contextShowing(ctx, "Policy", own, `globalReference: {name: "$NS-`+input+`"}`)
			for _, suffix := range []string{"", "-call"} {
				Eventually(ctx, probe).WithArguments("own" + suffix).Should(ContainSubstring("mine"))
				Eventually(ctx, probe).WithArguments("all" + suffix).Should(ContainSubstring("holds data from outside"))
			}
		})

		It("lets CEL see parameters and rights in its own namespace alone", func(ctx context.Context) {
			rule := func(name, cel string) string {
				return `
  - name: ` + name + `
    match: {any: [{resources: {kinds: [ConfigMap], names: [probe]}}]}
    validate: {failureAction: Enforce, cel: {` + cel + `}}`
			}
			params := func(namespace string) string {
				return `paramKind: {apiVersion: v1, kind: ConfigMap},
      paramRef: {name: data, namespace: ` + namespace + `, parameterNotFoundAction: Deny},
      expressions: [{expression: "false", messageExpression: "params.data.input + ' in ' + namespaceObject.metadata.name"}]`
			}
			createPolicy(ctx, own, `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: cel}
spec:
  background: false
  rules:`+rule("inside", params(own))+rule("outside", params(other))+rule("rights", `expressions: [{message: not allowed,
      expression: "authorizer.group('').resource('pods').namespace(object.data.input).check('get').allowed()"}]`))
			probe := contextProbeOf(ctx, own)
			Expect(probe(ctx, own)).To(And(ContainSubstring("inside: mine in "+own), ContainSubstring("may read no other"),
				Not(ContainSubstring("rights:"))))
			Expect(probe(ctx, other)).To(ContainSubstring("rights: not allowed"))
		})
	})
})
