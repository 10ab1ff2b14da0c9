package notify

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/suggest"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// ReceiverLabel marks, with the value "true", a Secret of the manager's namespace that describes a receiver.
const ReceiverLabel = "pedalion.io/notification-receiver"

// Receiver is a webhook, and the notifications that it wants.
type Receiver struct {
	name    string
	url     string
	format  Format
	hmacKey []byte
	// An empty list lets everything through.
	types, severities, policies, namespaces []string
}

var (
	receiverKeys = []string{"url", "hmacKey", "format", "types", "severities", "policies", "namespaces"}
	formats      = []string{string(JSON), string(CloudEvents), string(Slack)}
	types        = []string{string(Denied), string(Violation), string(Resolved)}
	severities   = []string{"critical", "high", "medium", "low", "info"}
)

// ParseReceiver reads the data of a Secret. Its errors quote neither the URL nor the key.
func ParseReceiver(name string, data map[string][]byte) (*Receiver, error) {
	text := func(key string) string { return strings.TrimSpace(string(data[key])) }
	r := &Receiver{
		name: name, url: text("url"), format: cmp.Or(Format(text("format")), JSON), hmacKey: data["hmacKey"],
		types: split(text("types")), severities: split(text("severities")),
		policies: split(text("policies")), namespaces: split(text("namespaces")),
	}
	path := field.NewPath("data")
	errs := slices.Concat(
		checkURL(r.url, path.Child("url")),
		checkChoices([]string{string(r.format)}, formats, path.Child("format")),
		checkChoices(r.types, types, path.Child("types")),
		checkChoices(r.severities, severities, path.Child("severities")),
	)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if !slices.Contains(receiverKeys, key) {
			errs = append(errs, field.Forbidden(path.Child(key), "unknown key"+suggest.Hint(key, receiverKeys)))
		}
	}
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	return r, nil
}

func split(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}

func checkURL(text string, path *field.Path) field.ErrorList {
	if text == "" {
		return field.ErrorList{field.Required(path, "")}
	}
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "must be an http or https URL")}
	}
	return nil
}

func checkChoices(values, choices []string, path *field.Path) (errs field.ErrorList) {
	for _, value := range values {
		if !slices.Contains(choices, value) {
			errs = append(errs, field.NotSupported(path, value, choices))
		}
	}
	return errs
}

func (r *Receiver) wants(n *Notification) bool {
	return passes(r.types, string(n.Type)) && passes(r.severities, n.Severity) &&
		passes(r.policies, n.Policy) && passes(r.namespaces, n.Resource.Namespace)
}

func passes(patterns []string, value string) bool {
	return len(patterns) == 0 ||
		slices.ContainsFunc(patterns, func(pattern string) bool { return wildcard.Match(pattern, value) })
}
