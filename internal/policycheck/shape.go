package policycheck

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/suggest"
)

// opaque lists the types that decode themselves.
var opaque = []reflect.Type{
	reflect.TypeFor[kyvernov1.JSON](), reflect.TypeFor[metav1.ObjectMeta](), reflect.TypeFor[metav1.Duration](),
}

// enums gives the values of the enumerations that compiling does not check.
var enums = map[reflect.Type][]string{
	reflect.TypeFor[kyvernov1.ApplyRules]():                      {"All", "One"},
	reflect.TypeFor[kyvernov1.FailureAction]():                   {"Audit", "Enforce", "Skip", "audit", "enforce"},
	reflect.TypeFor[admissionregistrationv1.FailurePolicyType](): {"Fail", "Ignore"},
	reflect.TypeFor[admissionregistrationv1.OperationType]():     {"CREATE", "UPDATE", "DELETE", "CONNECT"},
	reflect.TypeFor[metav1.DeletionPropagation]():                {"Foreground", "Background", "Orphan"},
}

// enumFields does the same for the enumerations that are plain strings in Go.
var enumFields = map[string][]string{"order": {"Ascending", "Descending"}, "method": {"GET", "POST"}}

// checkShape does what a CRD's schema does, for files and for the fields that the schema leaves untyped.
// It reports whether every value has the right type, so that the document can be decoded.
func (f *Findings) checkShape(value any, want reflect.Type, path *field.Path) bool {
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	if value == nil || slices.Contains(opaque, want) {
		return true
	}
	if _, isList := value.([]any); isList && want == reflect.TypeFor[kyvernov1.MatchResources]() {
		want = reflect.TypeFor[[]kyvernov1.ResourceFilter]()
	}
	if found, wanted := typeOfValue(value), typeOfField(want); found != wanted {
		f.add(field.TypeInvalid(path, field.OmitValueType{}, "must be "+wanted+", not "+found))
		return false
	}

	ok := true
	switch value := value.(type) {
	case string:
		f.checkEnum(value, enums[want], path)
	case []any:
		for i, item := range value {
			ok = f.checkShape(item, want.Elem(), path.Index(i)) && ok
		}
	case map[string]any:
		if want.Kind() == reflect.Struct {
			return f.checkFields(value, want, path)
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			ok = f.checkShape(value[key], want.Elem(), path.Key(key)) && ok
		}
	}
	return ok
}

func (f *Findings) checkEnum(value string, values []string, path *field.Path) {
	if values != nil && value != "" && !slices.Contains(values, value) {
		err := field.NotSupported(path, value, values)
		err.Detail += suggest.Hint(value, values)
		f.add(err)
	}
}

func (f *Findings) checkFields(object map[string]any, want reflect.Type, path *field.Path) bool {
	fields := fieldsOf(want)
	names := slices.Sorted(maps.Keys(fields))
	ok := true
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if known, isKnown := fields[key]; isKnown {
			ok = f.checkShape(object[key], known.shape, path.Child(key)) && ok
			f.checkEnum(document.String(object, key), enumFields[key], path.Child(key))
		} else {
			hint := cmp.Or(suggest.Hint(key, names), homeOf(key, names, fields))
			f.add(field.Forbidden(path.Child(key), "unknown field"+hint).WithOrigin(UnknownField))
		}
	}
	for _, name := range names {
		if _, present := object[name]; fields[name].required && !present {
			f.require(path.Child(name), "")
		}
	}
	return ok
}

// homeOf returns a hint for a key that is indented too little: the siblings in which it would be known.
func homeOf(key string, names []string, fields map[string]knownField) string {
	var homes []string
	for _, name := range names {
		t := fields[name].shape
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() == reflect.Struct && fieldsOf(t)[key].shape != nil {
			homes = append(homes, name)
		}
	}
	if len(homes) == 0 {
		return ""
	}
	return "; indent it under " + strings.Join(homes, " or ")
}

type knownField struct {
	shape    reflect.Type
	required bool
}

// fieldsOf lists the JSON fields of a struct.
func fieldsOf(t reflect.Type) map[string]knownField {
	fields := map[string]knownField{}
	for member := range t.Fields() {
		name, options, _ := strings.Cut(member.Tag.Get("json"), ",")
		switch {
		case member.Anonymous && name == "":
			maps.Copy(fields, fieldsOf(member.Type))
		case name == "foreach" && member.Type == reflect.TypeFor[*kyvernov1.JSON]():
			// A CRD cannot be recursive, so the API keeps nested entries as raw JSON.
			fields[name] = knownField{shape: reflect.SliceOf(t)}
		case name == "attestor":
			fields[name] = knownField{shape: reflect.TypeFor[kyvernov1.AttestorSet]()}
		case name != "-":
			fields[name] = knownField{shape: member.Type, required: options == ""}
		}
	}
	return fields
}

const (
	aMap     = "a map"
	aList    = "a list"
	aString  = "a string"
	aBoolean = "a boolean"
	anInt    = "an integer"
)

func typeOfValue(value any) string {
	if number, isNumber := document.Number(value); isNumber {
		if number != math.Trunc(number) {
			return "a fraction"
		}
		return anInt
	}
	return typeOfField(reflect.TypeOf(value))
}

func typeOfField(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return aMap
	case reflect.Slice:
		return aList
	case reflect.String:
		return aString
	case reflect.Bool:
		return aBoolean
	default:
		return anInt
	}
}
