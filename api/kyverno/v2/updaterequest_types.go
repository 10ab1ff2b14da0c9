package v2

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
)

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=updaterequests,scope=Namespaced,shortName=ur,categories=kyverno
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Policy",type=string,JSONPath=`.spec.policy`
// +kubebuilder:printcolumn:name="RuleType",type=string,JSONPath=`.spec.requestType`
// +kubebuilder:printcolumn:name="ResourceKind",type=string,JSONPath=`.spec.resource.kind`
// +kubebuilder:printcolumn:name="ResourceName",type=string,JSONPath=`.spec.resource.name`
// +kubebuilder:printcolumn:name="ResourceNamespace",type=string,JSONPath=`.spec.resource.namespace`
// +kubebuilder:printcolumn:name="status",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`

// UpdateRequest is queued generate or mutate-existing work. It is deleted once done.
type UpdateRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the work.
	Spec UpdateRequestSpec `json:"spec"`
	// Status is what the operator last observed.
	Status UpdateRequestStatus `json:"status,omitempty"`
}

// +kubebuilder:object:root=true

// UpdateRequestList is a list of UpdateRequest objects.
type UpdateRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []UpdateRequest `json:"items"`
}

// UpdateRequestSpec describes queued work.
type UpdateRequestSpec struct {
	// Type is generate or mutate. The cel- types belong to policy kinds that are not run here.
	// +kubebuilder:validation:Enum=mutate;generate;cel-generate;cel-mutate
	Type string `json:"requestType,omitempty"`
	// Policy is a ClusterPolicy's name, or a Policy's namespace/name.
	Policy string `json:"policy"`
	// Rule names the rule, unless ruleContext does.
	// +optional
	Rule string `json:"rule"`
	// Resource is the trigger, unless ruleContext names it.
	Resource kyvernov1.ResourceSpec `json:"resource,omitempty"`
	// DeleteDownstream removes what the rule generated for the trigger.
	// +optional
	DeleteDownstream bool `json:"deleteDownstream"`
	// Synchronize records the rule's synchronize field.
	Synchronize bool `json:"synchronize,omitempty"`
	// RuleContext lists several rules and triggers of the policy.
	RuleContext []RuleContext `json:"ruleContext,omitempty"`
	// Context holds the request that caused the work.
	Context RequestContext `json:"context,omitempty"`
}

// RuleContext is the work of one rule for one trigger.
type RuleContext struct {
	// Rule names the rule.
	Rule string `json:"rule"`
	// Trigger is the resource that the rule matched.
	Trigger kyvernov1.ResourceSpec `json:"trigger"`
	// DeleteDownstream removes what the rule generated for the trigger.
	// +optional
	DeleteDownstream bool `json:"deleteDownstream"`
	// Synchronize records the rule's synchronize field.
	Synchronize bool `json:"synchronize,omitempty"`
	// CacheRestore belongs to policy kinds that are not run here.
	CacheRestore bool `json:"cacheRestore,omitempty"`
}

// RequestContext holds the request that caused some work.
type RequestContext struct {
	// UserInfo describes the requester.
	UserInfo Requester `json:"userInfo,omitempty"`
	// AdmissionRequestInfo describes the request.
	AdmissionRequestInfo AdmissionRequestInfo `json:"admissionRequestInfo,omitempty"`
}

// Requester describes who made a request.
type Requester struct {
	// UserInfo is the identity that the API server authenticated.
	UserInfo authenticationv1.UserInfo `json:"userInfo,omitempty"`
	// Roles are bound to the requester, each written namespace:name.
	Roles []string `json:"roles,omitempty"`
	// ClusterRoles are bound to the requester.
	ClusterRoles []string `json:"clusterRoles,omitempty"`
	// Synchronize is kept for requests that Kyverno stored.
	Synchronize bool `json:"synchronize,omitempty"`
}

// AdmissionRequestInfo describes a request.
type AdmissionRequestInfo struct {
	// Operation is CREATE, UPDATE, DELETE or CONNECT.
	Operation string `json:"operation,omitempty"`
	// AdmissionRequest holds those parts of the AdmissionRequest that the rules read.
	AdmissionRequest *kyvernov1.JSON `json:"admissionRequest,omitempty"`
}

// UpdateRequestStatus says how the work is going.
type UpdateRequestStatus struct {
	// State is Pending, or Failed while the work waits to be tried again.
	State string `json:"state,omitempty"`
	// Message says what the work waits for, or gives the last error.
	Message string `json:"message,omitempty"`
	// RetryCount counts the failed attempts.
	RetryCount int `json:"retryCount,omitempty"`
	// GeneratedResources are objects that the work made, or is to delete.
	GeneratedResources []kyvernov1.ResourceSpec `json:"generatedResources,omitempty"`
}
