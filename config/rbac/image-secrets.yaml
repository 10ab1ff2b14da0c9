# Rules that verify images read registry credentials and public keys from Secrets in the manager's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pedalion:image-secrets
  namespace: kyverno
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pedalion:image-secrets
  namespace: kyverno
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pedalion:image-secrets
subjects:
- kind: ServiceAccount
  name: kyverno-admission-controller
  namespace: kyverno
- kind: ServiceAccount
  name: kyverno-reports-controller
  namespace: kyverno
