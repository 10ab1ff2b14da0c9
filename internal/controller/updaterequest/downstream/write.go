package downstream

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/lookup"
)

// fieldManager is Kyverno's, so that server-side apply goes on where it left off.
const fieldManager = "kyverno-generate"

// contention is how a write that lost a race is tried again.
var contention = wait.Backoff{Steps: 8, Duration: 5 * time.Millisecond, Factor: 2, Jitter: 1}

// Wanted is an object that a rule wants to exist for one trigger.
type Wanted struct {
	Resource lookup.Resource
	Object   map[string]any
	// Record lists that one trigger.
	Record      Record
	Synchronize bool
	// ServerSideApply spares the fields of other managers.
	ServerSideApply bool
	// TriggerChanged lets this trigger's content replace that of another trigger which shares the object.
	TriggerChanged bool
	// Edited is set if admission saw someone change the object. Its managedFields may not tell: the editor controls them.
	Edited bool
}

// Write makes the cluster hold what is wanted. It returns the object if it was created.
func Write(ctx context.Context, client *lookup.Client, wanted Wanted) (created map[string]any, err error) {
	wanted.Object = asStored(wanted.Object)
	wanted.Record.Stamp.Content = Digest(withoutStatus(wanted.Object))
	wanted.Record.Stamp.Made = time.Now().Unix()
	w := writer{client: client, Wanted: wanted}
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(contention, lostRace, func() (err error) {
		created, err = w.attempt(ctx)
		return err
	})
	return created, err
}

type writer struct {
	Wanted
	client *lookup.Client
}

func (w *writer) attempt(ctx context.Context) (created map[string]any, err error) {
	name := document.Name(w.Object)
	if name == "" { // The API server makes one from generateName, or names the fault.
		return w.client.Create(ctx, w.Resource, marked(w.Object, &w.Record), metav1.CreateOptions{FieldManager: fieldManager})
	}
	live, err := w.client.Get(ctx, w.Resource, document.Namespace(w.Object), name)
	switch {
	case apierrors.IsNotFound(err):
		return w.create(ctx)
	case err != nil:
		return nil, err
	case Terminating(live):
		return nil, fmt.Errorf("%s %s is being deleted, and cannot be made again until it is gone", w.Resource, name)
	case w.Synchronize:
		return nil, w.synchronize(ctx, live)
	}
	return nil, w.enlist(ctx, live)
}

func (w *writer) create(ctx context.Context) (map[string]any, error) {
	object := marked(w.Object, &w.Record)
	if w.ServerSideApply {
		return w.client.Apply(ctx, w.Resource, object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	}
	return w.client.Create(ctx, w.Resource, object, metav1.CreateOptions{FieldManager: fieldManager})
}

// enlist adds the trigger to an unsynchronized object that the same rule made for another one.
func (w *writer) enlist(ctx context.Context, live map[string]any) error {
	record, ours := w.priorRecord(live)
	if !ours || Same(record.Triggers[0], w.trigger()) {
		return nil
	}
	record.Join(w.trigger())
	if err := remark(ctx, w.client, w.Resource, live, &record); !apierrors.IsForbidden(err) {
		return err
	}
	return nil // An unsynchronized rule does not need the right to update.
}

func (w *writer) synchronize(ctx context.Context, live map[string]any) error {
	prior, ours := w.priorRecord(live)
	if !ours || prior.Stamp.Content == "" {
		return w.overwrite(ctx, live, &w.Record)
	}
	prior.Join(w.trigger())
	first := Same(prior.Triggers[0], w.trigger())
	sameContent := prior.Stamp.Content == w.Record.Stamp.Content
	if !first && (sameContent || !w.TriggerChanged) {
		return remark(ctx, w.client, w.Resource, live, &prior)
	}

	record := w.Record
	record.Triggers, record.Shared = prior.Triggers, prior.Shared
	record.Stamp.Depth, record.Stamp.MoreTriggers = prior.Stamp.Depth, prior.Stamp.MoreTriggers
	record.Stamp.Made = prior.Stamp.Made
	record.lead(w.trigger())
	if sameContent && w.intact(live) {
		return remark(ctx, w.client, w.Resource, live, &record)
	}
	err := w.overwrite(ctx, live, &record)
	if apierrors.IsInvalid(err) && prior.Shared && !sameContent {
		// The triggers disagree on an immutable field. The object stays as it was made.
		return remark(ctx, w.client, w.Resource, live, &prior)
	}
	return err
}

func (w *writer) intact(live map[string]any) bool {
	// Through marked, since the record overrides the managed-by label that a source may have.
	wanted := withoutStatus(marked(w.Object, &w.Record))
	return holds(live, unmarked(wanted)) && (w.ServerSideApply || !w.Edited && !editedByOthers(live))
}

func (w *writer) overwrite(ctx context.Context, live map[string]any, record *Record) error {
	object := document.With(marked(w.Object, record), Version(live), "metadata", "resourceVersion")
	if w.ServerSideApply {
		_, err := w.client.Apply(ctx, w.Resource, object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
		return err
	}
	if _, cloned := document.Labels(live)[CloneSourceLabel]; cloned {
		object = withTexts(object, "labels", map[string]string{CloneSourceLabel: ""})
	}
	refusal := update(ctx, w.client, w.Resource, object)
	if !apierrors.IsInvalid(refusal) {
		return refusal
	}
	// A replacement drops what the cluster filled in and keeps immutable, such as a Job's selector or a
	// claim's volume. So replace the metadata alone, and lay the rest over what is there.
	merged, _ := overlaid(live, object).(map[string]any)
	merged["metadata"] = object["metadata"]
	return update(ctx, w.client, w.Resource, merged)
}

// priorRecord returns the record of live, and whether the same rule wrote it.
func (w *writer) priorRecord(live map[string]any) (Record, bool) {
	record, generated := RecordOf(live)
	return record, generated && record.Policy == w.Record.Policy && record.Rule == w.Record.Rule
}

func (w *writer) trigger() Ref { return w.Record.Triggers[0] }

// remark changes the record on live and nothing else.
func remark(
	ctx context.Context, client *lookup.Client, resource lookup.Resource, live map[string]any, record *Record,
) error {
	object := marked(live, record)
	if document.Equal(object, live) {
		return nil
	}
	return update(ctx, client, resource, object)
}

func update(ctx context.Context, client *lookup.Client, resource lookup.Resource, object map[string]any) error {
	_, err := client.Update(ctx, resource, object, metav1.UpdateOptions{FieldManager: fieldManager})
	return err
}

// LabelSource marks a source, so that admission notices its changes, and returns it as it then is.
// Cloning goes on if the label is refused.
func LabelSource(
	ctx context.Context, client *lookup.Client, resource lookup.Resource, source map[string]any,
) (map[string]any, error) {
	err := retry.RetryOnConflict(contention, func() error {
		if _, labelled := document.Labels(source)[CloneSourceLabel]; labelled {
			return nil
		}
		err := update(ctx, client, resource, withTexts(source, "labels", map[string]string{CloneSourceLabel: ""}))
		if apierrors.IsConflict(err) {
			current, err := client.Get(ctx, resource, document.Namespace(source), document.Name(source))
			if err != nil {
				return err
			}
			source = current
		}
		return err
	})
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return source, nil
	}
	return source, err
}
