apiVersion: kyverno.io/v1
kind: Policy
metadata:
  name: add-team-label
  namespace: default
spec:
  rules:
  - name: default-to-the-namespace
    match:
      any:
      - resources:
          kinds: [Pod]
          operations: [CREATE]
    mutate:
      patchStrategicMerge:
        metadata:
          labels:
            +(team): "{{ request.namespace }}"
