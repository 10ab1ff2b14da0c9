// Package policycheck decides whether a policy, an exception, a cleanup policy or a global context entry may be
// applied. It reports every fault at once, each with the path of its field. The webhook and the CLI share it;
// without a cluster it leaves out what only a cluster knows: kinds, rights and schemas.
package policycheck

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
)

var specPath = field.NewPath("spec")

// Checker checks objects of our own kinds. The zero Checker works offline.
type Checker struct {
	// Options are those that policies are compiled with.
	Options engine.Options
	// Cluster is nil offline.
	Cluster Cluster
}

// Check checks an object of any served version. On an update, old is the stored object; otherwise it is nil.
func (c *Checker) Check(ctx context.Context, object, old map[string]any) *Findings {
	f := &Findings{}
	switch kind := document.String(object, "kind"); kind {
	case "ClusterPolicy":
		c.checkPolicy(ctx, f, &kyvernov1.ClusterPolicy{}, object, old)
	case "Policy":
		c.checkPolicy(ctx, f, &kyvernov1.Policy{}, object, old)
	case "ClusterCleanupPolicy":
		c.checkCleanup(ctx, f, &kyvernov2.ClusterCleanupPolicy{}, object)
	case "CleanupPolicy":
		c.checkCleanup(ctx, f, &kyvernov2.CleanupPolicy{}, object)
	case "PolicyException":
		checkException(f, object)
	case "GlobalContextEntry":
		checkGlobalContextEntry(f, object)
	default:
		f.invalid(field.NewPath("kind"), kind, "is not a kind of policy")
	}
	return f
}

// decode checks an object against the shape of its Go type and fills that in.
// It reports false if the object is too malformed for any further check.
func (f *Findings) decode(object map[string]any, into any) bool {
	authored := maps.Clone(object)
	delete(authored, "status")
	if !f.checkShape(authored, reflect.TypeOf(into), nil) {
		return false
	}
	if err := json.Unmarshal(document.AppendJSON(nil, authored), into); err != nil {
		f.invalid(specPath, field.OmitValueType{}, "%v", err)
		return false
	}
	f.FitsSchema = len(f.Errors) == 0
	return true
}

// checkName keeps a name short enough to be the value of a label.
func (f *Findings) checkName(name string, path *field.Path) {
	if len(name) > validation.LabelValueMaxLength {
		f.add(field.TooLong(path, name, validation.LabelValueMaxLength))
	}
}
