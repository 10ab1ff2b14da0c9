package match

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// Kind is one entry of a kinds list. Each part is a wildcard; a group or version that the entry leaves out is "*".
type Kind struct {
	Group, Version, Kind, Subresource string
}

var versionLike = regexp.MustCompile(`^(\*|v\d((alpha|beta)\d)?)$`)

// ParseKind reads an entry such as "Pod", "Pod/exec", "v1/Pod" or "apps/v1/Deployment/scale".
// It reports false for an entry with too many parts, which fits nothing.
func ParseKind(text string) (Kind, bool) {
	parts := strings.Split(text, "/")
	last := len(parts) - 1
	parts = append(parts[:last], strings.Split(parts[last], ".")...)

	switch len(parts) {
	case 1:
		return Kind{"*", "*", parts[0], ""}, true
	case 2:
		anyKind := parts[0] == "*" && parts[1] == strings.ToLower(parts[1])
		if !anyKind && versionLike.MatchString(parts[0]) {
			return Kind{"*", parts[0], parts[1], ""}, true
		}
		return Kind{"*", "*", parts[0], parts[1]}, true
	case 3:
		if versionLike.MatchString(parts[0]) {
			return Kind{"*", parts[0], parts[1], parts[2]}, true
		}
		return Kind{parts[0], parts[1], parts[2], ""}, true
	case 4:
		return Kind{parts[0], parts[1], parts[2], parts[3]}, true
	default:
		return Kind{}, false
	}
}

// KindOf selects what an apiVersion and a kind name. The first may be empty or "*", and the second carry a subresource.
func KindOf(apiVersion, kind string) Kind {
	selected, _ := ParseKind(kind)
	if apiVersion != "" && apiVersion != "*" {
		written, _ := schema.ParseGroupVersion(apiVersion) // One that is malformed fits nothing.
		selected.Group, selected.Version = written.Group, written.Version
	}
	return selected
}

// Fits reports whether the entry names the given kind and subresource. For a subresource, kind is the parent's.
func (k Kind) Fits(kind schema.GroupVersionKind, subresource string) bool {
	return wildcard.Match(k.Kind, kind.Kind) && wildcard.Match(k.Subresource, subresource) &&
		wildcard.Match(k.Version, kind.Version) && wildcard.Match(k.Group, kind.Group)
}
