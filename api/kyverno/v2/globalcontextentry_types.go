package v2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
)

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=globalcontextentries,scope=Cluster,shortName=gctxentry,categories=kyverno
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="REFRESH INTERVAL",type=string,JSONPath=`.spec.apiCall.refreshInterval`
// +kubebuilder:printcolumn:name="LAST REFRESH",type=date,JSONPath=`.status.lastRefreshTime`

// GlobalContextEntry keeps data in memory for policies to read through globalReference.
type GlobalContextEntry struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says where the data comes from.
	Spec GlobalContextEntrySpec `json:"spec"`
	// Status is what the operator last observed.
	Status GlobalContextEntryStatus `json:"status,omitempty"`
}

// +kubebuilder:object:root=true

// GlobalContextEntryList is a list of GlobalContextEntry objects.
type GlobalContextEntryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GlobalContextEntry `json:"items"`
}

// GlobalContextEntrySpec has exactly one of kubernetesResource and apiCall.
type GlobalContextEntrySpec struct {
	// KubernetesResource keeps a watched list of objects.
	KubernetesResource *KubernetesResource `json:"kubernetesResource,omitempty"`
	// APICall keeps the reply to a repeated call.
	APICall *RepeatedAPICall `json:"apiCall,omitempty"`
	// Projections are computed whenever the data changes, and read as entry.projection.
	Projections []Projection `json:"projections,omitempty"`
}

// KubernetesResource names objects to watch.
type KubernetesResource struct {
	// Group is the API group, empty for the core group.
	Group string `json:"group,omitempty"`
	// Version is the API version.
	Version string `json:"version"`
	// Resource is the plural name, such as deployments.
	Resource string `json:"resource"`
	// Namespace limits the list. The default is all namespaces.
	Namespace string `json:"namespace,omitempty"`
}

// RepeatedAPICall is a call made at an interval.
type RepeatedAPICall struct {
	kyvernov1.APICall `json:",inline"`

	// RefreshInterval is the time between calls.
	// +kubebuilder:validation:Format=duration
	// +kubebuilder:default="10m"
	RefreshInterval *metav1.Duration `json:"refreshInterval,omitempty"`
	// RetryLimit is the number of attempts that each refresh makes.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=3
	RetryLimit int `json:"retryLimit,omitempty"`
}

// Projection is a named part of an entry's data.
type Projection struct {
	// Name is the projection's name.
	Name string `json:"name"`
	// JMESPath computes it from the data.
	JMESPath string `json:"jmesPath,omitempty"`
}

// GlobalContextEntryStatus records the entry's refreshes.
type GlobalContextEntryStatus struct {
	// Conditions describe the entry's state.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// LastRefreshTime is when the call last succeeded.
	LastRefreshTime *metav1.Time `json:"lastRefreshTime,omitempty"`
	// Ready is never written.
	Ready *bool `json:"ready,omitempty"`
}
