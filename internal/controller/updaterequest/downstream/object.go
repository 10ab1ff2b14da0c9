package downstream

import (
	"maps"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pedalion/pedalion/internal/engine/document"
)

// RefTo names an object.
func RefTo(object map[string]any) Ref {
	return Ref{
		APIVersion: document.String(object, "apiVersion"), Kind: document.String(object, "kind"),
		Namespace: document.Namespace(object), Name: document.Name(object), UID: document.UID(object),
	}
}

// RecordOf returns an object's record, and false if it is not a generated object.
func RecordOf(object map[string]any) (Record, bool) {
	if document.String(document.Labels(object), PolicyNameLabel) == "" {
		return Record{}, false
	}
	record, generated := Read(document.Texts(document.Labels(object)), document.Texts(document.Annotations(object)))
	if created, err := time.Parse(time.RFC3339, document.String(object, "metadata", "creationTimestamp")); err == nil {
		record.Stamp.voidIfRestored(created)
	}
	return record, generated
}

// IsSource reports whether an object has been cloned, and is not itself generated.
func IsSource(object map[string]any) bool {
	if _, labelled := document.Labels(object)[CloneSourceLabel]; !labelled {
		return false
	}
	_, generated := RecordOf(object)
	return !generated
}

// Terminating reports whether an object's deletion has begun.
func Terminating(object map[string]any) bool {
	return document.Get(object, "metadata", "deletionTimestamp") != nil
}

// Version returns an object's resourceVersion.
func Version(object map[string]any) string {
	return document.String(object, "metadata", "resourceVersion")
}

// OfAnyPolicy selects all generated objects.
const OfAnyPolicy = ManagedByLabel + "=" + managedBy + "," + PolicyNameLabel

// OfPolicy selects what a policy has generated.
func OfPolicy(policy types.NamespacedName) labels.Set {
	return labels.Set{ManagedByLabel: managedBy, PolicyNameLabel: policy.Name, PolicyNamespaceLabel: policy.Namespace}
}

// OfTrigger returns the selectors that between them find all that a policy has generated for a trigger, and more:
// what names its UID, what is shared, and what an old version of Kyverno labelled with its name.
func OfTrigger(policy types.NamespacedName, trigger Ref) []labels.Set {
	with := func(key, value string) labels.Set { return labels.Merge(OfPolicy(policy), labels.Set{key: value}) }
	selectors := []labels.Set{with(triggerPrefix+"uid", trigger.UID), with(SharedLabel, "true")}
	if trigger.Name != "" && len(validation.IsValidLabelValue(trigger.Name)) == 0 {
		selectors = append(selectors, with(triggerPrefix+"name", trigger.Name))
	}
	return selectors
}

// OfSourcesLike selects a policy's copies of sources of this one's kind and namespace.
func OfSourcesLike(policy types.NamespacedName, source Ref) labels.Set {
	return labels.Merge(OfPolicy(policy),
		labels.Set{sourcePrefix + "kind": source.Kind, sourcePrefix + "namespace": source.Namespace})
}

// marked returns object with the record on it.
func marked(object map[string]any, record *Record) map[string]any {
	labels, annotations := record.marks()
	return withTexts(withTexts(object, "labels", labels), "annotations", annotations)
}

// unmarked returns object without any record, such as the one that a generated source brings along.
func unmarked(object map[string]any) map[string]any {
	object = without(object, "labels", func(key string) bool { return strings.HasPrefix(key, prefix) })
	return without(object, "annotations", isOurAnnotation)
}

// released returns object as one that no policy looks after.
func released(object map[string]any) map[string]any {
	object = without(object, "labels", func(key string) bool {
		return key == PolicyNameLabel || key == PolicyNamespaceLabel || key == RuleNameLabel || key == SharedLabel
	})
	return without(object, "annotations", isOurAnnotation)
}

func isOurAnnotation(key string) bool { return key == TriggersAnnotation || key == StampAnnotation }

func withTexts(object map[string]any, field string, added map[string]string) map[string]any {
	all := make(map[string]any, len(added))
	maps.Copy(all, document.Map(object, "metadata", field))
	for key, value := range added {
		all[key] = value
	}
	return document.With(object, all, "metadata", field)
}

func without(object map[string]any, field string, unwanted func(key string) bool) map[string]any {
	left := map[string]any{}
	for key, value := range document.Map(object, "metadata", field) {
		if !unwanted(key) {
			left[key] = value
		}
	}
	return document.With(object, left, "metadata", field)
}
