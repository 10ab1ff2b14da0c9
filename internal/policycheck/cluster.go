package policycheck

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/pedalion/pedalion/internal/lookup"
)

// Cluster is what the checks ask of a cluster.
type Cluster interface {
	// Resources returns what the cluster serves. With fresh set it does not answer from memory.
	Resources(ctx context.Context, fresh bool) []lookup.Resource
	// Username names the account of a role.
	Username(role lookup.Role) string
	// Can reports whether the account of a role has a right.
	Can(ctx context.Context, role lookup.Role, verb string, on Object) (bool, error)
	// Schema returns the OpenAPI schema of a kind.
	Schema(ctx context.Context, kind schema.GroupVersionKind) (*spec.Schema, error)
}

// Object is what a right is about. An empty namespace or name stands for all.
type Object struct {
	lookup.Resource
	Namespace, Name string
}

// Live returns the Cluster that the manager is connected to.
func Live(cluster *lookup.Cluster) Cluster {
	return live{cluster}
}

type live struct{ cluster *lookup.Cluster }

func (l live) Resources(ctx context.Context, fresh bool) []lookup.Resource {
	if fresh {
		// What is remembered will do if discovery fails: a kind that seems unknown only warns.
		_ = l.cluster.Catalog().Refresh(ctx)
	}
	return l.cluster.Catalog().All()
}

func (l live) Username(role lookup.Role) string {
	return l.cluster.As(role).Username()
}

func (l live) Can(ctx context.Context, role lookup.Role, verb string, on Object) (bool, error) {
	return l.cluster.As(role).Can(ctx, verb, on.Resource, on.Namespace, on.Name)
}
