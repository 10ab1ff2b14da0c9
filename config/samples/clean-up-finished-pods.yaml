# Deletes the finished Pods of the namespace default, every night.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: clean-up-finished-pods
  labels:
    rbac.kyverno.io/aggregate-to-cleanup-controller: "true"
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, delete]
---
apiVersion: kyverno.io/v2
kind: CleanupPolicy
metadata:
  name: clean-up-finished-pods
  namespace: default
spec:
  schedule: "0 3 * * *"
  match:
    any:
    - resources:
        kinds: [Pod]
  conditions:
    all:
    - key: "{{ target.status.phase }}"
      operator: AnyIn
      value: [Succeeded, Failed]
