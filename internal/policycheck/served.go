package policycheck

import (
	"context"
	"slices"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/suggest"
	"github.com/pedalion/pedalion/internal/lookup"
)

// served resolves kinds for one check. It reads discovery again at most once, when a kind seems unknown:
// its CRD may have come in the same `kubectl apply`.
type served struct {
	cluster   Cluster
	refreshed bool
}

// resolve returns the resources that an entry of kinds names, each in its preferred version if that fits.
func (s *served) resolve(ctx context.Context, entry string) []lookup.Resource {
	kind, _ := match.ParseKind(entry)
	return s.fitting(ctx, kind)
}

// resolveTarget is resolve for an apiVersion and a kind that may name a subresource.
func (s *served) resolveTarget(ctx context.Context, apiVersion, entry string) []lookup.Resource {
	kind, _ := match.ParseKind(entry)
	if group, version, hasGroup := strings.Cut(apiVersion, "/"); hasGroup {
		kind.Group, kind.Version = group, version
	} else if apiVersion != "" && apiVersion != "*" {
		kind.Group, kind.Version = "", apiVersion
	}
	return s.fitting(ctx, kind)
}

func (s *served) fitting(ctx context.Context, kind match.Kind) []lookup.Resource {
	found := fitting(s.cluster.Resources(ctx, false), kind)
	if len(found) == 0 && !s.refreshed {
		s.refreshed = true
		return fitting(s.cluster.Resources(ctx, true), kind)
	}
	return found
}

func fitting(all []lookup.Resource, kind match.Kind) []lookup.Resource {
	var found []lookup.Resource
	for _, resource := range all {
		if !kind.Fits(resource.Kind, resource.Subresource) {
			continue
		}
		i := slices.IndexFunc(found, func(other lookup.Resource) bool {
			return other.GVR.Group == resource.GVR.Group && other.Name() == resource.Name()
		})
		if i < 0 {
			found = append(found, resource)
		} else if resource.Preferred {
			found[i] = resource
		}
	}
	return found
}

// carriersOf names the subresources whose requests carry a kind, as Deployment/scale carries a Scale.
func (s *served) carriersOf(ctx context.Context, kind match.Kind) (names []string) {
	for _, r := range s.cluster.Resources(ctx, false) {
		if r.Subresource != "" && kind.Fits(r.BodyKind, "") {
			names = append(names, r.Kind.Kind+"/"+r.Subresource)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// hint suggests the served kind that an unknown entry was meant to be.
func (s *served) hint(ctx context.Context, entry string) string {
	var spellings []string
	for _, resource := range s.cluster.Resources(ctx, false) {
		short := strings.TrimSuffix(resource.Kind.Kind+"/"+resource.Subresource, "/")
		spellings = append(spellings, short, resource.String())
	}
	return suggest.Hint(entry, spellings)
}

func isClusterScoped(resources []lookup.Resource) bool {
	return len(resources) > 0 && !slices.ContainsFunc(resources, func(r lookup.Resource) bool { return r.Namespaced })
}
