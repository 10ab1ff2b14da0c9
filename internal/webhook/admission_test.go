package webhook

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pedalion/pedalion/internal/engine"
)

const (
	needTeam   = `message: "label 'team' is required", pattern: {metadata: {labels: {team: "?*"}}}`
	enforce    = `validate: {failureAction: Enforce, ` + needTeam + `}`
	audit      = `validate: {` + needTeam + `}`
	addTeam    = `mutate: {patchStrategicMerge: {metadata: {labels: {+(team): a}}}}`
	askOutside = `context: [{name: x, apiCall: {urlPath: /x}}], `
	denyIfX    = `deny: {conditions: [{key: "{{ x }}", operator: Equals, value: true}]}`
)

var _ = Describe("admission", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	It("denies in Kyverno's words, listing every failed rule and running no other", func() {
		f.policy("", "second", `validate: {failureAction: Enforce, message: never, deny: {}}`, "")
		f.policy("", "check-team", enforce, "")
		f.policy("", "audited", audit, "")
		reply := f.ask("/validate/fail", "")
		Expect(reply.Allowed).To(BeFalse())
		Expect(reply.Result.Message).To(Equal("\n\nresource Pod/shop/web was blocked due to the following policies \n" + `
check-team:
  check-team: 'validation error: label ''team'' is required. rule check-team failed
    at path /metadata/labels/'
second:
  second: never
`))
		Expect(f.observed).To(Receive(HaveLen(2)))
		Expect(f.queued).NotTo(Receive())
	})

	DescribeTable("a rule that fails without denying",
		func(rule, spec string, status engine.Status, warnings int) {
			f.policy("", "p", rule, spec)
			reply := f.ask("/validate/fail", "")
			Expect(reply.Allowed).To(BeTrue())
			Expect(reply.Warnings).To(HaveLen(warnings))
			Expect(f.observed).To(Receive(ConsistOf(HaveField("Status", status))))
		},
		Entry("Audit", audit, "", engine.Fail, 0),
		Entry("Audit with emitWarning", audit, "emitWarning: true", engine.Fail, 1),
		Entry("Skip", audit, "validationFailureAction: Skip", engine.Skip, 0),
		Entry("Enforce, overridden here", enforce, "validationFailureActionOverrides: [{action: Audit, namespaces: [sh*]}]", engine.Fail, 0),
		Entry("a broken Audit rule", `validate: {pattern: {a: "{{ ( }}"}}`, "", engine.Error, 0),
	)

	DescribeTable("requests that are let through unjudged",
		func(over string) {
			f.policy("", "p", enforce, "")
			Expect(f.ask("/validate/fail", over).Allowed).To(BeTrue())
			Expect(f.observed).To(Receive(BeEmpty()))
		},
		Entry("in a filtered namespace", "namespace: kube-public"),
		Entry("by an excluded group", "userInfo: {groups: [system:nodes]}"),
	)

	It("lets the failure policy decide on a rule that panics", func() {
		f.Engine.APIs = service(func(context.Context) ([]byte, error) { panic("boom") })
		f.policy("", "strict", askOutside+`validate: {failureAction: Enforce, `+denyIfX+`}`, "")
		f.policy("", "lenient", askOutside+`validate: {failureAction: Enforce, `+denyIfX+`}`, "failurePolicy: Ignore")
		Expect(f.ask("/validate/fail", "").Result.Message).To(ContainSubstring("strict: 'internal error: boom'"))
		Expect(f.ask("/validate/ignore", "")).To(And(
			HaveField("Allowed", true), HaveField("Warnings", ConsistOf("policy lenient.lenient: internal error: boom"))))
	})

	It("stops at the API server's deadline", func() {
		f.Engine.APIs = service(func(ctx context.Context) ([]byte, error) {
			select {
			case <-ctx.Done():
			case <-time.After(5 * time.Second):
			}
			return nil, ctx.Err()
		})
		f.policy("", "slow", askOutside+`validate: {failureAction: Enforce, `+denyIfX+`}`, "")
		Expect(f.ask("/validate/fail?timeout=20ms", "").Result.Message).To(ContainSubstring("deadline"))
	})

	It("lets no default stand in for a call that our own deadline has ended", func() {
		f.Engine.APIs = service(func(ctx context.Context) ([]byte, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
		f.policy("", "slow", `context: [{name: x, apiCall: {urlPath: /x, default: false}}], validate: {failureAction: Enforce, `+denyIfX+`}`, "")
		Expect(f.ask("/validate/fail?timeout=200ms", "").Result).To(HaveField("Message", ContainSubstring("deadline")))
	})

	It("keeps the audit annotations of each policy apart, within Kubernetes' limits", func() {
		annotate := func(value string) string {
			return `validate: {cel: {auditAnnotations: [{key: owner, valueExpression: "` + value + `"}]}}`
		}
		long := strings.Repeat("p", 70)
		f.policy("", "first", annotate("'a'"), "")
		f.policy("shop", "first", annotate("'b'"), "")
		f.policy("", long+"1", annotate("string(object.spec.text)"), "")
		f.policy("", long+"2", annotate("'c'"), "")
		annotations := f.ask("/validate/fail", "object: {spec: {text: "+strings.Repeat("x", 20_000)+"}}").AuditAnnotations
		Expect(annotations).To(And(HaveKeyWithValue("first_owner", "a"), HaveKeyWithValue("shop__first_owner", "b"),
			ConsistOf("a", "b", "c", HaveLen(10<<10))))
		for key := range annotations {
			Expect(validation.IsQualifiedName("validate.kyverno.svc-fail/" + key)).To(BeEmpty())
		}
	})

	It("replies before an Audit rule's lookup ends", func() {
		answer := make(chan []byte)
		f.Engine.APIs = service(func(context.Context) ([]byte, error) { return <-answer, nil })
		f.policy("", "p", askOutside+`validate: {`+denyIfX+`}`, "")
		Expect(f.ask("/validate/fail", "").Allowed).To(BeTrue())
		answer <- []byte("true")
		Eventually(f.observed, "30s").Should(Receive(ConsistOf(HaveField("Status", engine.Fail))))
	})

	It("replies to a mutation with its patch", func() {
		f.policy("", "p", addTeam, "emitWarning: true")
		reply := f.ask("/mutate/fail", "")
		Expect(reply.Patch).To(MatchJSON(`[{"op":"add","path":"/metadata/labels","value":{"team":"a"}}]`))
		Expect(reply.Warnings).To(ConsistOf("policy p.p: mutated Pod/web in namespace shop"))
		Expect(f.ask("/mutate/fail", "object: {metadata: {labels: {team: b}}}").Patch).To(BeEmpty())
	})

	It("leaves nothing of one request's mutation in a policy or in another request", func() {
		f.policy("", "a", `mutate: {patchStrategicMerge: {spec: {containers: [{name: proxy, image: proxy}]}}}`, "")
		f.policy("", "b", `mutate: {foreach: [{list: request.object.spec.containers, patchStrategicMerge: {spec: `+
			`{containers: [{name: "{{ element.name }}", env: [{name: "{{ request.name }}"}]}]}}}]}`, "")
		var clients sync.WaitGroup
		for client := range 4 {
			clients.Go(func() {
				defer GinkgoRecover()
				for i := range 50 {
					name := fmt.Sprintf("web-%d-%d", client, i)
					Expect(f.ask("/mutate/fail", "name: "+name).Patch).To(MatchJSON(`[{"op": "add", "path": "/spec/containers",
						"value": [{"name": "proxy", "image": "proxy", "env": [{"name": "` + name + `"}]}]}]`))
				}
			})
		}
		clients.Wait()
	})

	It("denies a mutation that fails", func() {
		f.policy("", "p", `mutate: {patchStrategicMerge: {metadata: {name: "{{ request.nothing }}"}}}`, "")
		Expect(f.ask("/mutate/fail", "").Result.Message).To(
			HavePrefix("mutation policy p error: failed to apply policy p rules [p: variable substitution failed: "))
	})

	It("judges ephemeral containers by the parent's kind, and knows the requester's roles", func() {
		f.policy("", "p", `validate: {failureAction: Enforce, message: "{{ request.clusterRoles[0] }}", deny: {}}`, "")
		reply := f.ask("/validate/fail", "{operation: UPDATE, subResource: ephemeralcontainers}")
		Expect(reply.Result.Message).To(HaveSuffix("p: deployer-role\n"))
	})

	It("queues background work, except on a dry run", func() {
		f.policy("", "p", `generate: {apiVersion: v1, kind: ConfigMap, name: a, namespace: b, data: {}}`, "")
		f.ask("/validate/fail", "dryRun: true")
		Expect(f.queued).NotTo(Receive())
		f.ask("/validate/fail", "")
		Expect(f.queued).To(Receive(HaveLen(1)))
	})

	It("protects generated objects if asked to", func() {
		const managed = "object: {metadata: {labels: {app.kubernetes.io/managed-by: kyverno}}}"
		Expect(f.ask("/validate/fail", managed).Allowed).To(BeTrue())
		f.ProtectManaged = true
		Expect(f.ask("/validate/fail", managed).Allowed).To(BeFalse())
		Expect(f.ask("/validate/fail", managed+"\nuserInfo: {username: 'system:serviceaccount:kyverno:a'}").Allowed).To(BeTrue())
	})
})
