package engine

import (
	"maps"

	"github.com/pedalion/pedalion/internal/engine/document"
)

// storedFields are the metadata that belong to one stored object, and so to no copy of it.
var storedFields = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	"managedFields", "selfLink",
}

// CopyOf returns what a clone or cloneList makes of a source. It returns false if that would be the source itself.
func (d *Downstream) CopyOf(source map[string]any) (map[string]any, bool) {
	name := d.Name
	if d.Clone == nil {
		name = document.Name(source)
	}
	moved := d.Namespace != document.Namespace(source)
	if name == document.Name(source) && (!moved || document.Namespace(source) == "") {
		return nil, false
	}
	metadata := map[string]any{}
	maps.Copy(metadata, document.Map(source, "metadata"))
	for _, field := range storedFields {
		delete(metadata, field)
	}
	metadata["name"] = name
	if moved && document.Namespace(source) != "" {
		metadata["namespace"] = d.Namespace
		delete(metadata, "ownerReferences") // An owner must be in its dependent's namespace.
	}
	return document.With(source, metadata, "metadata"), true
}

// NoteSecret tells the evaluation of an object that its caller read or is about to write,
// so that Redact also hides that object's data, if it is a Secret.
func (e *Evaluation) NoteSecret(object map[string]any) { e.noteSecrets(object) }
