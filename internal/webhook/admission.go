package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/memory"
	"github.com/pedalion/pedalion/internal/engine/patch"
	"github.com/pedalion/pedalion/internal/engine/wording"
	"github.com/pedalion/pedalion/internal/policyset"
)

const (
	// auditTimeout is the time for the Audit rules that run after the reply.
	auditTimeout = 30 * time.Second
	// maxPatch is the memory of what mutations may add. The API server stores no object of a tenth of that.
	maxPatch = 32 << 20
)

// updateRequests are never judged, or the queue would wait for itself.
var updateRequests = schema.GroupKind{Group: "kyverno.io", Kind: "UpdateRequest"}

const namespaceController = "system:serviceaccount:kube-system:namespace-controller"

// admission is one request on its way to a verdict.
type admission struct {
	*Handler
	route    policyset.Route
	mutating bool
	snapshot *policyset.Snapshot
	request  *engine.Request
	loan     *document.Loan
	account  *memory.Account
	// auditing is set once a late audit has taken over the account.
	auditing bool

	plan       *policyset.Plan
	evaluation *engine.Evaluation
	results    []engine.Result

	denial        string
	warnsOnDenial bool
	warnings      []string
	patch         []patch.Operation
}

func (a *admission) decide(ctx context.Context) error {
	request := a.request
	a.plan = a.snapshot.Plan(a.route, request)
	if exempt, err := a.exempt(ctx); exempt || err != nil {
		return err
	}
	if a.ProtectManaged && a.touchesManaged() {
		a.denial = "A kyverno managed resource can only be modified by kyverno"
		return nil
	}
	if a.plan.Tenant {
		endTurn, err := a.takeTenantsTurn(ctx, request.Namespace, a.plan.Waits || len(a.plan.Triggers) > 0)
		if err != nil {
			return err
		}
		defer endTurn()
	}
	a.evaluation = a.Engine.Begin(ctx, request, a.snapshot.Exceptions())
	if a.endsWithReply() {
		a.evaluation.Borrow(a.loan)
	}
	a.plan = a.plan.Tested(a.evaluation)
	if a.mutating {
		return a.mutate()
	}
	a.validate(ctx)
	return nil
}

// takeTenantsTurn waits for the tenant's share of the cores, and then for the memory that all tenants share.
func (a *admission) takeTenantsTurn(ctx context.Context, tenant string, waits bool) (endTurn func(), err error) {
	work := a.account.Defer()
	if endTurn, err = a.tenants.takeTurn(ctx, tenant, a.account.Held(), waits); err != nil {
		return nil, err
	}
	if err := a.account.AwaitTurn(ctx, work); err != nil {
		endTurn()
		return nil, err
	}
	return endTurn, nil
}

// exempt reports whether the settings let the request through unjudged. On the way it looks up the requester's roles.
func (a *admission) exempt(ctx context.Context) (bool, error) {
	request, settings := a.request, a.Settings.Current()
	name := document.String(request.Fields, "name")
	if request.Kind.GroupKind() == updateRequests ||
		settings.Filters.Cover(request.Kind, request.Subresource, request.Namespace, name) {
		return true, nil
	}
	if a.plan.Roles || settings.Requesters.NeedRoles() {
		roles, clusterRoles, err := a.Roles.Roles(ctx, request.User.Name, request.User.Groups, request.Namespace)
		if err != nil {
			return false, fmt.Errorf("finding the requester's roles: %w", err)
		}
		request.SetRoles(roles, clusterRoles)
	}
	return settings.Requesters.Cover(request.User), nil
}

// touchesManaged reports whether somebody else changes an object that the manager generated.
func (a *admission) touchesManaged() bool {
	request := a.request
	managed := func(object map[string]any) bool {
		return document.Labels(object)["app.kubernetes.io/managed-by"] == "kyverno"
	}
	switch {
	case !managed(request.Object) && !managed(request.OldObject):
		return false
	case request.Operation == engine.Delete && request.User.Name == namespaceController:
		return false
	default:
		return !strings.HasPrefix(request.User.Name, "system:serviceaccount:"+a.Namespace+":")
	}
}

func (a *admission) mutate() error {
	if a.request.Object == nil {
		return nil
	}
	if a.run(engine.Mutating, a.plan.Mutate); a.allowed() {
		a.run(engine.Verifying, a.plan.VerifyImages)
	}
	if a.warn(); !a.allowed() {
		return nil
	}
	a.patch = patch.Diff(a.request.Object, a.evaluation.Object())
	// Values that share their memory here would each be written out.
	size := 0
	for _, operation := range a.patch {
		if size += len(operation.Path) + jmespath.Size(operation.Value, maxPatch-size); size > maxPatch {
			return fmt.Errorf("the mutations add more than the limit of %d MiB to the object", maxPatch>>20)
		}
	}
	return nil
}

func (a *admission) validate(ctx context.Context) {
	if a.run(engine.Enforcing, a.plan.Enforce); a.allowed() || a.warnsOnDenial {
		a.run(engine.Auditing, a.plan.Audit)
	}
	if a.warn(); !a.allowed() {
		return
	}
	if !a.request.DryRun {
		warnings, denial := a.Queue.Enqueue(ctx, a.snapshot, a.request, a.plan.Triggers)
		if a.warnings = append(a.warnings, warnings...); denial != nil {
			a.denial = denial.Error()
		}
	}
}

// run adds the results of a phase, and words the denial if one of them denies.
func (a *admission) run(phase engine.Phase, rules []*engine.Rule) {
	results := a.evaluation.RunInto(a.results[len(a.results):], phase, rules)
	for i := range results {
		if results[i].Denies() {
			words := wording.Of(results[i].Rule.Program)
			a.denial, a.warnsOnDenial = words.Denial(a.evaluation, phase, results), words.WarnsOnDenial()
			a.warnings = append(a.warnings, wording.FailingContainers(a.evaluation, results)...)
			break
		}
	}
	a.results = append(a.results, results...)
}

// warn words what the requester should know of the results.
func (a *admission) warn() {
	if !a.allowed() && !a.warnsOnDenial {
		return
	}
	for i := range a.results {
		result := &a.results[i]
		// Most results are passes, which have nothing to say.
		if result.Status == engine.Pass && result.Detail == nil && !result.Actions.Has(engine.Warn) {
			continue
		}
		if warning := wording.Of(result.Rule.Program).Warning(result); warning != "" {
			// The API server drops a warning that has a control character.
			a.warnings = append(a.warnings, strings.Join(strings.FieldsFunc(warning, unicode.IsControl), " "))
		}
	}
}

// endsWithReply is false if a lookup or a late audit may still be reading the request after it has been answered.
func (a *admission) endsWithReply() bool { return !a.plan.Waits && len(a.plan.AuditLater) == 0 }

func (a *admission) allowed() bool { return a.denial == "" }

// finish runs the Audit rules that the requester need not wait for, and tells the observer.
func (a *admission) finish(ctx context.Context) {
	if a.mutating || !a.allowed() || a.evaluation == nil || len(a.plan.AuditLater) == 0 {
		a.observe()
		return
	}
	// Audits may fill only part of the memory, so that a slow service behind one never gets a request refused.
	// The first to be dropped are those that a scan makes up for.
	rules, used := a.plan.AuditLater, a.Memory.Used()
	if used > memory.Limit/5 {
		rules = a.unscanned(rules)
	}
	if len(rules) == 0 || used > memory.Limit/2 {
		a.dropAudits(ctx)
		a.observe()
		return
	}
	if len(rules) < len(a.plan.AuditLater) {
		a.Metrics.Dropped("audit")
	}
	a.auditing = true
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), auditTimeout)
	ctx = a.account.Bind(ctx, cancel)
	go func() {
		defer a.account.Close()
		defer cancel()
		judged := a.results
		if cmp.Or(a.auditLate(ctx, rules), a.account.Err()) != nil {
			a.results = judged
			a.dropAudits(ctx)
		}
		a.observe()
	}()
}

// auditLate runs the Audit rules after the reply. A tenant's take turns, apart from the requests that wait.
func (a *admission) auditLate(ctx context.Context, rules []*engine.Rule) error {
	if slices.ContainsFunc(rules, func(rule *engine.Rule) bool { return rule.Program.Namespace != "" }) {
		endTurn, err := a.takeTenantsTurn(ctx, auditsOf(a.request.Namespace), a.plan.Waits)
		if err != nil {
			return err
		}
		defer endTurn()
	} else if err := a.account.AwaitTurn(ctx, a.account.Defer()); err != nil {
		return err
	}
	a.evaluation.Continue(ctx)
	a.run(engine.Auditing, rules)
	return nil
}

// unscanned returns the rules that no scan will run on the request's object.
func (a *admission) unscanned(rules []*engine.Rule) []*engine.Rule {
	resource := a.evaluation.Subject().Resource()
	return slices.DeleteFunc(slices.Clone(rules), func(rule *engine.Rule) bool {
		return a.Scans(rule) && rule.Match.Covers(resource, engine.Create)
	})
}

var errAuditDropped = errors.New("the manager was overloaded")

// dropAudits gives an error for each rule that no scan makes up for, so that its report keeps no older verdict.
func (a *admission) dropAudits(ctx context.Context) {
	a.Metrics.Dropped("audit")
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	cancel(errAuditDropped)
	a.evaluation.Continue(ctx)
	a.run(engine.Auditing, a.unscanned(a.plan.AuditLater))
}

func (a *admission) observe() { a.Observer.Admitted(a.request, a.results, a.denial) }

// admissions are used again for the sake of their results, which are a tenth of what a request allocates.
var admissions = sync.Pool{New: func() any { return new(admission) }}

func (a *admission) close() {
	if a.auditing {
		return
	}
	a.account.Close()
	clear(a.results)
	*a = admission{results: a.results[:0]}
	admissions.Put(a)
}
