package v2alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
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
	Spec kyvernov2.GlobalContextEntrySpec `json:"spec"`
	// Status is what the operator last observed.
	Status kyvernov2.GlobalContextEntryStatus `json:"status,omitempty"`
}

// +kubebuilder:object:root=true

// GlobalContextEntryList is a list of GlobalContextEntry objects.
type GlobalContextEntryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GlobalContextEntry `json:"items"`
}
