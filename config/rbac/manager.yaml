# The manager's own account runs the machinery. What a policy reads or writes goes out as one of the four role accounts.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pedalion
  namespace: kyverno
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pedalion:manager
rules:
- apiGroups: [kyverno.io]
  resources:
  - clusterpolicies
  - policies
  - policyexceptions
  - clustercleanuppolicies
  - cleanuppolicies
  - globalcontextentries
  verbs: [get, list, watch]
- apiGroups: [kyverno.io]
  resources:
  - clusterpolicies/status
  - policies/status
  - clustercleanuppolicies/status
  - cleanuppolicies/status
  - globalcontextentries/status
  - updaterequests/status
  verbs: [get, patch, update]
# A ClusterPolicy owns the native policy that it is translated to.
- apiGroups: [kyverno.io]
  resources: [clusterpolicies/finalizers]
  verbs: [update]
- apiGroups: [kyverno.io]
  resources: [updaterequests]
  verbs: [create, delete, get, list, patch, update, watch]
- apiGroups: [wgpolicyk8s.io]
  resources: [policyreports, clusterpolicyreports]
  verbs: [create, delete, get, list, patch, update, watch]
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [create, patch, update]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [create, get, list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames:
  - kyverno-policy-mutating-webhook-cfg
  - kyverno-resource-mutating-webhook-cfg
  - kyverno-verify-mutating-webhook-cfg
  verbs: [delete, patch, update]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames:
  - kyverno-cleanup-validating-webhook-cfg
  - kyverno-exception-validating-webhook-cfg
  - kyverno-global-context-validating-webhook-cfg
  - kyverno-policy-validating-webhook-cfg
  - kyverno-resource-validating-webhook-cfg
  - kyverno-ttl-validating-webhook-cfg
  verbs: [delete, patch, update]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [create, delete, get, list, patch, update, watch]
# Discovery follows these two.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  verbs: [get, list, watch]
# Rules match on a namespace's labels and a requester's roles.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings, clusterrolebindings]
  verbs: [get, list, watch]
# Callers of the webhook and the metrics endpoint, and the rights that a policy needs.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pedalion:manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pedalion:manager
subjects:
- kind: ServiceAccount
  name: pedalion
  namespace: kyverno
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pedalion:manager
  namespace: kyverno
rules:
- apiGroups: [""]
  resources: [serviceaccounts]
  resourceNames:
  - kyverno-admission-controller
  - kyverno-background-controller
  - kyverno-reports-controller
  - kyverno-cleanup-controller
  verbs: [impersonate]
# Services that a policy calls get a token bound to an audience of their own.
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames:
  - kyverno-admission-controller
  - kyverno-background-controller
  - kyverno-reports-controller
  - kyverno-cleanup-controller
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [create, get, list, patch, update, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create, delete, get, list, patch, update, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pedalion:manager
  namespace: kyverno
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pedalion:manager
subjects:
- kind: ServiceAccount
  name: pedalion
  namespace: kyverno
