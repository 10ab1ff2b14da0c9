package document

import "k8s.io/apimachinery/pkg/runtime/schema"

// Name returns an object's metadata.name.
func Name(object map[string]any) string { return String(object["metadata"], "name") }

// Namespace returns an object's metadata.namespace.
func Namespace(object map[string]any) string { return String(object["metadata"], "namespace") }

// UID returns an object's metadata.uid.
func UID(object map[string]any) string { return String(object["metadata"], "uid") }

// Labels returns an object's metadata.labels.
func Labels(object map[string]any) map[string]any { return Map(object["metadata"], "labels") }

// Annotations returns an object's metadata.annotations.
func Annotations(object map[string]any) map[string]any { return Map(object["metadata"], "annotations") }

// Texts copies labels or annotations. A value that is no string becomes empty.
func Texts(object map[string]any) map[string]string {
	texts := make(map[string]string, len(object))
	for key, value := range object {
		texts[key], _ = value.(string)
	}
	return texts
}

// Kind returns an object's group, version and kind.
func Kind(object map[string]any) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(String(object, "apiVersion"), String(object, "kind"))
}
