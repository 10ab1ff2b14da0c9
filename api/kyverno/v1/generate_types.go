package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Generation creates objects for each resource that the rule matches, its trigger.
type Generation struct {
	GeneratedResource `json:",inline"`

	// ForEach generates once for each element of lists.
	ForEach []ForEachGeneration `json:"foreach,omitempty"`
	// Synchronize keeps the objects as the rule says, and deletes them with their trigger, source or rule.
	Synchronize bool `json:"synchronize,omitempty"`
	// GenerateExisting overrides the policy's field of that name.
	GenerateExisting *bool `json:"generateExisting,omitempty"`
	// OrphanDownstreamOnPolicyDelete keeps synchronized objects when the rule or policy goes.
	OrphanDownstreamOnPolicyDelete bool `json:"orphanDownstreamOnPolicyDelete,omitempty"`
}

// GeneratedResource names what to create, and where its content comes from.
type GeneratedResource struct {
	ResourceSpec `json:",inline"`

	// Data is the object's content.
	Data *JSON `json:"data,omitempty"`
	// Clone names an object of the same kind to copy.
	Clone *CloneSource `json:"clone,omitempty"`
	// CloneList selects objects to copy under their own names.
	CloneList *CloneList `json:"cloneList,omitempty"`
}

// CloneSource names an object to copy.
type CloneSource struct {
	// Name is the source's name.
	Name string `json:"name,omitempty"`
	// Namespace is the source's namespace.
	Namespace string `json:"namespace,omitempty"`
}

// CloneList selects objects to copy.
type CloneList struct {
	// Kinds are written [group/][version/]Kind.
	Kinds []string `json:"kinds,omitempty"`
	// Namespace holds the sources.
	Namespace string `json:"namespace,omitempty"`
	// Selector tests the sources' labels.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// ForEachGeneration generates once for each element of a list.
type ForEachGeneration struct {
	GeneratedResource `json:",inline"`

	// List is a JMESPath expression, without braces, that gives the elements.
	List string `json:"list,omitempty"`
	// Context declares variables afresh for each element.
	Context []ContextEntry `json:"context,omitempty"`
	// Preconditions pass over an element unless they hold.
	Preconditions *Conditions `json:"preconditions,omitempty"`
}
