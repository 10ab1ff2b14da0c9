package updaterequest

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/lookup"
	"github.com/pedalion/pedalion/internal/policyset"
)

// requestTimeout is how long the API server lets a request take, and so how long after admission it may be stored.
const requestTimeout = time.Minute

const (
	kubeSystemAccount = "system:serviceaccount:kube-system:"
	// namespaceController empties the namespaces that are being deleted.
	namespaceController = kubeSystemAccount + "namespace-controller"
)

// completers are the parts of Kubernetes that fill in an object, such as a Secret's token, an aggregated ClusterRole's
// rules or a claim's binding. They would answer each repair with the same change.
var completers = []string{
	"system:kube-controller-manager", "system:kube-scheduler",
	kubeSystemAccount + "clusterrole-aggregation-controller", kubeSystemAccount + "persistent-volume-binder",
	kubeSystemAccount + "pvc-protection-controller", kubeSystemAccount + "pv-protection-controller",
}

// triggered drafts a request for each policy and type of rule that has work for this trigger.
func (q *Queue) triggered(
	ctx context.Context, snapshot *policyset.Snapshot, request *engine.Request, rules []*engine.Rule,
) []*draft {
	if len(rules) == 0 {
		return nil
	}
	work := q.Engine.Begin(ctx, request, snapshot.Exceptions()).Triggers(rules)
	var drafts []*draft
	for len(work) > 0 {
		var together, others []engine.Work
		for _, w := range work {
			if w.Rule.Program == work[0].Rule.Program && w.Rule.Type == work[0].Rule.Type {
				together = append(together, w)
			} else {
				others = append(others, w)
			}
		}
		drafts = append(drafts, draftFor(request, together, isStored(q.Catalog, request)))
		work = others
	}
	return drafts
}

// isStored reports whether a request's object can be read back, unlike an Eviction or the options of an exec.
func isStored(catalog *lookup.Catalog, request *engine.Request) bool {
	resource, served := catalog.ForKind(request.Kind)
	return (!served || resource.Supports("get")) && document.Kind(request.Resource()) == request.Kind
}

func draftFor(request *engine.Request, work []engine.Work, stored bool) *draft {
	trigger := downstream.RefTo(request.Resource())
	trigger.Namespace = request.Namespace
	d := &draft{Spec: kyvernov2.UpdateRequestSpec{
		Type: requestType(work[0].Rule), Policy: work[0].Rule.Program.Key, Resource: trigger,
	}}
	var reading []*engine.Rule
	for _, w := range work {
		d.Spec.RuleContext = append(d.Spec.RuleContext, kyvernov2.RuleContext{
			Rule: w.Rule.Name, Trigger: trigger, DeleteDownstream: w.Remove, Synchronize: synchronized(w.Rule),
		})
		if !w.Remove || request.Operation != engine.Delete {
			reading = append(reading, w.Rule)
		}
	}
	if stored {
		d.Spec.Awaits = changeIn(request)
	}
	kept := keep(request, reading, stored)
	d.Spec.Context.AdmissionRequestInfo = kyvernov2.AdmissionRequestInfo{
		Operation: request.Operation, AdmissionRequest: &kyvernov1.JSON{Raw: document.AppendJSON(nil, kept)},
	}
	d.secret = request.Kind.Group == "" && request.Kind.Kind == "Secret" &&
		(kept["object"] != nil || kept["oldObject"] != nil)
	if !stored || dependsOnContent(kept) || slices.ContainsFunc(reading, isVolatile) {
		d.unique = string(uuid.NewUUID())
	}
	return d
}

func requestType(rule *engine.Rule) string {
	if rule.Type == engine.Generate {
		return kyvernov2.GenerateRequest
	}
	return kyvernov2.MutateRequest
}

// changeIn returns what the request will have changed once it is stored, or nil if it changes nothing.
func changeIn(request *engine.Request) *kyvernov2.Change {
	if request.Operation == engine.Update &&
		document.Equal(sansManagers(request.Object), sansManagers(request.OldObject)) {
		return nil
	}
	return &kyvernov2.Change{
		Object:   downstream.RefTo(request.Resource()),
		Replaces: downstream.Version(request.OldObject),
		Deletion: request.Operation == engine.Delete,
		Deadline: metav1.NewTime(time.Now().Add(requestTimeout)),
	}
}

func sansManagers(object map[string]any) map[string]any {
	return document.With(object, nil, "metadata", "managedFields")
}

// repairs drafts the work that follows from someone's change to a generated object, or to the source of one.
func repairs(snapshot *policyset.Snapshot, request *engine.Request) []*draft {
	if request.OldObject == nil || request.ByOperator || request.Subresource != "" {
		return nil
	}
	if downstream.IsSource(request.OldObject) {
		return sourceChanged(snapshot, request)
	}
	record, generated := downstream.RecordOf(request.OldObject)
	if !generated || isHousekeeping(request) {
		return nil
	}
	program := snapshot.Program(engine.Key(record.Policy.Namespace, record.Policy.Name))
	if program == nil {
		return nil
	}
	rule, change := program.Rule(record.Rule), changeIn(request)
	if rule == nil || !synchronized(rule) || readsRequester(rule) || change == nil {
		return nil
	}
	d := &draft{Spec: kyvernov2.UpdateRequestSpec{
		Type: kyvernov2.GenerateRequest, Policy: program.Key, Resource: record.Triggers[0], Awaits: change,
	}}
	// All the triggers, since the list of them goes with the object.
	for _, trigger := range record.Triggers {
		d.Spec.RuleContext = append(d.Spec.RuleContext,
			kyvernov2.RuleContext{Rule: rule.Name, Trigger: trigger, Synchronize: true})
	}
	return []*draft{d}
}

// isHousekeeping reports whether a change to a generated object is one of Kubernetes' own, which must not be undone.
func isHousekeeping(request *engine.Request) bool {
	if request.User == nil {
		return false
	}
	// The update that takes the last finalizer away is a deletion.
	completes := request.Operation == engine.Update && !downstream.Terminating(request.OldObject)
	return request.User.Name == namespaceController || completes && slices.Contains(completers, request.User.Name)
}

// sourceChanged drafts a request for each policy that may keep copies of the request's object.
func sourceChanged(snapshot *policyset.Snapshot, request *engine.Request) []*draft {
	source, change := downstream.RefTo(request.OldObject), changeIn(request)
	if change == nil {
		return nil
	}
	var drafts []*draft
	for _, program := range snapshot.Programs() {
		if slices.ContainsFunc(program.Rules, func(rule *engine.Rule) bool { return mayFollow(rule, source) }) {
			drafts = append(drafts, &draft{Spec: kyvernov2.UpdateRequestSpec{
				Type: kyvernov2.GenerateRequest, Policy: program.Key, Resource: source, Awaits: change,
				PolicyWide: &kyvernov2.PolicyWideWork{CopiesOf: &source},
			}})
		}
	}
	return drafts
}
