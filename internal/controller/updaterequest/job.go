package updaterequest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/lookup"
	"github.com/pedalion/pedalion/internal/policyset"
	"github.com/pedalion/pedalion/internal/telemetry/events"
)

// job is one attempt at one request.
type job struct {
	*Reconciler
	request  *kyvernov2.UpdateRequest
	policy   types.NamespacedName
	snapshot *policyset.Snapshot
	// program is nil if the policy is gone.
	program *engine.Program
	// livePolicy is set once the API server has confirmed the program.
	livePolicy *metav1.PartialObjectMetadata
	// client acts as the background account, within the policy's reach.
	client  *lookup.Client
	catalog *lookup.Catalog
	// kept is what is known of the admission request, and nil if none caused the work.
	kept map[string]any
	// names holds the names of objects by UID, for each kind and namespace that had to be searched.
	names map[ref]map[string]string
}

func (r *Reconciler) newJob(request *kyvernov2.UpdateRequest) *job {
	policy := policyName(request.Spec.Policy)
	return &job{
		Reconciler: r, request: request, policy: policy, snapshot: r.Policies.Snapshot(),
		client: r.Cluster.As(lookup.Background).For(policy.Namespace), catalog: r.Cluster.Catalog(),
		names: map[ref]map[string]string{},
	}
}

// do returns nil if the request is over, a *waiting if it goes on later, or what went wrong.
func (j *job) do(ctx context.Context) (err error) {
	spec := &j.request.Spec
	if j.snapshot == nil {
		return awaitPolicy()
	}
	j.program = j.snapshot.Program(spec.Policy)
	if spec.Type != "" && spec.Type != kyvernov2.GenerateRequest && spec.Type != kyvernov2.MutateRequest {
		return j.reported(fmt.Errorf("spec.requestType: %s belongs to a kind of policy that is not run here", spec.Type))
	}
	if j.kept, err = j.Queue.keptRequest(ctx, spec); err != nil {
		return j.reported(err)
	}
	if spec.PolicyWide != nil {
		return j.afterChange(ctx, j.doPolicyWide)
	}
	if !j.knowsRules() {
		installation, err := j.confirmPolicy(ctx)
		if err != nil {
			return err
		}
		if err := j.deleteListed(ctx, installation); err != nil || j.program == nil {
			return err
		}
	}
	if j.isRepair() {
		return j.afterChange(ctx, j.repair)
	}
	return j.afterChange(ctx, j.doEntries)
}

// isRepair reports whether the work follows from a change to a generated object, and not to its trigger.
func (j *job) isRepair() bool {
	return j.kept == nil && j.request.Spec.Awaits != nil && j.request.Spec.PolicyWide == nil
}

// entries returns the request's rules and triggers, however it spells them. With no rule named, it is for all.
func (j *job) entries() []kyvernov2.RuleContext {
	spec := &j.request.Spec
	if len(spec.RuleContext) > 0 {
		return spec.RuleContext
	}
	entry := kyvernov2.RuleContext{Rule: spec.Rule, Trigger: spec.Resource, DeleteDownstream: spec.DeleteDownstream}
	if spec.Rule != "" || j.program == nil {
		return []kyvernov2.RuleContext{entry}
	}
	var entries []kyvernov2.RuleContext
	for _, rule := range j.program.Rules {
		if inBackground(rule) && (spec.Type == "" || spec.Type == requestType(rule)) {
			entry.Rule = rule.Name
			entries = append(entries, entry)
		}
	}
	return entries
}

func inBackground(rule *engine.Rule) bool {
	return rule != nil && (rule.Type == engine.Generate || rule.Type == engine.MutateExisting)
}

func (j *job) knowsRules() bool {
	return j.program != nil && !slices.ContainsFunc(j.entries(), func(entry kyvernov2.RuleContext) bool {
		return j.program.Rule(entry.Rule) == nil
	})
}

// doEntries attempts each entry that is not finished. One that fails holds up no other.
func (j *job) doEntries(ctx context.Context) error {
	var errs []error
	for _, entry := range j.entries() {
		rule, part := j.program.Rule(entry.Rule), entry.Rule+" for "+describe(entry.Trigger)
		if !inBackground(rule) || j.finished(part) {
			continue
		}
		if err := j.doEntry(ctx, rule, &entry); err != nil {
			errs = append(errs, fmt.Errorf("rule %s failed: %w", rule.Name, err))
		} else {
			j.markFinished(part)
		}
	}
	return errors.Join(errs...)
}

func (j *job) doEntry(ctx context.Context, rule *engine.Rule, entry *kyvernov2.RuleContext) error {
	if entry.Trigger.Kind == "" {
		return j.reported(hopeless(errors.New("the request names no trigger: set spec.resource or spec.ruleContext")))
	}
	task := &task{job: j, rule: rule, trigger: entry.Trigger}
	if j.isRepair() {
		task.about = &j.request.Spec.Awaits.Object
	}
	return task.do(ctx, entry.DeleteDownstream)
}

func (j *job) finished(part string) bool { return slices.Contains(j.request.Status.Finished, part) }

func (j *job) markFinished(part string) {
	if j.request.Spec.PolicyWide == nil { // Its cursor tells how far it has come.
		j.request.Status.Finished = append(j.request.Status.Finished, part)
	}
}

// operation is that of the admission request, or empty.
func (j *job) operation() string { return document.String(j.kept, "operation") }

// reported records a failure of the request as a whole in an event, and returns it.
func (j *job) reported(err error) error {
	if j.program != nil {
		j.Events.GenerateFailed(events.PolicyRef(j.program.Policy), "", eventRef(j.request.Spec.Resource), err)
	}
	return err
}

func eventRef(object ref) events.Ref {
	return events.Ref{
		APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name,
		UID: types.UID(object.UID),
	}
}

func describe(object ref) string {
	if object.Name == "" {
		return object.Kind + " with UID " + object.UID
	}
	return object.Kind + " " + engine.Key(object.Namespace, object.Name)
}

// reportName is how a report's properties name an object.
func reportName(object ref) string {
	name := fmt.Sprintf("%s Name=%s", downstream.KindOf(object), object.Name)
	if object.Namespace != "" {
		name += " Namespace=" + object.Namespace
	}
	return name
}
