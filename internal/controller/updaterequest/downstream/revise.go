package downstream

import (
	"context"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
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
	Meta     *metav1.PartialObjectMetadata
	Record   Record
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
		live, err := client.Get(ctx, listed.Resource, listed.Meta.Namespace, listed.Meta.Name)
		if err != nil {
			return err
		}
		record, generated := RecordOf(live)
		if !generated || record.Policy != listed.Record.Policy || record.Rule != listed.Record.Rule ||
			RefTo(live).UID != string(listed.Meta.UID) || Terminating(live) {
			return nil
		}
		switch decide(&record) {
		case Delete:
			// Background, since a Job's Pods would otherwise be left behind.
			return client.Delete(ctx, listed.Resource, listed.Meta.Namespace, listed.Meta.Name, listed.Meta.UID,
				metav1.DeleteOptions{
					Preconditions:     &metav1.Preconditions{ResourceVersion: ptr.To(Version(live))},
					PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
				})
		case Release:
			return update(ctx, client, listed.Resource, released(live))
		default:
			return remark(ctx, client, listed.Resource, live, &record)
		}
	}))
}
