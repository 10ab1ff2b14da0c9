package updaterequest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/lookup"
)

// addressFields of an admission request are the same for every request of one operation on one object.
var addressFields = []string{
	"kind", "resource", "subResource", "requestKind", "requestResource", "requestSubResource", "namespace", "name",
	"operation", "dryRun",
}

// identityChains are what matching, and the record of a generated object, need of a trigger.
var identityChains = [][]string{
	{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "generateName"}, {"metadata", "namespace"},
	{"metadata", "uid"}, {"metadata", "labels"}, {"metadata", "annotations", downstream.TriggersAnnotation},
	{"metadata", "annotations", downstream.StampAnnotation},
}

// keep returns the parts of an admission request that rules read, and that cannot be read from the cluster later.
func keep(request *engine.Request, rules []*engine.Rule, stored bool) map[string]any {
	var chains [][]string
	for _, field := range addressFields {
		chains = append(chains, []string{field})
	}
	trigger := "object"
	if request.Operation == engine.Delete {
		trigger = "oldObject"
	}
	for _, rule := range rules {
		for _, chain := range rule.Needs.Request {
			chains = append(chains, chain)
			if len(chain) > 0 && chain[0] == "object" { // On DELETE, request.object reads the old object.
				chains = append(chains, slices.Concat([]string{trigger}, chain[1:]))
			}
		}
		for _, chain := range identityChains {
			chains = append(chains, slices.Concat([]string{trigger}, chain))
		}
		if filtersByAnnotation(rule) {
			chains = append(chains, []string{trigger, "metadata", "annotations"})
		}
		if len(rule.Spec.ImageExtractors) > 0 {
			chains = append(chains, []string{trigger})
		}
		if filtersByRequester(rule) {
			chains = append(chains, []string{"userInfo"}, []string{"roles"}, []string{"clusterRoles"})
		}
	}
	kept := maps.Clone(document.Map(pruned(request.Fields, chains)))
	if stored {
		delete(kept, "object")
	}
	maps.DeleteFunc(kept, func(_ string, value any) bool { return value == nil })
	return kept
}

// pruned returns what the chains of keys lead to in value.
func pruned(value any, chains [][]string) any {
	object, isMap := value.(map[string]any)
	if !isMap || slices.ContainsFunc(chains, func(chain []string) bool { return len(chain) == 0 }) {
		return value
	}
	below := map[string][][]string{}
	for _, chain := range chains {
		below[chain[0]] = append(below[chain[0]], chain[1:])
	}
	kept := map[string]any{}
	for key, rest := range below {
		if member, present := object[key]; present {
			kept[key] = pruned(member, rest)
		}
	}
	return kept
}

// dependsOnContent reports whether two requests on one object could differ in what was kept of them.
func dependsOnContent(kept map[string]any) bool {
	for field := range kept {
		if !slices.Contains(addressFields, field) {
			return true
		}
	}
	return false
}

// keptRequest returns what an UpdateRequest holds of its admission request, or nil if none caused it.
func (q *Queue) keptRequest(ctx context.Context, spec *kyvernov2.UpdateRequestSpec) (map[string]any, error) {
	var (
		info = &spec.Context.AdmissionRequestInfo
		text = []byte("{}")
		err  error
	)
	switch {
	case len(info.Sealed) > 0:
		if text, err = q.sealer.open(ctx, info.Sealed, spec.Policy); err != nil {
			return nil, err
		}
	case info.AdmissionRequest != nil:
		text = info.AdmissionRequest.Raw
	}
	fields, err := document.DecodeObject(text)
	if err != nil {
		return nil, hopeless(fmt.Errorf("spec.context.admissionRequestInfo.admissionRequest: %w", err))
	}
	if info.Operation != "" {
		fields["operation"] = info.Operation
	}
	if document.String(fields, "operation") == "" {
		return nil, nil
	}
	// Kyverno keeps the requester beside the request.
	requester, err := document.From(spec.Context.UserInfo)
	for _, field := range []string{"userInfo", "roles", "clusterRoles"} {
		if len(document.Map(fields, field)) == 0 && len(document.List(fields, field)) == 0 {
			fields[field] = document.Get(requester, field)
		}
	}
	maps.DeleteFunc(fields, func(_ string, value any) bool {
		return value == nil || document.Equal(value, map[string]any{})
	})
	return fields, err
}

// replay returns the request that rules are run on. Its object is the trigger, which is the live one if it can be.
func replay(kept, trigger map[string]any, catalog *lookup.Catalog) *engine.Request {
	kind := document.Kind(trigger)
	fields := map[string]any{
		"kind":      map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind},
		"name":      document.Name(trigger),
		"namespace": document.Namespace(trigger),
		"operation": "",
	}
	if kind == namespaceKind {
		fields["namespace"] = document.Name(trigger) // As in admission requests.
	}
	maps.Copy(fields, kept)
	if fields["object"] = trigger; fields["operation"] == engine.Delete {
		fields["object"], fields["oldObject"] = nil, trigger
	}
	request := engine.AdmissionRequest(fields)
	request.Source = engine.Background
	if fields["userInfo"] == nil {
		request.User = nil
	}
	if request.Subresource != "" {
		request.Kind = parentKind(catalog, fields["resource"])
	}
	return request
}

var namespaceKind = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}

func parentKind(catalog *lookup.Catalog, resource any) schema.GroupVersionKind {
	parent := schema.GroupVersionResource{
		Group:    document.String(resource, "group"),
		Version:  document.String(resource, "version"),
		Resource: document.String(resource, "resource"),
	}
	for _, served := range catalog.All() {
		if served.GVR == parent {
			return served.Kind
		}
	}
	return schema.GroupVersionKind{}
}
