package downstream

import (
	"context"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pedalion/pedalion/internal/lookup"
)

// Fate is what becomes of a generated object.
type Fate int

// The fates.
const (
	// Keep keeps the object, with any changes made to its record.
	Keep Fate = iota
	// Release keeps the object, and cuts its ties to the policy.
	Release
	Delete
)

// Listed is a generated object as a listing showed it.
type Listed struct {
	Resource lookup.Resource
	Ref      Ref
	Record   Record
}

// AsListed returns false for an object that is not generated, or is being deleted.
func AsListed(resource lookup.Resource, object map[string]any) (*Listed, bool) {
	record, generated := RecordOf(object)
	return &Listed{Resource: resource, Ref: RefTo(object), Record: record}, generated && !Terminating(object)
}

// Revise gives an object the fate that decide chooses from its record. The decision is made again whenever the
// object turns out to have changed, so that nothing is deleted on the strength of an outdated record.
// If the record stays as listed, no request is sent.
func Revise(ctx context.Context, client *lookup.Client, listed *Listed, decide func(*Record) Fate) error {
	record := listed.Record
	fate := decide(&record)
	if fate == Keep && reflect.DeepEqual(record, listed.Record) {
		return nil
	}
	return runtimeclient.IgnoreNotFound(retry.RetryOnConflict(contention, func() error {
		live, err := client.Get(ctx, listed.Resource, listed.Ref.Namespace, listed.Ref.Name)
		if err != nil {
			return err
		}
		record, generated := RecordOf(live)
		before := record
		if !generated || record.Policy != listed.Record.Policy || record.Rule != listed.Record.Rule ||
			RefTo(live) != listed.Ref || Terminating(live) {
			return nil
		}
		switch decide(&record) {
		case Delete:
			return DeleteAsSeen(ctx, client, listed.Resource, live)
		case Release:
			return update(ctx, client, listed.Resource, released(live))
		default:
			if reflect.DeepEqual(record, before) {
				return nil
			}
			return remark(ctx, client, listed.Resource, live, &record)
		}
	}))
}

// DeleteAsSeen deletes an object, unless it has changed since it was read.
func DeleteAsSeen(ctx context.Context, client *lookup.Client, resource lookup.Resource, live map[string]any) error {
	object := RefTo(live)
	return client.Delete(ctx, resource, object.Namespace, object.Name, types.UID(object.UID), metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{ResourceVersion: new(Version(live))},
		// By default a Job would leave its Pods behind.
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
}
