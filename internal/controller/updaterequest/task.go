package updaterequest

import (
	"context"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/telemetry/events"
)

// task is the work of one rule for one trigger.
type task struct {
	*job
	rule    *engine.Rule
	trigger ref
	// about is the generated object whose repair or refresh this is, if any.
	about *ref

	// object is the trigger as the rule sees it.
	object     map[string]any
	evaluation *engine.Evaluation
}

// do runs the rule. With remove, it deletes what the rule generated for the trigger, unless the rule applies after all.
func (t *task) do(ctx context.Context, remove bool) (err error) {
	if t.trigger, err = t.named(ctx, t.trigger); err != nil {
		return t.failed(err)
	}
	defer t.lock(t.trigger)()
	if remove && t.operation() != engine.Update {
		return t.failed(t.remove(ctx))
	}
	if t.object, err = t.find(ctx); err != nil {
		return t.failed(err)
	}
	// What a synchronized rule made has gone with the start of the trigger's deletion, and must not come back.
	if t.object == nil || synchronized(t.rule) && t.operation() != engine.Delete && downstream.Terminating(t.object) {
		if remove {
			return t.failed(t.remove(ctx))
		}
		return nil
	}
	if t.readable(t.trigger) {
		t.trigger = downstream.RefTo(t.object)
	}
	if t.rule.Type == engine.MutateExisting {
		return t.mutate(ctx)
	}

	result, wanted := t.begin(ctx).Generate(t.rule)
	ended := result.Status == "" || result.Status == engine.Skip && result.Details().Exceptions == nil
	if ended && remove {
		return t.failed(t.remove(ctx))
	}
	return t.failed(t.generate(ctx, &result, wanted))
}

// find returns the trigger, or nil if it no longer exists.
func (t *task) find(ctx context.Context) (map[string]any, error) {
	if t.operation() == engine.Delete {
		if old := document.Map(t.kept, "oldObject"); old != nil {
			return old, nil
		}
		return nil, hopeless(errors.New("the request holds no oldObject, and the trigger is deleted"))
	}
	if body := document.Map(t.kept, "object"); !t.readable(t.trigger) {
		if body == nil {
			return nil, hopeless(fmt.Errorf("the cluster stores no objects of kind %s, and the request holds none",
				downstream.KindOf(t.trigger)))
		}
		if t.trigger.Namespace != "" {
			body = document.With(body, t.trigger.Namespace, "metadata", "namespace")
		}
		return body, nil
	}
	live, err := t.read(ctx, t.trigger)
	// Without a request any object of that name will do, which is how a restored trigger adopts its objects.
	if t.kept != nil && t.trigger.UID != "" && document.UID(live) != t.trigger.UID {
		return nil, err
	}
	return live, err
}

// goneWithNamespace reports whether err says that something is missing from the trigger's own namespace, and that
// namespace is being deleted. Nothing will come back there, so the work is over.
func (t *task) goneWithNamespace(ctx context.Context, namespace string, err error) bool {
	if !apierrors.IsNotFound(err) || namespace == "" || namespace != t.trigger.Namespace {
		return false
	}
	live, err := t.metadataOf(ctx, "v1", "Namespace", client.ObjectKey{Name: namespace})
	return err == nil && (live == nil || live.DeletionTimestamp != nil)
}

func (t *task) begin(ctx context.Context) *engine.Evaluation {
	t.evaluation = t.Engine.Begin(ctx, replay(t.kept, t.object, t.catalog), t.snapshot.Exceptions())
	return t.evaluation
}

// failed records a failure in an event, and returns it without any Secret's data. It lets nil through.
func (t *task) failed(err error) error { return t.failedOn(t.trigger, err) }

func (t *task) failedOn(object ref, err error) error {
	if err == nil {
		return nil
	}
	if t.evaluation != nil {
		err = reworded(err, t.evaluation.Redact(err))
	}
	record := t.Events.GenerateFailed
	if t.rule.Type == engine.MutateExisting {
		record = t.Events.MutateFailed
	}
	record(t.policyRef(), t.rule.Name, eventRef(object), err)
	return err
}

func (t *task) policyRef() events.Ref { return events.PolicyRef(t.program.Policy) }

// report hands on the rule's results, unless the trigger is gone or was never an object.
func (t *task) report(results ...engine.Result) {
	if len(results) > 0 && t.operation() != engine.Delete && t.readable(t.trigger) {
		t.Report(t.object, results)
	}
}

func withProperty(result engine.Result, key, value string) engine.Result {
	detail := result.Details()
	properties := map[string]string{key: value}
	maps.Copy(properties, detail.Properties)
	detail.Properties, result.Detail = properties, &detail
	return result
}

func withError(result engine.Result, err error) engine.Result {
	result.Status, result.Message = engine.Error, oneLine(err)
	return result
}
