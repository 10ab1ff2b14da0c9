package v1alpha2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=policyreports,scope=Namespaced,shortName=polr
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.scope.kind`
// +kubebuilder:printcolumn:name="Name",type=string,JSONPath=`.scope.name`
// +kubebuilder:printcolumn:name="Pass",type=integer,JSONPath=`.summary.pass`
// +kubebuilder:printcolumn:name="Fail",type=integer,JSONPath=`.summary.fail`
// +kubebuilder:printcolumn:name="Warn",type=integer,JSONPath=`.summary.warn`
// +kubebuilder:printcolumn:name="Error",type=integer,JSONPath=`.summary.error`
// +kubebuilder:printcolumn:name="Skip",type=integer,JSONPath=`.summary.skip`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// PolicyReport holds the results of every policy for one namespaced resource.
type PolicyReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Report `json:",inline"`
}

// +kubebuilder:object:root=true

// PolicyReportList is a list of PolicyReport objects.
type PolicyReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PolicyReport `json:"items"`
}

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=clusterpolicyreports,scope=Cluster,shortName=cpolr
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.scope.kind`
// +kubebuilder:printcolumn:name="Name",type=string,JSONPath=`.scope.name`
// +kubebuilder:printcolumn:name="Pass",type=integer,JSONPath=`.summary.pass`
// +kubebuilder:printcolumn:name="Fail",type=integer,JSONPath=`.summary.fail`
// +kubebuilder:printcolumn:name="Warn",type=integer,JSONPath=`.summary.warn`
// +kubebuilder:printcolumn:name="Error",type=integer,JSONPath=`.summary.error`
// +kubebuilder:printcolumn:name="Skip",type=integer,JSONPath=`.summary.skip`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`

// ClusterPolicyReport holds the results of every policy for one cluster-scoped resource.
type ClusterPolicyReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Report `json:",inline"`
}

// +kubebuilder:object:root=true

// ClusterPolicyReportList is a list of ClusterPolicyReport objects.
type ClusterPolicyReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterPolicyReport `json:"items"`
}

// Report is the content of a PolicyReport or a ClusterPolicyReport.
type Report struct {
	// Scope is the resource that the results are about.
	Scope *corev1.ObjectReference `json:"scope,omitempty"`
	// ScopeSelector selects the resources that the results are about. Only other tools set it.
	ScopeSelector *metav1.LabelSelector `json:"scopeSelector,omitempty"`
	// Summary counts the results.
	Summary Summary `json:"summary,omitempty"`
	// Results are sorted by policy, then rule.
	Results []Result `json:"results,omitempty"`
}

// Summary counts results by verdict.
type Summary struct {
	// Pass counts results that passed.
	// +optional
	Pass int `json:"pass"`
	// Fail counts results that failed.
	// +optional
	Fail int `json:"fail"`
	// Warn counts failures of unscored policies.
	// +optional
	Warn int `json:"warn"`
	// Error counts rules that could not be evaluated.
	// +optional
	Error int `json:"error"`
	// Skip counts rules that were skipped.
	// +optional
	Skip int `json:"skip"`
}

// Result is one rule's verdict on a resource.
type Result struct {
	// Source names the engine that judged.
	Source string `json:"source,omitempty"`
	// Policy is a ClusterPolicy's name, or a Policy's namespace/name.
	Policy string `json:"policy"`
	// Rule is the rule's name as run.
	Rule string `json:"rule,omitempty"`
	// Result is the verdict.
	// +kubebuilder:validation:Enum=pass;fail;warn;error;skip
	Result string `json:"result,omitempty"`
	// Message explains the verdict.
	Message string `json:"message,omitempty"`
	// Scored is true unless the policy's failures are only warnings.
	Scored bool `json:"scored,omitempty"`
	// Category comes from the policy's annotation.
	Category string `json:"category,omitempty"`
	// Severity comes from the policy's annotation.
	// +kubebuilder:validation:Enum=critical;high;low;medium;info
	Severity string `json:"severity,omitempty"`
	// Timestamp is when the rule first gave this result.
	Timestamp metav1.Timestamp `json:"timestamp,omitempty"`
	// Properties hold further details.
	Properties map[string]string `json:"properties,omitempty"`
	// Resources are what the result is about, in a report without a scope.
	Resources []corev1.ObjectReference `json:"resources,omitempty"`
	// ResourceSelector selects what the result is about. Only other tools set it.
	ResourceSelector *metav1.LabelSelector `json:"resourceSelector,omitempty"`
}
