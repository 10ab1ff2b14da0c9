// Package monitoring keeps telemetry in step with the cluster: the settings of metrics, the policies that they
// describe, and the receivers of notifications. All of it runs on every replica.
package monitoring

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/pedalion/pedalion/internal/policyset"
	"github.com/pedalion/pedalion/internal/telemetry/metrics"
	"github.com/pedalion/pedalion/internal/telemetry/observer"
)

// MetricsConfig applies the kyverno-metrics ConfigMap.
type MetricsConfig struct {
	Client    client.Reader
	Namespace string
	Metrics   *metrics.Metrics
}

// SetupWithManager has the ConfigMap read whenever it changes.
func (c *MetricsConfig) SetupWithManager(mgr ctrl.Manager) error {
	ours := predicate.NewPredicateFuncs(func(object client.Object) bool {
		return object.GetNamespace() == c.Namespace && object.GetName() == metrics.ConfigMapName
	})
	return ctrl.NewControllerManagedBy(mgr).
		Named("metrics-config").
		For(&corev1.ConfigMap{}, builder.WithPredicates(ours)).
		WithOptions(controller.Options{NeedLeaderElection: new(false)}).
		Complete(c)
}

// Reconcile applies the ConfigMap, or the defaults if it is gone.
func (c *MetricsConfig) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var configMap corev1.ConfigMap
	if err := c.Client.Get(ctx, request.NamespacedName, &configMap); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	config, err := metrics.ParseConfig(configMap.Data)
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Ignoring values of the ConfigMap")
	}
	c.Metrics.Configure(config)
	return ctrl.Result{}, nil
}

// Policies tells the observer of each new snapshot.
type Policies struct {
	Store    *policyset.Store
	Observer *observer.Observer
}

// NeedLeaderElection is false.
func (*Policies) NeedLeaderElection() bool { return false }

// Start runs until the context ends.
func (p *Policies) Start(ctx context.Context) error {
	for changed := p.Store.Subscribe(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			p.Observer.SetPolicies(p.Store.Snapshot().Programs())
		}
	}
}
