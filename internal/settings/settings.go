// Package settings reads the kyverno ConfigMap, and publishes what it says whenever it changes.
package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pedalion/pedalion/internal/engine/imageref"
)

// ConfigMapName is the ConfigMap's name, in the manager's namespace.
const ConfigMapName = "kyverno"

// Settings is what the ConfigMap says. Nobody may modify it.
type Settings struct {
	// Filters name the resources that admission lets through unjudged.
	Filters Filters
	// Requesters are those whom admission lets through unjudged.
	Requesters Requesters

	// Selectors and MatchConditions narrow the resource webhooks.
	Selectors       Selectors
	MatchConditions []admissionregistrationv1.MatchCondition
	// WebhookAnnotations and WebhookLabels go on every webhook configuration.
	WebhookAnnotations, WebhookLabels map[string]string

	Images imageref.Defaults
	// MaxContextSize caps the bytes that a rule's context loads.
	MaxContextSize int64
	// GenerateSuccessEvents allows PolicyApplied events, for SuccessEventActions or, without any, for all actions.
	GenerateSuccessEvents bool
	SuccessEventActions   []string
	// UpdateRequestThreshold is how many UpdateRequests may be stored at once.
	UpdateRequestThreshold int
}

// Selectors narrow the resource webhooks.
type Selectors struct {
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	ObjectSelector    *metav1.LabelSelector `json:"objectSelector,omitempty"`
}

// Parse reads the ConfigMap's data. A value that cannot be read acts as absent, and the error names its key.
func Parse(data map[string]string) (*Settings, error) {
	p := &parser{data: data}
	s := &Settings{
		Filters: read(p, "resourceFilters", nil, parseFilters),
		Requesters: Requesters{
			usernames:    parseNames(data["excludeUsernames"]),
			groups:       parseNames(data["excludeGroups"]),
			roles:        parseNames(data["excludeRoles"]),
			clusterRoles: parseNames(data["excludeClusterRoles"]),
		},
		Selectors:          read(p, "webhooks", Selectors{}, parseSelectors),
		MatchConditions:    read(p, "matchConditions", nil, parseJSON[[]admissionregistrationv1.MatchCondition]),
		WebhookAnnotations: read(p, "webhookAnnotations", nil, parseJSON[map[string]string]),
		WebhookLabels:      read(p, "webhookLabels", nil, parseJSON[map[string]string]),
		Images: imageref.Defaults{
			Registry:     read(p, "defaultRegistry", "docker.io", parseRegistry),
			OmitRegistry: !read(p, "enableDefaultRegistryMutation", true, strconv.ParseBool),
		},
		MaxContextSize:         read(p, "maxContextSize", 2<<20, parseSize),
		GenerateSuccessEvents:  read(p, "generateSuccessEvents", false, strconv.ParseBool),
		SuccessEventActions:    splitList(data["successEventActions"]),
		UpdateRequestThreshold: read(p, "updateRequestThreshold", 1000, strconv.Atoi),
	}
	return s, errors.Join(p.errs...)
}

// Defaults returns the settings that apply without the ConfigMap: those of Kyverno's Helm chart.
func Defaults(namespace string) *Settings {
	var filters strings.Builder
	for _, name := range []string{namespace, "kube-system", "kube-public", "kube-node-lease"} {
		fmt.Fprintf(&filters, "[*/*,%s,*]", name)
	}
	for _, kind := range []string{
		"Event", "Node", "Node/?*", "APIService", "APIService/?*", "TokenReview", "SubjectAccessReview",
		"SelfSubjectAccessReview", "Binding", "Pod/binding", "ReplicaSet", "ReplicaSet/?*", "EphemeralReport",
		"ClusterEphemeralReport",
	} {
		fmt.Fprintf(&filters, "[%s,*,*]", kind)
	}
	s, _ := Parse(map[string]string{"resourceFilters": filters.String(), "excludeGroups": "system:nodes"})
	s.WebhookAnnotations = map[string]string{"admissions.enforcer/disabled": "true"}
	s.Selectors.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"kube-system"}},
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{namespace}},
	}}
	return s
}

type parser struct {
	data map[string]string
	errs []error
}

func read[T any](p *parser, key string, absent T, parse func(string) (T, error)) T {
	text := strings.TrimSpace(p.data[key])
	if text == "" {
		return absent
	}
	value, err := parse(text)
	if err != nil {
		p.errs = append(p.errs, fmt.Errorf("%s: %w", key, err))
		return absent
	}
	return value
}

func parseJSON[T any](text string) (T, error) {
	var value T
	err := json.Unmarshal([]byte(text), &value)
	return value, err
}

func parseSelectors(text string) (Selectors, error) {
	// Older releases of Kyverno wrote a list of one.
	if list, err := parseJSON[[]Selectors](text); err == nil && len(list) > 0 {
		return list[0], nil
	}
	return parseJSON[Selectors](text)
}

func parseRegistry(text string) (string, error) {
	if _, err := imageref.Parse(text+"/image", imageref.Defaults{}); err != nil {
		return "", fmt.Errorf("%q is not a host name with an optional path", text)
	}
	return text, nil
}

func parseSize(text string) (int64, error) {
	size, err := resource.ParseQuantity(text)
	return size.Value(), err
}

func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
