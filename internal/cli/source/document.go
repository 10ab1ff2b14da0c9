package source

import (
	"fmt"
	"strings"
)

// Document is one value of a file.
type Document struct {
	// Value has the types of package document.
	Value any

	outline *outline // nil if the value was not read from a file
	prefix  string   // the path to Value within the outline, for an item of a list
}

// Object returns the value if it is a map, else nil.
func (d *Document) Object() map[string]any {
	object, _ := d.Value.(map[string]any)
	return object
}

// APIVersion returns the object's apiVersion, or "".
func (d *Document) APIVersion() string { return d.text("apiVersion") }

// Kind returns the object's kind, or "".
func (d *Document) Kind() string { return d.text("kind") }

func (d *Document) text(key string) string {
	text, _ := d.Object()[key].(string)
	return text
}

// Items returns the members of a Kubernetes list or a plain list, at any depth, or else the document itself.
func (d *Document) Items() []*Document {
	list, isList := d.Value.([]any)
	prefix := d.prefix
	if items, found := d.Object()["items"]; found && strings.HasSuffix(d.Kind(), "List") {
		list, isList = items.([]any)
		isList = isList || items == nil
		prefix += ".items"
	}
	if !isList {
		return []*Document{d}
	}
	var items []*Document
	for i, value := range list {
		item := &Document{Value: value, outline: d.outline, prefix: fmt.Sprintf("%s[%d]", prefix, i)}
		// The API server leaves the kind out of the items of a PodList.
		if kind := strings.TrimSuffix(d.Kind(), "List"); kind != "" && item.Object() != nil && item.Kind() == "" {
			item.Object()["apiVersion"], item.Object()["kind"] = d.APIVersion(), kind
		}
		items = append(items, item.Items()...)
	}
	return items
}

// CheckObject returns an error unless the document is a Kubernetes object.
func (d *Document) CheckObject() error {
	switch {
	case d.Object() == nil:
		return d.Position().Errorf("not a Kubernetes object: expected apiVersion, kind and metadata")
	case d.Kind() == "":
		return d.Position().Errorf("not a Kubernetes object: kind is missing")
	case d.APIVersion() == "":
		return d.Position().Errorf("the %s has no apiVersion", d.Kind())
	default:
		return nil
	}
}
