package offline

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pedalion/pedalion/internal/cli/source"
	"github.com/pedalion/pedalion/internal/engine/document"
)

// Header is the optional top of a file in the CLI's own formats.
type Header struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Metadata   map[string]any `json:"metadata"`
}

// Values stands in for what a cluster would supply: variables, the labels of namespaces, and subresources.
type Values struct {
	Header
	Global            Variables          `json:"globalValues"`
	Policies          []PolicyValues     `json:"policies"`
	NamespaceSelector []NamespaceLabels  `json:"namespaceSelector"`
	Namespaces        []corev1.Namespace `json:"namespaces"`
	Subresources      []Subresource      `json:"subresources"`
}

// PolicyValues are the variables of one policy.
type PolicyValues struct {
	Name      string           `json:"name"`
	Resources []ResourceValues `json:"resources"`
	Rules     []RuleValues     `json:"rules"`
}

// ResourceValues are the variables for resources of one name.
type ResourceValues struct {
	Name   string    `json:"name"`
	Values Variables `json:"values"`
}

// RuleValues are the variables of a rule and of its copies for Pod controllers.
type RuleValues struct {
	Name   string    `json:"name"`
	Values Variables `json:"values"`
	// ForEachValues are lists, of which only the first item counts.
	ForEachValues Variables `json:"foreachValues"`
}

// NamespaceLabels gives a namespace its labels.
type NamespaceLabels struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

// Subresource says that documents of one kind are requests to a subresource of another.
type Subresource struct {
	Subresource metav1.APIResource `json:"subresource"`
	Parent      metav1.APIResource `json:"parentResource"`
}

// UserInfo is the requester.
type UserInfo struct {
	Header
	Roles        []string                  `json:"roles"`
	ClusterRoles []string                  `json:"clusterRoles"`
	User         authenticationv1.UserInfo `json:"userInfo"`
}

// LoadFile reads a file that holds one document of the CLI's own formats, such as Values or UserInfo.
func LoadFile[T any](reader source.Reader, path string) (*T, error) {
	documents, err := reader.Documents(path)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return new(T), nil
	case len(documents) > 1:
		return nil, documents[1].Position().Errorf("expected one document in this file")
	}
	loaded := new(T)
	return loaded, documents[0].Decode(loaded)
}

// Check reports a value that could only be a mistake.
func (v *Values) Check() error {
	operation := document.Get(v.Global.tree(), "request", "operation")
	if operation != nil && !slices.Contains([]any{"", "CREATE", "UPDATE", "DELETE", "CONNECT"}, operation) {
		return fmt.Errorf("globalValues: request.operation is %v; expected CREATE, UPDATE, DELETE or CONNECT", operation)
	}
	return nil
}

// forResource returns the variables that a policy sees for a resource, as a tree.
func (v *Values) forResource(policy, resource string) map[string]any {
	tree := v.Global.tree()
	for _, p := range v.Policies {
		for _, r := range p.Resources {
			if p.Name == policy && r.Name == resource {
				tree = merge(tree, r.Values.tree())
			}
		}
	}
	return tree
}

// forRule returns the variables of a rule as a tree. The first entry that names the rule counts.
func (v *Values) forRule(policy, rule string) map[string]any {
	for _, p := range v.Policies {
		for _, r := range p.Rules {
			if p.Name == policy && NamesRule(r.Name, rule) {
				return merge(r.Values.tree(), r.ForEachValues.firstItems().tree())
			}
		}
	}
	return nil
}

// NamesRule reports whether name is the rule's, or that of the rule from which it was derived for Pod controllers.
func NamesRule(name, rule string) bool {
	const longest = 63
	return slices.ContainsFunc([]string{"autogen-" + name, "autogen-cronjob-" + name}, func(derived string) bool {
		return rule == name || rule == derived[:min(len(derived), longest)]
	})
}

// namespaceLabels returns the labels that the values give a namespace.
func (v *Values) namespaceLabels(name string) (labels map[string]string, found bool) {
	for _, namespace := range v.NamespaceSelector {
		if namespace.Name == name {
			labels, found = namespace.Labels, true
		}
	}
	for _, namespace := range v.Namespaces {
		if namespace.Name == name {
			labels, found = namespace.Labels, true
		}
	}
	return labels, found
}

// Variables maps dotted paths to values. A segment that contains a dot is written in double quotes.
type Variables map[string]any

// UnmarshalJSON keeps integers exact.
func (v *Variables) UnmarshalJSON(text []byte) (err error) {
	if string(text) != "null" {
		*v, err = document.DecodeObject(text)
	}
	return err
}

var pathSegment = regexp.MustCompile(`"[^"]*"|[^.]+`)

// tree nests each value under the segments of its path. Longer paths refine shorter ones.
func (v Variables) tree() map[string]any {
	var tree map[string]any
	for _, path := range slices.Sorted(maps.Keys(v)) {
		keys := pathSegment.FindAllString(path, -1)
		for i, key := range keys {
			keys[i] = strings.Trim(key, `"`)
		}
		if len(keys) > 0 {
			tree = merge(tree, document.With(nil, v[path], keys...))
		}
	}
	return tree
}

func (v Variables) firstItems() Variables {
	first := Variables{}
	for path, value := range v {
		if list := document.List(value); len(list) > 0 {
			first[path] = list[0]
		}
	}
	return first
}

// merge lays one tree over another, changing neither. Either may be nil.
func merge(base, overlay map[string]any) map[string]any {
	if len(overlay) == 0 {
		return base
	}
	return document.Map(document.Merge(base, overlay))
}
