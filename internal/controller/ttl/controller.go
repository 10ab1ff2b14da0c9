// Package ttl deletes objects whose cleanup.kyverno.io/ttl label has expired.
//
// It watches the metadata of labelled objects, of every resource that the cleanup account may list, watch and delete.
package ttl

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pedalion/pedalion/internal/engine/schedule"
	"github.com/pedalion/pedalion/internal/lookup"
	"github.com/pedalion/pedalion/internal/telemetry/metrics"
)

// propagationAnnotation says what happens to the dependents of an expired object.
const propagationAnnotation = "cleanup.kyverno.io/propagation-policy"

const (
	workers      = 2
	firstRetry   = 100 * time.Millisecond
	longestRetry = 5 * time.Minute
)

// Controller deletes expired objects. It runs on the leader.
type Controller struct {
	account  *lookup.Account
	catalog  *lookup.Catalog
	metrics  *metrics.Metrics
	interval time.Duration
	queue    workqueue.TypedRateLimitingInterface[key]
	noticed  chan schema.GroupResource

	mu      sync.Mutex
	watches map[schema.GroupVersionResource]*watch
}

// key names a labelled object by its resource and its key in that resource's watch.
type key struct {
	resource schema.GroupVersionResource
	object   string
}

// NewController returns a controller that checks the cleanup account's rights once in each interval.
func NewController(cluster *lookup.Cluster, interval time.Duration, meter *metrics.Metrics) *Controller {
	controller := &Controller{
		account: cluster.As(lookup.Cleanup), catalog: cluster.Catalog(), metrics: meter, interval: interval,
		queue: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[key](firstRetry, longestRetry)),
		noticed: make(chan schema.GroupResource, 16),
		watches: map[schema.GroupVersionResource]*watch{},
	}
	meter.WatchTTLResources(controller.watched)
	return controller
}

// Notice tells the controller that an object of the resource was given the label,
// so that a right granted a moment ago need not wait for the next interval. It never blocks.
func (c *Controller) Notice(resource schema.GroupResource) {
	select {
	case c.noticed <- resource:
	default:
	}
}

// Start runs the controller until ctx ends.
func (c *Controller) Start(ctx context.Context) error {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithName("ttl"))
	var running sync.WaitGroup
	defer running.Wait()
	defer c.queue.ShutDown()
	for range workers {
		running.Go(func() {
			for c.processNext(ctx) {
			}
		})
	}

	kindsChanged := c.catalog.Subscribe()
	ticker := time.NewTicker(c.interval)
	defer ticker.Stop()
	c.reviewWatches(ctx)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			c.reviewWatches(ctx)
		case <-kindsChanged:
			c.reviewWatches(ctx)
		case resource := <-c.noticed:
			c.reviewUnwatched(ctx, resource)
		}
	}
}

func (c *Controller) processNext(ctx context.Context) bool {
	next, stopped := c.queue.Get()
	if stopped {
		return false
	}
	defer c.queue.Done(next)
	if err := c.deleteIfExpired(ctx, next); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not delete an expired object",
			"resource", next.resource.GroupResource(), "object", next.object)
		c.queue.AddRateLimited(next)
		return true
	}
	c.queue.Forget(next)
	return true
}

func (c *Controller) deleteIfExpired(ctx context.Context, next key) error {
	watch := c.watchOf(next.resource)
	if watch == nil {
		return nil
	}
	object := watch.object(next.object)
	if object == nil || object.DeletionTimestamp != nil {
		return nil
	}
	expiry, err := schedule.Expiry(object.Labels[schedule.TTLLabel], object.CreationTimestamp.Time)
	if err != nil {
		return nil // Admission has warned of the value, and the object is left alone.
	}
	if left := time.Until(expiry); left > 0 {
		c.queue.AddAfter(next, left)
		return nil
	}
	// The version protects an object whose label was changed a moment ago. Its watch event queues it again.
	err = c.account.For("").Delete(ctx, watch.resource, object.Namespace, object.Name, object.UID, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{ResourceVersion: &object.ResourceVersion},
		PropagationPolicy: propagationOf(object),
	})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	c.metrics.Expired(next.resource, object.Namespace, err)
	return err
}

func propagationOf(object *metav1.PartialObjectMetadata) *metav1.DeletionPropagation {
	switch policy := metav1.DeletionPropagation(object.Annotations[propagationAnnotation]); policy {
	case metav1.DeletePropagationForeground, metav1.DeletePropagationBackground, metav1.DeletePropagationOrphan:
		return &policy
	}
	return nil
}
