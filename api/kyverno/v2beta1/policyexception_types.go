package v2beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
)

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=policyexceptions,scope=Namespaced,shortName=polex,categories=kyverno

// PolicyException excuses some resources from some rules.
type PolicyException struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the rules and the resources.
	Spec kyvernov2.PolicyExceptionSpec `json:"spec"`
}

// +kubebuilder:object:root=true

// PolicyExceptionList is a list of PolicyException objects.
type PolicyExceptionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PolicyException `json:"items"`
}
