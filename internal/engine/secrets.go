package engine

import (
	"encoding/base64"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/document"
)

const (
	// Shorter values occur in any message by chance, and hiding them there would only give them away.
	minSecretLength = 4
	// maxDerived is the bytes of derived values that are kept, each counting for derivedOverhead more than its length.
	maxDerived, derivedOverhead = 8 << 20, 64
	// maxSearch bounds the length of a text times the number of values to look for in it.
	maxSearch = 1 << 30
)

// secrets holds the texts that no message may quote: the values of Secrets, and what functions made of them.
type secrets struct {
	// unread holds documents with Secrets, and other records, until a text needs them. The key is their address,
	// since a loop may note the same one a million times.
	unread map[uintptr]any
	values map[string]bool
	// names holds the Secrets' names and namespaces, which often have a value such as a user's name in them.
	names   map[string]bool
	derived int
}

func newSecrets() *secrets {
	return &secrets{unread: map[uintptr]any{}, values: map[string]bool{}, names: map[string]bool{}}
}

// secretsIn returns the Secrets in an object, a list or an API server's List.
func secretsIn(value any) []any {
	switch document.String(value, "kind") {
	case "Secret":
		return []any{value}
	case "SecretList":
		return document.List(value, "items")
	}
	if items, _ := value.([]any); len(items) > 0 && document.String(items[0], "kind") == "Secret" {
		return items
	}
	return nil
}

func (s *secrets) note(source any) { s.unread[reflect.ValueOf(source).Pointer()] = source }

// merge adds another record, which it leaves as it is.
func (s *secrets) merge(other *secrets) {
	maps.Copy(s.unread, other.unread)
	maps.Copy(s.values, other.values)
	maps.Copy(s.names, other.names)
	s.derived = max(s.derived, other.derived)
}

func (s *secrets) read() {
	for len(s.unread) > 0 {
		for key, source := range s.unread {
			delete(s.unread, key)
			if other, isRecord := source.(*secrets); isRecord {
				s.merge(other)
			} else if list := secretsIn(source); list == nil {
				s.readSecret(document.Map(source)) // A request's object need not state its kind.
			} else {
				for _, secret := range list {
					s.readSecret(document.Map(secret))
				}
			}
		}
	}
}

func (s *secrets) readSecret(secret map[string]any) {
	s.names[document.Name(secret)], s.names[document.Namespace(secret)] = true, true
	s.add(document.String(document.Annotations(secret), "kubectl.kubernetes.io/last-applied-configuration"))
	for _, value := range document.Map(secret, "stringData") {
		s.add(document.String(value))
	}
	for _, value := range document.Map(secret, "data") {
		encoded := document.String(value)
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		s.add(encoded)
		s.add(string(decoded))
	}
}

// add records a value as it stands and as JSON would quote it, and reports whether it is new.
func (s *secrets) add(value string) bool {
	if value = strings.TrimSpace(value); len(value) < minSecretLength || s.values[value] {
		return false
	}
	s.values[value] = true
	if escaped := document.AppendString(nil, value); len(escaped) > len(value)+2 {
		s.values[string(escaped[1:len(escaped)-1])] = true
	}
	return true
}

// quotedIn returns the values that a text holds. Past the limits it is not sure, and any of the text may be secret.
func (s *secrets) quotedIn(text string) (quoted []string, sure bool) {
	if len(text) < minSecretLength {
		return nil, true
	}
	if s.read(); s.derived > maxDerived || len(s.values) > maxSearch/len(text) {
		return nil, false
	}
	for value := range s.values {
		if strings.Contains(text, value) {
			quoted = append(quoted, value)
		}
	}
	return quoted, true
}

// derive records the strings that a function has made of a text with a secret in it. A function that is given an
// object, such as keys or merge, only moves strings about, and a certificate's fields are public.
func (s *secrets) derive(function string, arguments []any, result any) {
	switch result.(type) {
	case string:
		if slices.Contains(arguments, result) {
			return
		}
	case []any, map[string]any:
		if _, parsesText := arguments[0].(string); !parsesText || function == "x509_decode" {
			return
		}
	default:
		return
	}
	if slices.ContainsFunc(arguments, s.isSecretText) {
		s.addDerived(result)
	}
}

// isSecretText reports whether a string, or one in a list, holds a secret.
func (s *secrets) isSecretText(value any) bool {
	switch v := value.(type) {
	case string:
		quoted, sure := s.quotedIn(v)
		return !sure || len(quoted) > 0 && !s.names[v]
	case []any:
		return slices.ContainsFunc(v, s.isSecretText)
	default:
		return false
	}
}

func (s *secrets) addDerived(value any) {
	switch v := value.(type) {
	case string:
		if s.derived <= maxDerived && !s.names[v] && s.add(v) {
			s.derived += len(v) + derivedOverhead
		}
	case []any:
		for _, item := range v {
			s.addDerived(item)
		}
	case map[string]any:
		for _, member := range v {
			s.addDerived(member)
		}
	}
}
