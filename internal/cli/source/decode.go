package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/suggest"
)

// Decode fills a struct from the document. Unknown and repeated keys are errors. The case of a key is ignored, and a
// number or boolean serves where text is expected.
func (d *Document) Decode(into any) error {
	if repeated := d.RepeatedKeys(); len(repeated) > 0 {
		return repeated[0]
	}
	if err := d.checkShape(d.Value, reflect.TypeOf(into), ""); err != nil {
		return err
	}
	if err := yaml.Unmarshal(document.AppendJSON(nil, d.Value), into); err != nil {
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		return d.Position().Errorf("%w", err)
	}
	return nil
}

// checkShape finds what the JSON decoder would refuse or drop, to report it with its line.
func (d *Document) checkShape(value any, t reflect.Type, path string) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if value == nil || t.Kind() == reflect.Interface || reflect.PointerTo(t).Implements(unmarshaler) {
		return nil
	}
	if found, wanted := shapeOf(reflect.TypeOf(value)), shapeOf(t); found != wanted {
		return d.Locate(path).Errorf("%s must be %s, not %s", cmp.Or(path, "the document"), wanted, found)
	}
	var faults []error
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			faults = append(faults, d.checkShape(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i)))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			faults = append(faults, d.checkEntry(key, value[key], t, strings.TrimPrefix(path+"."+key, ".")))
		}
	}
	return errors.Join(faults...)
}

func (d *Document) checkEntry(key string, value any, parent reflect.Type, path string) error {
	if parent.Kind() == reflect.Map {
		return d.checkShape(value, parent.Elem(), path)
	}
	var names []string
	for _, field := range reflect.VisibleFields(parent) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			continue
		}
		if strings.EqualFold(name, key) {
			return d.checkShape(value, field.Type, path)
		}
		names = append(names, name)
	}
	return d.Locate(path).Errorf("unknown field %q%s", path, suggest.Hint(key, names))
}

var unmarshaler = reflect.TypeFor[json.Unmarshaler]()

func shapeOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Map, reflect.Struct:
		return "a map"
	case reflect.Slice:
		return "a list"
	default:
		return "a single value"
	}
}
