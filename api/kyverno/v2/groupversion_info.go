// Package v2 defines exceptions, cleanup policies, global context entries and queued work.
// +kubebuilder:object:generate=true
// +groupName=kyverno.io
package v2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "kyverno.io", Version: "v2"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&PolicyException{}, &PolicyExceptionList{},
		&UpdateRequest{}, &UpdateRequestList{},
		&ClusterCleanupPolicy{}, &ClusterCleanupPolicyList{},
		&CleanupPolicy{}, &CleanupPolicyList{},
		&GlobalContextEntry{}, &GlobalContextEntryList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
