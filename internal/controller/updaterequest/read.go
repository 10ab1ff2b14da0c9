package updaterequest

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/lookup"
)

// resourceOf returns the resource that holds an object, in another version if its own is no longer served.
func (j *job) resourceOf(object ref) (lookup.Resource, bool) {
	kind := downstream.KindOf(object)
	if resource, served := j.catalog.ForKind(kind); served {
		return resource, resource.Supports("get")
	}
	if others := j.catalog.Listable(anyVersionOf(kind.GroupKind())); len(others) > 0 {
		return others[0], true
	}
	return lookup.Resource{}, false
}

// readable reports whether objects of a kind are stored. Of any other, we cannot tell whether it is gone.
func (j *job) readable(object ref) bool {
	_, readable := j.resourceOf(object)
	return readable
}

// resolve returns the one resource that a rule's target names. Its CRD may be newer than the catalog.
func (j *job) resolve(ctx context.Context, kind match.Kind) (lookup.Resource, error) {
	resources, err := j.resolveAll(ctx, kind)
	if err != nil {
		return lookup.Resource{}, err
	}
	return resources[0], nil
}

// resolveAll returns the best fitting version of each resource that fits, and fails if there is none.
func (j *job) resolveAll(ctx context.Context, kind match.Kind) ([]lookup.Resource, error) {
	if len(j.catalog.Resolve(kind)) == 0 {
		if err := j.catalog.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	var resources []lookup.Resource
	seen := map[string]bool{}
	for _, resource := range j.catalog.Resolve(kind) {
		// Filters let Pod stand for its ephemeral containers too, which is not meant here.
		unmeant := resource.Subresource == "ephemeralcontainers" && kind.Subresource != resource.Subresource
		if name := resource.GVR.Group + "/" + resource.Name(); !unmeant && !seen[name] {
			seen[name] = true
			resources = append(resources, resource)
		}
	}
	if len(resources) == 0 {
		return nil, fmt.Errorf("the cluster does not serve the kind %s in group %q, version %s",
			kind.Kind, kind.Group, kind.Version)
	}
	return resources, nil
}

// read returns the object that now has a reference's name, whatever its UID, or nil if there is none.
func (j *job) read(ctx context.Context, object ref) (map[string]any, error) {
	resource, readable := j.resourceOf(object)
	if !readable {
		return nil, fmt.Errorf("the cluster does not serve the kind of %s", describe(object))
	}
	object, err := j.named(ctx, object)
	if err != nil || object.Name == "" {
		return nil, err
	}
	live, err := j.client.Get(ctx, resource, object.Namespace, object.Name)
	switch {
	case apierrors.IsNotFound(err) && namesObject(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", describe(object), err)
	}
	return live, nil
}

// namesObject tells the absence of an object from that of its whole resource, which proves nothing about the object.
func namesObject(err error) bool {
	var answer *apierrors.StatusError
	return errors.As(err, &answer) && answer.ErrStatus.Details != nil && answer.ErrStatus.Details.Name != "" &&
		!apierrors.IsUnexpectedServerError(err)
}

// named fills in the name of an object that Kyverno's labels give by UID alone, if it still exists.
func (j *job) named(ctx context.Context, object ref) (ref, error) {
	resource, readable := j.resourceOf(object)
	if object.Name != "" || object.UID == "" || !readable {
		return object, nil
	}
	place := ref{APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace}
	if j.names[place] == nil {
		names := map[string]string{}
		for listed, err := range j.client.ListMetadata(ctx, resource, object.Namespace, metav1.ListOptions{}) {
			if err != nil {
				return object, fmt.Errorf("looking for the %s: %w", describe(object), err)
			}
			names[string(listed.UID)] = listed.Name
		}
		j.names[place] = names
	}
	object.Name = j.names[place][object.UID]
	return object, nil
}
