// Package informer makes the informers of the manager's cache.
//
// controller-runtime passes a watch of metadata through watch.Filter, whose goroutine waits for ever if the watch is
// stopped while it holds an event. That happens when a watch ends in an error, so these informers drain what they stop.
package informer

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// New is cache.NewSharedIndexInformer, without the leak.
func New(
	source cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers,
) cache.SharedIndexInformer {
	inner := cache.ToListerWatcherWithContext(source)
	return cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: inner.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			started, err := inner.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return draining{started}, nil
		},
	}, example, resync, indexers)
}

type draining struct{ watch.Interface }

func (d draining) Stop() {
	d.Interface.Stop()
	go func() {
		for range d.ResultChan() { // the events are dropped
		}
	}()
}
