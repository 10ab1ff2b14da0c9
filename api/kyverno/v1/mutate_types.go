package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Mutation patches a resource in exactly one way.
type Mutation struct {
	// PatchStrategicMerge is an overlay to merge into the resource. Its keys may be anchors.
	PatchStrategicMerge *JSON `json:"patchStrategicMerge,omitempty"`
	// PatchesJSON6902 is a list of RFC 6902 operations, as YAML or JSON text.
	PatchesJSON6902 string `json:"patchesJson6902,omitempty"`
	// ForEach patches the resource once for each element of lists.
	ForEach []ForEachMutation `json:"foreach,omitempty"`
	// Targets are existing objects to patch in place of the resource, which is then the trigger.
	Targets []Target `json:"targets,omitempty"`
	// MutateExistingOnPolicyUpdate overrides the policy's field of that name.
	MutateExistingOnPolicyUpdate *bool `json:"mutateExistingOnPolicyUpdate,omitempty"`
}

// ForEachMutation patches a resource once for each element of a list.
type ForEachMutation struct {
	// List is a JMESPath expression, without braces, that gives the elements.
	List string `json:"list,omitempty"`
	// Order is the direction of the walk. The default is Descending for patchStrategicMerge, else Ascending.
	// +kubebuilder:validation:Enum=Ascending;Descending
	Order string `json:"order,omitempty"`
	// Context declares variables afresh for each element.
	Context []ContextEntry `json:"context,omitempty"`
	// Preconditions pass over an element unless they hold.
	Preconditions *Conditions `json:"preconditions,omitempty"`
	// PatchStrategicMerge is an overlay to merge into the whole resource.
	PatchStrategicMerge *JSON `json:"patchStrategicMerge,omitempty"`
	// PatchesJSON6902 is a list of RFC 6902 operations on the whole resource.
	PatchesJSON6902 string `json:"patchesJson6902,omitempty"`
	// ForEach is a nested list of entries like this one.
	ForEach *JSON `json:"foreach,omitempty"`
}

// Target selects existing objects. Its name and namespace take wildcards.
type Target struct {
	ResourceSpec `json:",inline"`

	// Selector tests the objects' labels, unless name and namespace pick one object.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Context declares variables afresh for each object, which is the variable target.
	Context []ContextEntry `json:"context,omitempty"`
	// Preconditions pass over an object unless they hold.
	Preconditions *JSON `json:"preconditions,omitempty"`
}

// ResourceSpec identifies an object.
type ResourceSpec struct {
	// APIVersion is the object's group and version.
	APIVersion string `json:"apiVersion,omitempty"`
	// Kind is the object's kind.
	Kind string `json:"kind,omitempty"`
	// Namespace is the object's namespace.
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name,omitempty"`
	// UID is the object's UID.
	UID string `json:"uid,omitempty"`
}
