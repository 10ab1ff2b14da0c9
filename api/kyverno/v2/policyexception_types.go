package v2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
)

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=policyexceptions,scope=Namespaced,shortName=polex,categories=kyverno
// +kubebuilder:storageversion

// PolicyException excuses some resources from some rules.
type PolicyException struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the rules and the resources.
	Spec PolicyExceptionSpec `json:"spec"`
}

// +kubebuilder:object:root=true

// PolicyExceptionList is a list of PolicyException objects.
type PolicyExceptionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PolicyException `json:"items"`
}

// PolicyExceptionSpec names rules, and the resources that they do not apply to.
type PolicyExceptionSpec struct {
	// Exceptions name the rules.
	Exceptions []ExceptedRules `json:"exceptions"`
	// Match selects the resources: {any: [filters]}, {all: [filters]} or a plain list, as in a policy's rule.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Match kyvernov1.MatchResources `json:"match"`
	// Conditions must hold too. They see the rule's variables.
	Conditions *kyvernov1.Conditions `json:"conditions,omitempty"`
	// PodSecurity excuses only these controls of a podSecurity rule.
	PodSecurity []kyvernov1.PodSecurityExclusion `json:"podSecurity,omitempty"`
	// Background must be false for match to name requesters. The default is true.
	Background *bool `json:"background,omitempty"`
}

// ExceptedRules names rules of one policy.
type ExceptedRules struct {
	// PolicyName is a ClusterPolicy's name, or a Policy's namespace/name.
	PolicyName string `json:"policyName"`
	// RuleNames are wildcards for the rules as run, so autogen rules must be named too.
	RuleNames []string `json:"ruleNames"`
}
